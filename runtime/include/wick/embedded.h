// What the code from `wick embed` is built on. See docs/firmware.md.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <wick/export.h>
#include <wick/memory.h>
#include <wick/method.h>
#include <wick/op.h>
#include <wick/program.h>
#include <wick/span.h>
#include <wick/status.h>

namespace wick {

/// What a method's tables hold. These are facts of the model, and so the same for every target.
/// Generated code lists them in order, so members may be added only at the end.
struct TableCounts {
  size_t inputs = 0;
  size_t values = 0;
  size_t tensors = 0;
  size_t dynamic_dims = 0;  ///< The ranks of the dynamic tensors, summed.
  size_t operators = 0;
  size_t permuted_tensors = 0;  ///< Those that are stored in another order than C order.
  size_t view_dims = 0;         ///< The ranks of the views that take their order from such a tensor, summed.
  size_t instructions = 0;
  size_t calls = 0;
};

/// Not for apps. Each has the size and alignment of a private type, as runtime/load/embedded.cc asserts.
namespace detail::layout {

struct State {
  void* plan;
  Program program;
  MethodConfig config;
  Bytes tables[7];
  void* scratch_places;
  uint64_t seed;
  bool flag;
};
struct Input {
  Bytes buffer;
  bool flag;
};
struct Value {
  int64_t payload;
  uint32_t version;
  uint8_t tags[2];
};
struct Tensor {
  void* arrays[4];
  size_t sizes[2];
  uint32_t version;
  uint8_t tags[3];
};
struct Step {
  uint32_t words[3];
  void* tensor;
};
struct Call {
  void* words[6];
  uint32_t version;
  bool flags[2];
  alignas(8) void* plan[2];
  alignas(8) uint8_t closure[32 + 16 * sizeof(void*)];
};

template <class T>
constexpr size_t append(size_t used, size_t count) {
  return count == 0 ? used : (used + alignof(T) - 1) / alignof(T) * alignof(T) + count * sizeof(T);
}

}  // namespace detail::layout

/// Exactly what Method::load() takes from a BufferAllocator, on the target that this is compiled for, if the
/// buffer is aligned to kAlignment and there are no backends.
constexpr size_t table_bytes(const TableCounts& counts) {
  namespace layout = detail::layout;
  size_t used = sizeof(layout::State);
  used = layout::append<layout::Input>(used, counts.inputs);
  used = layout::append<layout::Value>(used, counts.values);
  used = layout::append<layout::Tensor>(used, counts.tensors);
  used = layout::append<int32_t>(used, counts.dynamic_dims);
  used = layout::append<uintptr_t>(used, counts.operators + counts.permuted_tensors);
  used = layout::append<uint8_t>(used, counts.view_dims);
  used = layout::append<layout::Step>(used, counts.instructions);
  return layout::append<layout::Call>(used, counts.calls);
}

/// A method in flash, as `wick embed` describes it. Members may be added only at the end.
struct MethodSpec {
  Bytes program;
  std::string_view name;
  Span<const Op* const> operators;
  size_t table_bytes = 0;
  size_t scratch_bytes = 0;
};

/// Generated code asserts this, as its steps are laid out for one release's kernels.
inline constexpr uint32_t kCompiledVersion = 2;

/// A method that `wick embed` has compiled into steps. Not for apps to read.
struct CompiledSpec {
  /// An offset is that of the step's own constants, or of an output in the arena.
  struct Step {
    void (*run)(const uint8_t* constants, uint8_t* arena);
    uint32_t offset;
    const char* name;
  };
  struct Input {
    /// `strides` are those of the elements, for the last four dimensions.
    void (*store)(const uint8_t* constants, const void* elements, const int32_t* strides, uint8_t* arena);
    uint32_t offset;
  };

  const uint8_t* declaration;  ///< The method's table in the program, which has its inputs and outputs.
  const uint8_t* constants;
  Span<const Input> inputs;
  Span<const Step> steps;
  Span<const uint32_t> outputs;
  Span<const Step> resets;  ///< They give the state its first contents.
};

inline constexpr size_t kCompiledTableBytes = 8 + 4 * sizeof(void*);

/// The RAM of one method. Each part must be aligned to kAlignment.
struct MethodMemory {
  Span<uint8_t> tables;
  Span<const Span<uint8_t>> arenas;
  Span<uint8_t> scratch;
};

/// A Method in buffers of fixed sizes. It borrows the buffers, and the program's bytes, as any Method does.
class WICK_API EmbeddedMethod : public Method {
 public:
  /// Verifies the program and loads the method. A part of `memory` that is too small is OutOfMemory, with
  /// the whole size that it needs. `config` gives the rest, such as data files or a tracer.
  Status load(const MethodSpec& spec, const MethodMemory& memory, Diagnostic& diag, MethodConfig config = {});
  /// The same for a compiled method, which needs no verifying. It borrows `spec`.
  Status load(const CompiledSpec& spec, const MethodMemory& memory, Diagnostic& diag,
              const MethodConfig& config = {});

 private:
  BufferScratch scratch_{{}};
};

/// Behind the entry points that `wick embed --c` writes. It needs no static initialiser, and is never
/// destroyed.
class WICK_API CMethod {
 public:
  EmbeddedMethod& start();
  /// Each pointer is to all the elements of a tensor, in C order.
  Status run(const void* const* inputs, void* const* outputs, Diagnostic& diag);
  Status reset_state(Diagnostic& diag);

 private:
  EmbeddedMethod* method_ = nullptr;
  alignas(EmbeddedMethod) uint8_t room_[sizeof(EmbeddedMethod)] = {};
};

}  // namespace wick
