// What a row of the kernel table computes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/core/blocks.h"
#include "kernels/dot/activation.h"

namespace wick::dot {

/// Weights are kept in panels of this many columns. Sixteen floats are a cache line, and a whole number of
/// vectors on every CPU.
inline constexpr size_t kPanel = 16;

/// Where the rows of a matrix are. They come in lines, as the pixels of an image do. Strides count in T.
template <class T>
struct Rows {
  T* data = nullptr;
  size_t stride = 0;
  size_t line_stride = 0;

  T* at(size_t line, size_t row) const { return data + line * line_stride + row * stride; }

  /// The same rows, counted in another type.
  template <class Other>
  Rows<Other> as() const {
    return {reinterpret_cast<Other*>(data), stride * sizeof(T) / sizeof(Other),
            line_stride * sizeof(T) / sizeof(Other)};
  }
};

/// What the levels of a row stand for, if they were chosen at run time.
struct RowEncoding {
  float scale, zero_point;
};

/// The levels of an 8-bit result. They are those of int8, and `flip` turns them into those of uint8.
struct OutputLevels {
  int8_t zero_point = 0, low = 0, high = 0;
  uint8_t flip = 0;
};

/// Applies a curve, or the slopes if there are any, to results that have just been stored.
using CurveLoop = void (*)(Curve curve, const float* slopes, float* results, size_t rows, size_t stride,
                           size_t columns);

/// What becomes of the sums. Its arrays start at the product's first row and column, and any may be null.
///
///   float weights:    activation(sum + bias + addend)
///   with `encodings`: activation((sum less the row's zero point) * its scale * scales + bias + addend)
///   other integers:   the level of (sum less `zero_point` + bias) * scales, where the bias is int32
struct Epilogue {
  const void* bias = nullptr;
  /// Laid out like the result. It may be the result itself.
  const uint8_t* addend = nullptr;
  Activation activation;
  /// For each column, what a negative result is multiplied by. It takes the place of a curve.
  const float* slopes = nullptr;
  CurveLoop curve_loop = nullptr;

  const float* scales = nullptr;
  size_t scale_step = 0;  ///< 0 if one serves all columns.
  const RowEncoding* encodings = nullptr;
  int32_t zero_point = 0;  ///< Of the input, as an int8.
  OutputLevels out;

  bool has_curve() const { return activation.curve != Curve::None || slopes != nullptr; }
  void apply_curve(float* results, size_t rows, size_t stride, size_t first, size_t columns) const {
    if (has_curve())
      curve_loop(activation.curve, slopes != nullptr ? slopes + first : nullptr, results, rows, stride,
                 columns);
  }

  /// For the part of the result that starts at this row and column, `bytes` from its first element.
  Epilogue from(size_t row, size_t column, size_t bytes) const {
    Epilogue part = *this;
    if (bias != nullptr) part.bias = static_cast<const float*>(bias) + column;
    if (addend != nullptr) part.addend += bytes;
    if (slopes != nullptr) part.slopes += column;
    if (scales != nullptr) part.scales += column * scale_step;
    if (encodings != nullptr) part.encodings += row;
    return part;
  }
};

inline constexpr size_t kOneSegment[] = {0};

/// c = epilogue(a * weights). All strides and offsets are in bytes.
struct Product {
  size_t lines = 1;
  size_t rows = 0;  ///< Of each line.
  size_t columns = 0;
  /// A row of `a` has `depth` terms at each of these offsets, as a patch of an image has for each of its
  /// rows.
  Span<const size_t> segments = kOneSegment;
  size_t depth = 0;
  Rows<const uint8_t> a;

  const uint8_t* weights = nullptr;
  size_t panel_stride = 0;
  size_t panel_width = kPanel;  ///< Only the portable rows take another.
  /// Not 0 if each line has weights of its own.
  size_t weights_line_stride = 0;
  /// Of 4-bit weights: the terms that share a scale. Weights that are not packed have those scales apart.
  size_t group = 0;
  const uint16_t* group_scales = nullptr;

  /// With integer weights, its lines follow one another without a gap.
  Rows<uint8_t> c;
  Epilogue epilogue;
  /// Memory to bring into the cache meanwhile. If it is empty, each panel fetches the next.
  Bytes needed_next;

  size_t terms() const { return segments.size() * depth; }
};

}  // namespace wick::dot
