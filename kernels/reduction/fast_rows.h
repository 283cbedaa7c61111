// The inner loops of the reductions, the norms and quantization.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace wick {

/// A lane is a sequence of elements that is reduced or normalized as one. A block is a stretch of
/// several lanes, which lie in rows (`step` is 1) or side by side in columns (`lane_step` is 1).
template <class T>
struct Block {
  const T* data;
  size_t lanes, lane_step;
  size_t length, step;

  size_t offset(size_t lane, size_t i) const { return lane * lane_step + i * step; }
  T at(size_t lane, size_t i) const { return data[offset(lane, i)]; }
};

/// What totals are kept in. Short stretches are summed in T and only their sums in this, so the error
/// does not grow with the length of a lane.
template <class T>
using Wide =
    std::conditional_t<std::is_same_v<T, float>, double,
                       std::conditional_t<std::is_same_v<T, std::complex<float>>, std::complex<double>, T>>;

/// Combines each lane's elements with its total. The sums first take the lane's center from each.
template <class T>
using Fold = void (*)(const Block<T>& block, const T* centers, Wide<T>* totals);

/// `out` is laid out like the block, and may be the block.
template <class T>
using SoftmaxLoop = void (*)(const Block<T>& block, bool take_log, T* out);

/// Of (x - center) * scale + shift.
template <class T>
struct Affine {
  T *centers, *scales, *shifts;

  Affine from(size_t first) const { return {centers + first, scales + first, shifts + first}; }
};

/// The numbers of `affine` lie `step` apart. `out` may be `in`.
template <class T>
using ScaleLoop = void (*)(const T* in, const Affine<T>& affine, size_t step, T* out, size_t count);

/// (in - mean) * rstd * weight + bias. The weights and the biases may each be null. `out` may be `in`.
template <class T>
using NormalizeLoop = void (*)(const T* in, T mean, T rstd, const T* weights, const T* biases, T* out,
                               size_t count);

/// clamp(round(x * factor + before) + after, low, high), with ties to even.
template <class T>
struct Rounding {
  T factor, before, after, low, high;
};

/// Writes the low byte of each result, and 0 for NaN. The limits must be those of an 8-bit integer.
using QuantizeLoop = void (*)(const float* in, const Rounding<float>& rounding, uint8_t* out, size_t count);

/// (in - zero_point) * scale, of uint8 or int8.
using DequantizeLoop = void (*)(const uint8_t* in, bool is_signed, float zero_point, float scale, float* out,
                                size_t count);

/// An operand of a sum of 8-bit tensors, which is (byte ^ flip - zero) * scale.
struct LevelTerm {
  const uint8_t* bytes;
  uint8_t flip, zero;
  float scale;
};

/// Rounds the sum of two terms, of which only the rounding's last three numbers count.
using AddLevelsLoop = void (*)(LevelTerm first, LevelTerm second, Rounding<float> rounding, uint8_t* out,
                               size_t count);

struct FastRows {
  Fold<float> sum, sum_squares, max, min;
  Fold<uint8_t> max_bytes;
  SoftmaxLoop<float> softmax;
  ScaleLoop<float> scale;
  NormalizeLoop<float> normalize;
  QuantizeLoop quantize;
  DequantizeLoop dequantize;
  AddLevelsLoop add_levels;
};

}  // namespace wick
