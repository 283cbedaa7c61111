// The way between real numbers and quantized ones.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/reduction/folds.h"
#include "kernels/reduction/lanes.h"

namespace wick {

/// The portable QuantizeLoop and DequantizeLoop.
void quantize_bytes(const float* in, const Rounding<float>& rounding, uint8_t* out, size_t count);
void dequantize_bytes(const uint8_t* in, bool is_signed, float zero_point, float scale, float* out,
                      size_t count);

constexpr bool is_byte(DType dtype) { return dtype == DType::Int8 || dtype == DType::UInt8; }

/// The integers that quantized values are clamped to.
struct QuantizedRange {
  int32_t low = 0;
  int32_t high = 0;
};

/// Checks that `dtype` is one that values are quantized to, and that it holds the limits.
Status check_limits(Context& ctx, DType dtype, int64_t low, int64_t high, QuantizedRange& limits);

/// Checks a tensor of scales or zero points, which may be null.
Status check_parameters(Context& ctx, const char* name, const Tensor* tensor, size_t count);

/// Scales and zero points for a row of values. With a step of 0, one serves them all.
struct Parameters {
  ConstRow scales;
  ConstRow zero_points;
};

/// The parameters from `index` on. Without a tensor of zero points they are 0.
Parameters parameters_at(const Tensor& scales, const Tensor* zero_points, ptrdiff_t index,
                         ptrdiff_t step = 0);

/// PyTorch's operators differ in these, and a result can differ by a whole step with them.
struct Arithmetic {
  bool in_double = false;
  bool rounds_last = false;  ///< After the zero point is added.
};

void quantize(const Context& ctx, ConstRow from, const Parameters& parameters, QuantizedRange limits,
              Arithmetic arithmetic, Row to, size_t count);
void dequantize(const Context& ctx, ConstRow from, const Parameters& parameters, Arithmetic arithmetic,
                Row to, size_t count);

}  // namespace wick
