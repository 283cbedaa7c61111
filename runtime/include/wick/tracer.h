#pragma once

#include <cstdint>
#include <string_view>

#include <wick/export.h>
#include <wick/view.h>

namespace wick {

/// Something that a method has done. It is reported when it ends, so inner events come first.
struct TraceEvent {
  /// New types may be added.
  enum class Type : uint8_t {
    Load,              ///< Only one that succeeded.
    Run,               ///< Also one that failed, which then has no values.
    Kernel,            ///< This and the rest are reported only if they succeed.
    Delegate,          ///< The whole call.
    DelegateOperator,  ///< Inside the Delegate that follows. Its duration is measured, but not its start.
    Move,
    Jump,
    Free,
  };

  Type type = Type::Run;
  /// Of the method, the operator or the backend. It may come from the model, and is not escaped.
  std::string_view name;
  /// The instruction's place in the method as it was loaded; -1 for a Load or a Run.
  int32_t chain = -1;
  int32_t instruction = -1;
  /// Of a DelegateOperator: it is the call's nth of that name, from 1.
  uint32_t ordinal = 0;
  uint64_t start_ns = 0;
  uint64_t end_ns = 0;
};

/// Watches a method load and run. It is called on the thread that does so, and must not call the method.
/// What it is passed is valid only during the call.
class WICK_API Tracer {
 public:
  enum class Role : uint8_t { Input, Output };

  /// Nanoseconds of a clock that never goes back.
  virtual uint64_t now() = 0;
  virtual void record(const TraceEvent& event) = 0;
  /// Follows record() for each tensor that a call read, and then for each result of a call or a run.
  /// Tensors are as the call left them, in the model's dim order. Those inside a delegate have no data.
  virtual void record_value(const TraceEvent& /*event*/, Role /*role*/, const ValueView& /*value*/) {}

 protected:
  ~Tracer() = default;
};

}  // namespace wick
