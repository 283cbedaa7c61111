#pragma once

#include <wick/tracer.h>

namespace executorch::runtime {

enum class EventTracerDebugLogLevel { kNoLogging, kProgramOutputs, kIntermediateOutputs };

/// What a Module reports to. For a tracer of your own, implement wick::Tracer and return it here.
class EventTracer {
 public:
  virtual ~EventTracer() = default;
  virtual wick::Tracer& wick_tracer() = 0;
  virtual void set_event_tracer_debug_level(EventTracerDebugLogLevel /*level*/) {}
};

}  // namespace executorch::runtime
