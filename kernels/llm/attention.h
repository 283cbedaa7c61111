// softmax(query * transposed keys * scale + mask) * values, in float32.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/dot/gemm.h"

namespace wick::llm {

/// Where a tensor's vectors are, in elements. The vectors of a mask have an element for each key.
struct Places {
  size_t first = 0;
  size_t batch_step = 0, head_step = 0, position_step = 0, element_step = 1;

  size_t of(size_t batch, size_t head, size_t position) const {
    return first + batch * batch_step + head * head_step + position * position_step;
  }
};

/// An int8 tensor is dense, and has a float32 scale and an int8 zero point for each vector.
struct Vectors {
  const Tensor* tensor = nullptr;
  const Tensor* zero_points = nullptr;
  const Tensor* scales = nullptr;
  Places places = {};
};

/// What a row that sees no key gives. Saved files have these numbers.
enum class EmptyRow : uint8_t {
  NaN,   ///< After a plain softmax.
  Zero,  ///< In PyTorch's attention.
  Mean,  ///< Of all values, if keys are hidden with the lowest float, which swallows every score.
};

/// Arguments that have been checked.
struct AttentionCall {
  size_t batches, heads, key_heads, queries, keys, width, value_width;
  Vectors query, key, value;
  Vectors mask;  ///< It may have no tensor.
  Tensor* out;
  Places out_places;
  float scale;
  /// The first query sees `keys` less this many, and each further one sees one more.
  size_t hidden_keys = 0;
  EmptyRow empty_row = EmptyRow::Zero;
  /// int64 tensors, or none. A query sees only the keys whose position is at most its own.
  Vectors key_positions = {}, query_positions = {};
};

/// Takes the keys a block at a time, so its scratch does not grow with the cache. Construct it in the prepare
/// step, and capture it by value.
class Attention {
 public:
  Attention(Context& ctx, const AttentionCall& call);
  /// The call may have fewer keys than at first.
  void run(const Context& ctx, const AttentionCall& call) const;

 private:
  dot::Gemm gemm_;
  Context::ScratchArray<float> scratch_;
};

}  // namespace wick::llm
