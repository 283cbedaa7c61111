#include "kernels/quantized/affine.h"

#include <cmath>

namespace wick {
namespace {

constexpr size_t kBlock = kBlockLength<double>;

template <class T>
T round_into(T x, const Rounding<T>& rounding) {
  return std::clamp(std::rint(x * rounding.factor + rounding.before) + rounding.after, rounding.low,
                    rounding.high);
}

template <class T>
Rounding<T> rounding_for(double scale, T zero_point, QuantizedRange limits, bool rounds_last) {
  // As a float, the largest int32 rounds up to a number that would wrap.
  constexpr int32_t kHighest = std::is_same_v<T, float> ? INT32_MAX - 127 : INT32_MAX;
  return {static_cast<T>(1 / scale), rounds_last ? zero_point : 0, rounds_last ? 0 : zero_point,
          static_cast<T>(std::min(limits.low, kHighest)), static_cast<T>(std::min(limits.high, kHighest))};
}

// Stores `function(value, scale, zero_point)` for each value, whatever the dtypes and steps.
template <class T, class Function>
void map_blocks(ConstRow from, const Parameters& parameters, Row to, size_t count, const Function& function) {
  T values[kBlock];
  double scales[kBlock];
  T zero_points[kBlock];
  for (size_t done = 0; done < count; done += kBlock) {
    const size_t n = std::min(kBlock, count - done);
    load(skip(from, done), values, n);
    load(skip(parameters.scales, done), scales, n);
    load(skip(parameters.zero_points, done), zero_points, n);
    for (size_t i = 0; i < n; ++i) values[i] = function(values[i], scales[i], zero_points[i]);
    store(values, skip(to, done), n);
  }
}

bool suits_byte_loops(ConstRow from, const Parameters& parameters, Arithmetic arithmetic, Row to) {
  return !arithmetic.in_double && from.step == 1 && to.step == 1 && parameters.scales.step == 0;
}

}  // namespace

void quantize_bytes(const float* in, const Rounding<float>& rounding, uint8_t* out, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const float rounded = round_into(in[i], rounding);
    out[i] = static_cast<uint8_t>(is_nan(rounded) ? 0 : static_cast<int>(rounded));
  }
}

void dequantize_bytes(const uint8_t* in, bool is_signed, float zero_point, float scale, float* out,
                      size_t count) {
  const int sign = is_signed ? 0x80 : 0;
  for (size_t i = 0; i < count; ++i)
    out[i] = (static_cast<float>((in[i] ^ sign) - sign) - zero_point) * scale;
}

Status check_limits(Context& ctx, DType dtype, int64_t low, int64_t high, QuantizedRange& limits) {
  const bool is_signed = dtype == DType::Int8 || dtype == DType::Int16 || dtype == DType::Int32;
  if (!is_signed && dtype != DType::UInt8 && dtype != DType::UInt16) return unsupported_dtype(ctx, dtype);
  const int64_t values = int64_t{1} << 8 * element_size(dtype);
  const int64_t lowest = is_signed ? -values / 2 : 0;
  WICK_CHECK(ctx, lowest <= low && low <= high && high < lowest + values, InvalidArgument,
             "the limits {} to {} are not a range of {}", low, high, dtype);
  limits = {static_cast<int32_t>(low), static_cast<int32_t>(high)};
  return Status::Ok;
}

Status check_parameters(Context& ctx, const char* name, const Tensor* tensor, size_t count) {
  if (tensor == nullptr) return Status::Ok;
  WICK_TRY(check_ordered(ctx, tensor->dtype()));
  WICK_CHECK(ctx, tensor->numel() == count, InvalidArgument, "there are {} {}, expected {}", tensor->numel(),
             name, count);
  return Status::Ok;
}

Parameters parameters_at(const Tensor& scales, const Tensor* zero_points, ptrdiff_t index, ptrdiff_t step) {
  static constexpr float kZero = 0;
  return {row_of(scales, index, step),
          zero_points != nullptr ? row_of(*zero_points, index, step) : ConstRow{DType::Float32, &kZero, 0}};
}

void quantize(const Context& ctx, ConstRow from, const Parameters& parameters, QuantizedRange limits,
              Arithmetic arithmetic, Row to, size_t count) {
  if (from.dtype == DType::Float32 && is_byte(to.dtype) &&
      suits_byte_loops(from, parameters, arithmetic, to)) {
    const auto rounding =
        rounding_for(load_one<double>(parameters.scales), load_one<float>(parameters.zero_points), limits,
                     arithmetic.rounds_last);
    return best_loop<QuantizeLoop>(ctx, quantize_bytes, &FastRows::quantize)(
        static_cast<const float*>(from.data), rounding, static_cast<uint8_t*>(to.data), count);
  }
  const auto function = [&](auto value, double scale, auto zero_point) {
    return round_into(value, rounding_for(scale, zero_point, limits, arithmetic.rounds_last));
  };
  if (arithmetic.in_double) return map_blocks<double>(from, parameters, to, count, function);
  map_blocks<float>(from, parameters, to, count, function);
}

void dequantize(const Context& ctx, ConstRow from, const Parameters& parameters, Arithmetic arithmetic,
                Row to, size_t count) {
  if (is_byte(from.dtype) && to.dtype == DType::Float32 &&
      suits_byte_loops(from, parameters, arithmetic, to)) {
    return best_loop<DequantizeLoop>(ctx, dequantize_bytes, &FastRows::dequantize)(
        static_cast<const uint8_t*>(from.data), from.dtype == DType::Int8,
        load_one<float>(parameters.zero_points), load_one<float>(parameters.scales),
        static_cast<float*>(to.data), count);
  }
  const auto function = [](auto value, double scale, auto zero_point) {
    return (value - zero_point) * static_cast<decltype(value)>(scale);
  };
  if (arithmetic.in_double) return map_blocks<double>(from, parameters, to, count, function);
  map_blocks<float>(from, parameters, to, count, function);
}

}  // namespace wick
