// Random operators whose parameters are numbers. They have PyTorch's distributions, but not its sequences.
#include <algorithm>
#include <cmath>

#include "kernels/core/checks.h"
#include "kernels/core/half.h"
#include "kernels/movement/generate.h"
#include "kernels/movement/random.h"

namespace wick::ops {
namespace {

// The output's own dim order decides.
using MemoryFormat = std::optional<int64_t>;

int digits_of(DType floating) {
  return floating == DType::Float64   ? 53
         : floating == DType::Float32 ? 24
         : floating == DType::Float16 ? 11
                                      : 8;
}

double rounded_to(DType floating, double value) {
  const auto single = static_cast<float>(value);
  if (floating == DType::Float16) return Half::from(single).to_float();
  if (floating == DType::BFloat16) return BFloat16::from(single).to_float();
  return floating == DType::Float32 ? single : value;
}

/// A distribution of real numbers with up to two parameters, as draw i for a dtype.
using Law = double (*)(const RandomStream& stream, size_t i, double a, double b, DType dtype);

double uniform_law(const RandomStream& stream, size_t i, double from, double to, DType dtype) {
  const double value = rounded_to(dtype, from + (to - from) * stream.fraction(i, digits_of(dtype)));
  return value < rounded_to(dtype, to) ? value : from;
}
double normal_law(const RandomStream& stream, size_t i, double mean, double deviation, DType /*dtype*/) {
  return mean + deviation * stream.normal(i);
}
double log_normal_law(const RandomStream& stream, size_t i, double mean, double deviation, DType dtype) {
  return std::exp(normal_law(stream, i, mean, deviation, dtype));
}
double cauchy_law(const RandomStream& stream, size_t i, double median, double scale, DType /*dtype*/) {
  return median + scale * std::tan(kHalfTurn * (stream.open_fraction(i) - 0.5));
}
double exponential_law(const RandomStream& stream, size_t i, double rate, double /*unused*/,
                       DType /*dtype*/) {
  return -std::log(stream.open_fraction(i)) / rate;
}
double geometric_law(const RandomStream& stream, size_t i, double p, double /*unused*/, DType /*dtype*/) {
  return std::ceil(std::log(stream.open_fraction(i)) / std::log1p(-p));
}
double bernoulli_law(const RandomStream& stream, size_t i, double p, double /*unused*/, DType /*dtype*/) {
  return stream.fraction(i) < p ? 1 : 0;
}

// The parts of a complex number are drawn one by one.
Status sample(Context& ctx, const Shape& shape, Law law, double a, double b, Tensor& out) {
  WICK_TRY(check_numeric(ctx, out.dtype()));
  WICK_TRY(ctx.resize(out, shape));
  return ctx.then([law, a, b, &out](Context& run) {
    const RandomStream stream(run.next_seed());
    const DType dtype = real_dtype(out.dtype());
    const auto draw = [&](size_t i) { return law(stream, i, a, b, dtype); };
    if (!is_complex(out.dtype())) return generate(run, out, kCostOfDraw, draw);
    generate(run, out, 2 * kCostOfDraw, [&](size_t i) { return Complex128(draw(2 * i), draw(2 * i + 1)); });
  });
}

Status check_not_complex(Context& ctx, DType dtype) {
  return is_complex(dtype) ? unsupported_dtype(ctx, dtype) : check_numeric(ctx, dtype);
}

Status check_parameter(Context& ctx, bool is_valid, const char* name, double value, const char* expected) {
  WICK_CHECK(ctx, is_valid, InvalidArgument, "{} is {}, but must be {}", name, value, expected);
  return Status::Ok;
}

Status uniform_of(Context& ctx, const Shape& shape, double from, double to, Tensor& out) {
  WICK_TRY(check_floating(ctx, real_dtype(out.dtype())));
  WICK_CHECK(ctx, from <= to && std::isfinite(rounded_to(real_dtype(out.dtype()), to - from)),
             InvalidArgument, "there is no uniform distribution of {} from {} to {}", out.dtype(), from, to);
  return sample(ctx, shape, uniform_law, from, to, out);
}

Status normal_of(Context& ctx, const Shape& shape, double mean, double deviation, Tensor& out) {
  WICK_TRY(check_floating(ctx, real_dtype(out.dtype())));
  WICK_TRY(check_parameter(ctx, deviation >= 0, "std", deviation, "at least 0"));
  return sample(ctx, shape, normal_law, mean, deviation * (is_complex(out.dtype()) ? std::sqrt(0.5) : 1),
                out);
}

// Whether the dtype has every integer from `low` to `high`.
bool holds(DType dtype, int64_t low, int64_t high) {
  if (dtype == DType::Bool) return low >= 0 && high <= 1;
  const bool is_unsigned = dtype == DType::UInt8 || dtype >= DType::UInt16;
  const int bits = static_cast<int>(element_size(dtype)) * 8 - (is_unsigned ? 0 : 1);
  const int64_t limit =
      is_floating(dtype) ? int64_t{1} << digits_of(dtype) : INT64_MAX >> std::max(63 - bits, 0);
  return high <= limit && low >= (is_unsigned ? 0 : -limit - (is_floating(dtype) ? 0 : 1));
}

Status integers_of(Context& ctx, const Shape& shape, int64_t low, int64_t high, Tensor& out) {
  WICK_TRY(check_not_complex(ctx, out.dtype()));
  WICK_CHECK(ctx, low < high && (is_floating(out.dtype()) || holds(out.dtype(), low, high - 1)),
             InvalidArgument, "cannot draw {} from the range {} to {}", out.dtype(), low, high);
  WICK_TRY(ctx.resize(out, shape));
  return ctx.then([low, span = static_cast<uint64_t>(wrapping_sub(high, low)), &out](Context& run) {
    const RandomStream stream(run.next_seed());
    generate(run, out, kCostOfDraw,
             [&](size_t i) { return wrapping_add(low, static_cast<int64_t>(stream.below(i, span))); });
  });
}

Status rand(Context& ctx, IntList size, Tensor& out) { return uniform_of(ctx, shape_from(size), 0, 1, out); }

Status rand_like(Context& ctx, const Tensor& self, MemoryFormat /*format*/, Tensor& out) {
  return uniform_of(ctx, self.shape(), 0, 1, out);
}

Status uniform(Context& ctx, const Tensor& self, double from, double to, Generator /*generator*/,
               Tensor& out) {
  return uniform_of(ctx, self.shape(), from, to, out);
}

Status randn(Context& ctx, IntList size, Tensor& out) { return normal_of(ctx, shape_from(size), 0, 1, out); }

Status randn_like(Context& ctx, const Tensor& self, MemoryFormat /*format*/, Tensor& out) {
  return normal_of(ctx, self.shape(), 0, 1, out);
}

Status normal(Context& ctx, const Tensor& self, double mean, double deviation, Generator /*generator*/,
              Tensor& out) {
  return normal_of(ctx, self.shape(), mean, deviation, out);
}

Status normal_sized(Context& ctx, double mean, double deviation, IntList size, Generator /*generator*/,
                    Tensor& out) {
  return normal_of(ctx, shape_from(size), mean, deviation, out);
}

Status randint_between(Context& ctx, int64_t low, int64_t high, IntList size, Tensor& out) {
  return integers_of(ctx, shape_from(size), low, high, out);
}

Status randint(Context& ctx, int64_t high, IntList size, Tensor& out) {
  return integers_of(ctx, shape_from(size), 0, high, out);
}

Status randint_like_between(Context& ctx, const Tensor& self, int64_t low, int64_t high,
                            MemoryFormat /*format*/, Tensor& out) {
  return integers_of(ctx, self.shape(), low, high, out);
}

Status randint_like(Context& ctx, const Tensor& self, int64_t high, MemoryFormat /*format*/, Tensor& out) {
  return integers_of(ctx, self.shape(), 0, high, out);
}

template <Law kLaw>
Status scaled(Context& ctx, const Tensor& self, double centre, double scale, Generator /*generator*/,
              Tensor& out) {
  WICK_TRY(check_floating(ctx, out.dtype()));
  WICK_TRY(check_parameter(ctx, scale > 0, "the scale", scale, "positive"));
  return sample(ctx, self.shape(), kLaw, centre, scale, out);
}

Status exponential(Context& ctx, const Tensor& self, double rate, Generator /*generator*/, Tensor& out) {
  WICK_TRY(check_floating(ctx, out.dtype()));
  WICK_TRY(check_parameter(ctx, rate > 0, "lambd", rate, "positive"));
  return sample(ctx, self.shape(), exponential_law, rate, 0, out);
}

Status geometric(Context& ctx, const Tensor& self, double p, Generator /*generator*/, Tensor& out) {
  WICK_TRY(check_not_complex(ctx, out.dtype()));
  WICK_TRY(check_parameter(ctx, p > 0 && p < 1, "p", p, "between 0 and 1"));
  return sample(ctx, self.shape(), geometric_law, p, 0, out);
}

Status bernoulli(Context& ctx, const Tensor& self, double p, Generator /*generator*/, Tensor& out) {
  WICK_TRY(check_not_complex(ctx, out.dtype()));
  WICK_TRY(check_probability(ctx, p));
  return sample(ctx, self.shape(), bernoulli_law, p, 0, out);
}

Status randperm(Context& ctx, int64_t count, Tensor& out) {
  WICK_TRY(check_not_complex(ctx, out.dtype()));
  WICK_TRY(ctx.resize(out, {count}));
  WICK_CHECK(ctx, holds(out.dtype(), 0, count - 1), InvalidArgument, "{} cannot count to {}", out.dtype(),
             count - 1);
  return ctx.then([&out](Context& run) {
    const RandomStream stream(run.next_seed());
    for (size_t i = 0; i < out.numel(); ++i) {
      const auto other = static_cast<ptrdiff_t>(stream.below(i, i + 1));
      convert(row_of(out, other), mutable_row_of(out, static_cast<ptrdiff_t>(i)), 1);
      fill(i, mutable_row_of(out, other), 1);
    }
  });
}

}  // namespace

extern constexpr Op kRandOut = op<rand>("aten::rand.out", kRandom | kAnyDimOrder);
extern constexpr Op kRandLikeOut = op<rand_like>("aten::rand_like.out", kRandom | kAnyDimOrder);
extern constexpr Op kUniformOut = op<uniform>("aten::uniform.out", kRandom | kAnyDimOrder);
extern constexpr Op kRandnOut = op<randn>("aten::randn.out", kRandom | kAnyDimOrder);
extern constexpr Op kRandnLikeOut = op<randn_like>("aten::randn_like.out", kRandom | kAnyDimOrder);
extern constexpr Op kNormalOut = op<normal>("aten::normal.out", kRandom | kAnyDimOrder);
extern constexpr Op kNormalFloatFloatOut =
    op<normal_sized>("aten::normal.float_float_out", kRandom | kAnyDimOrder);
extern constexpr Op kRandintOut = op<randint>("aten::randint.out", kRandom | kAnyDimOrder);
extern constexpr Op kRandintLowOut = op<randint_between>("aten::randint.low_out", kRandom | kAnyDimOrder);
extern constexpr Op kRandintLikeOut = op<randint_like>("aten::randint_like.out", kRandom | kAnyDimOrder);
extern constexpr Op kRandintLikeLowDtypeOut =
    op<randint_like_between>("aten::randint_like.low_dtype_out", kRandom | kAnyDimOrder);
extern constexpr Op kLogNormalOut =
    op<scaled<log_normal_law>>("aten::log_normal.out", kRandom | kAnyDimOrder);
extern constexpr Op kCauchyOut = op<scaled<cauchy_law>>("aten::cauchy.out", kRandom | kAnyDimOrder);
extern constexpr Op kExponentialOut = op<exponential>("aten::exponential.out", kRandom | kAnyDimOrder);
extern constexpr Op kGeometricOut = op<geometric>("aten::geometric.out", kRandom | kAnyDimOrder);
extern constexpr Op kBernoulliFloatOut = op<bernoulli>("aten::bernoulli.float_out", kRandom | kAnyDimOrder);
extern constexpr Op kRandpermOut = op<randperm>("aten::randperm.out", kRandom | kAnyDimOrder);

}  // namespace wick::ops
