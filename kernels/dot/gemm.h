// Brings products of any two matrices to the kernel table, for ATen's operators and for attention.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/dot/matrix.h"

namespace wick::dot {

struct Block {
  size_t row, rows, column, columns;
};

/// Makes blocks of a matrix that never exists as a whole, such as the patches of a convolution.
struct BlockMaker {
  void (*make)(const void* state, const Matrix& source, const Block& block, void* to) = nullptr;
  const void* state = nullptr;
};

/// A product whose `a` and `b` may have any numeric dtype. Either may instead be the source of a maker,
/// which writes blocks of `a` in C order and blocks of `b` as panels.
struct GemmTask : MatrixProduct {
  BlockMaker a_maker = {};
  BlockMaker b_maker = {};
};

/// Construct it in the prepare step, where it reserves a few blocks for each thread, and capture it by value.
class Gemm {
 public:
  /// Which operands need a buffer of their own: those of another dtype, and an `a` that has a maker.
  struct Buffers {
    bool a, b;
  };

  /// Serves products of any size, but its blocks are no larger than `n` columns and `k` terms call for.
  Gemm(Context& ctx, DType compute, size_t n, size_t k, Buffers buffers);

  DType dtype() const { return dtype_; }

  /// On the calling thread, which is number `thread` of a parallel_for().
  void run_here(const Context& ctx, const GemmTask& task, size_t thread) const;

  /// Computes `task_at(0)` to `task_at(count - 1)`, all of one size, on the context's threads.
  template <class TaskAt>
  void run(const Context& ctx, size_t count, const TaskAt& task_at) const {
    const auto erased = [](const void* state, size_t i) { return (*static_cast<const TaskAt*>(state))(i); };
    run_erased(ctx, count, erased, &task_at);
  }

 private:
  void run_erased(const Context& ctx, size_t count, GemmTask (*task_at)(const void*, size_t),
                  const void* state) const;
  void run_part(const Context& ctx, const GemmTask& task, const Block& part, size_t thread) const;
  bool reads_in_place(const GemmTask& task) const;
  size_t panel_bytes() const;
  size_t a_bytes() const;
  size_t thread_bytes() const;

  Context::ScratchArray<uint8_t> scratch_;
  uint16_t depth_, width_;
  DType dtype_;
  Buffers buffers_;
};

}  // namespace wick::dot
