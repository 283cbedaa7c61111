#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include <wick/export.h>
#include <wick/limits.h>
#include <wick/memory.h>
#include <wick/program.h>
#include <wick/span.h>
#include <wick/status.h>
#include <wick/thread_pool.h>
#include <wick/view.h>

namespace wick {

class PackStore;
class Tracer;
struct Backend;
struct FastLoops;
struct MethodEngine;
struct Op;
struct PackedWeights;

/// The index of the arena in which an export with share_mutable_buffers puts its state, and nothing else.
inline constexpr size_t kSharedStateArena = 1;

/// All that a Method borrows. Set its members by name, as more may be added.
struct MethodConfig {
  /// The operators to choose from. The first of a name wins.
  Span<const Op* const> operators;
  Span<const Backend* const> backends;
  Span<const DataFile> data_files;

  /// For the method's own tables. Used only during load().
  Allocator* tables = nullptr;
  /// One for each of MethodInfo's arenas, at least as large, and aligned to kAlignment.
  Span<const Span<uint8_t>> arenas;
  /// State must start as zeros, so load() clears the arenas unless this says that they are clear.
  bool arenas_are_zeroed = false;
  /// Says that arenas[kSharedStateArena] is in use by other methods. load() then neither clears it nor
  /// writes first values to it.
  bool keeps_shared_state = false;
  /// Without any, an operator that needs some fails with the size.
  Scratch* scratch = nullptr;

  /// Null runs everything on the calling thread.
  ThreadPool* threads = nullptr;
  /// Null keeps to the portable loops.
  const FastLoops* fast_loops = nullptr;
  /// Those for each method apply here. Program::load() has checked the others.
  Limits limits;
  /// While this is true, a run fails with Status::Cancelled before its next instruction. Any thread or
  /// interrupt handler may set it. The Method never does, so clear it before the next run.
  const std::atomic<bool>* cancelled = nullptr;
  /// Told of the load and of every run. A build without WICK_TRACING refuses one.
  Tracer* tracer = nullptr;

  /// Where a Model keeps the weights that delegates pack. Null gives the method its own.
  PackedWeights* packed_weights = nullptr;
  /// The same for operators. Without it, they read their weights where those lie.
  PackStore* packs = nullptr;
};

/// One entry point of a Program, ready to run.
///
/// Ownership: borrows the program's bytes and all that the MethodConfig points to. The destructor
///   releases delegate state; the memory stays the caller's.
/// Lifetime: everything borrowed must outlive the Method. An output tensor is valid until the next
///   set_input() or execute(), because inputs and outputs may share planned memory.
/// Threads: one call at a time. Methods with separate memory may run concurrently, even when they
///   share a Program.
/// Failures: after a failed call, set the inputs and run again. State, such as a KV cache, keeps
///   whatever the instructions before the failing one wrote to it.
class WICK_API Method {
 public:
  Method() = default;
  Method(const Method&) = delete;
  Method& operator=(const Method&) = delete;
  ~Method();

  /// Checks every instruction, and prepares those whose shapes are fixed. A failure leaves the
  /// Method unloaded.
  Status load(const Program& program, std::string_view name, const MethodConfig& config, Diagnostic& diag);
  bool is_loaded() const { return engine_ != nullptr; }
  /// Only for a loaded method.
  MethodInfo info() const;

  /// Every tensor input must be set before each run, as a run reuses their memory.
  /// A tensor is copied, and converted to the model's dim order. The exception is an unplanned input
  /// without a buffer, which is read in place during execute() and must have the model's dim order.
  Status set_input(size_t index, const ValueView& value, Diagnostic& diag);

  /// Gives an unplanned input memory for set_input() to copy it to. It needs that if the model
  /// writes to it. The buffer must fit the shapes used, not the bound.
  Status set_input_buffer(size_t index, Span<uint8_t> buffer, Diagnostic& diag);
  /// Gives an unplanned output its memory, which must not overlap an input.
  Status set_output_buffer(size_t index, Span<uint8_t> buffer, Diagnostic& diag);

  Status execute(Diagnostic& diag);

  /// Gives state, such as a cache, its first contents again: those that the file stores, or else zeros.
  /// Inputs have to be set after this, and outputs are lost.
  Status reset_state(Diagnostic& diag);

  /// A result of the last run, in the model's dim order. None if that run failed, or there is no such
  /// output.
  ValueView output(size_t index) const;

 private:
  friend struct MethodInternals;
  void unload();

  const MethodEngine* engine_ = nullptr;
  void* state_ = nullptr;  // The engine's.
};

}  // namespace wick
