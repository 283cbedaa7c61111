// What runs a Method: the interpreter, or the steps that `wick embed` has compiled. An image links only the
// one that it loads.
#pragma once

#include <wick/method.h>

namespace wick {

struct MethodState;

/// Method has checked each index.
struct MethodEngine {
  MethodInfo (*info)(const void* state);
  Status (*set_input)(void* state, size_t index, const ValueView& value, Diagnostic& diag);
  /// Null if every tensor is planned.
  void (*set_buffer)(void* state, bool is_input, size_t index, Span<uint8_t> buffer);
  Status (*execute)(void* state, Diagnostic& diag);
  Status (*reset_state)(void* state, Diagnostic& diag);
  ValueView (*output)(const void* state, size_t index);
  void (*close)(void* state);
};

/// Errors that all engines have.
Status input_is_not_set(size_t index, std::string_view method, Diagnostic& diag);
Status check_buffer(const char* what, Span<uint8_t> buffer, size_t needed, Diagnostic& diag);
Status check_tracer(const MethodConfig& config, Diagnostic& diag);

struct MethodInternals {
  /// Of an interpreted method.
  static MethodState& state(const Method& method) { return *static_cast<MethodState*>(method.state_); }
  static void unload(Method& method) { method.unload(); }
  static void adopt(Method& method, const MethodEngine& engine, void* state) {
    method.engine_ = &engine;
    method.state_ = state;
  }
};

}  // namespace wick
