// softmax(query * transposed keys * scale + mask) * values, in float32.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/linear/gemm.h"

namespace wick::llm {

/// A query, key or value. An int8 one has a float32 scale and an int8 zero point for each vector.
struct Vectors {
  const Tensor* tensor;
  const Tensor* zero_points = nullptr;
  const Tensor* scales = nullptr;
};

/// Arguments that have been checked.
struct AttentionCall {
  Vectors query, key, value;
  const Tensor* mask;  ///< May be null.
  Tensor* out;
  float scale;
  /// Without a mask, the keys after the query's last position are left out.
  int32_t start;
  bool is_causal;
  /// 1 or 2. The heads are in the other.
  uint8_t sequence_dim;

  size_t length(const Vectors& of) const { return static_cast<size_t>(of.tensor->size(sequence_dim)); }
  size_t heads(const Vectors& of) const { return static_cast<size_t>(of.tensor->size(3 - sequence_dim)); }
  size_t head_dim() const { return static_cast<size_t>(query.tensor->size(3)); }
};

/// Takes the keys a block at a time, so its scratch does not grow with the cache. Construct it in the prepare
/// step, and capture it by value.
class Attention {
 public:
  Attention(Context& ctx, const AttentionCall& call);
  void run(const Context& ctx, const AttentionCall& call) const;

 private:
  linear::Gemm gemm_;
  Context::ScratchArray<float> scratch_;
};

}  // namespace wick::llm
