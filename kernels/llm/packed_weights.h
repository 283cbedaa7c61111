// Matrices of 4-bit or 8-bit weights in the layout that torchao calls "universal". They are read where they
// lie, a block at a time, so they stay in the mapped file.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/dot/gemm.h"

namespace wick::llm {

/// The form of one matrix, which has a row of `terms` weights for each column of a product.
struct PackedLayout {
  uint32_t columns, terms;
  uint32_t group;  ///< The terms that share a scale.
  uint32_t bits;   ///< 4 or 8.
};

/// Prepare step: checks that each row of `matrices` is long enough for one matrix.
Status check_packed_size(Context& ctx, const char* name, const Tensor& matrices, const PackedLayout& layout);

/// Run step: checks that the header of each matrix names this layout.
Status check_packed_headers(Context& ctx, const char* name, const Tensor& matrices,
                            const PackedLayout& layout);

/// Construct it in the prepare step, and capture it by value.
class PackedProduct {
 public:
  explicit PackedProduct(Context& ctx);

  /// c = a * transposed weights, on the context's threads. The rows of `c` are adjacent.
  void run(const Context& ctx, const dot::Matrix& a, size_t rows, const uint8_t* matrix,
           const PackedLayout& layout, float* c) const;

  /// For the products of float matrices that go with these.
  const dot::Gemm& gemm() const { return gemm_; }

 private:
  dot::Gemm gemm_;
  Context::ScratchArray<float> blocks_;
};

}  // namespace wick::llm
