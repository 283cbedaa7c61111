// Random operators that read a tensor.
#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/core/checks.h"
#include "kernels/core/cursor.h"
#include "kernels/movement/generate.h"
#include "kernels/movement/random.h"
#include "kernels/movement/region.h"

namespace wick::ops {
namespace {

Status dropout(Context& ctx, const Tensor& input, double p, std::optional<bool> train, Tensor& out,
               Tensor& mask) {
  const bool drops = train.value_or(true);
  if (drops) WICK_TRY(check_floating(ctx, input.dtype()));
  WICK_TRY(check_probability(ctx, p));
  WICK_TRY(set_output(ctx, out, input.dtype(), input.shape()));
  WICK_TRY(set_output(ctx, mask, DType::Bool, input.shape()));
  if (!drops) {
    return ctx.then([&input, &out, &mask](Context& run) {
      copy_tensor(run, input, out);
      fill_region(run, true, mask, Region(mask));
    });
  }
  return dispatch<float, double>(ctx, input.dtype(), [&](auto zero) {
    using T = decltype(zero);
    return ctx.then([values = InputAs<T>(ctx, input), p, &out, &mask](Context& run) {
      const RandomStream stream(run.next_seed());
      const T* x = values.read(run);
      auto* kept = mask.mutable_data<uint8_t>();
      const auto scale = static_cast<T>(p < 1 ? 1 / (1 - p) : 0);
      generate(run, out, kCostOfDraw, [&](size_t i) {
        kept[i] = stream.fraction(i) >= p ? 1 : 0;
        return x[i] * static_cast<T>(kept[i]) * scale;  // A dropped infinity is NaN, as in PyTorch.
      });
    });
  });
}

/// A parameter of a distribution: a number, or a tensor that broadcasts to the output.
class Parameter {
 public:
  Parameter(double number) : number_(number) {}
  Parameter(const Tensor& tensor) : tensor_(&tensor) {}

  Status prepare(Context& ctx, Shape& shape) const {
    if (tensor_ == nullptr) return Status::Ok;
    WICK_TRY(check_floating(ctx, tensor_->dtype()));
    return broadcast_with(ctx, shape, tensor_->shape());
  }

  class Reader;

 private:
  const Tensor* tensor_ = nullptr;
  double number_ = 0;
};

/// Gives a parameter's value at each position of a shape with elements, in C order.
class Parameter::Reader {
 public:
  Reader(const Parameter& parameter, const Shape& shape)
      : tensor_(parameter.tensor_), value_(parameter.number_) {
    if (tensor_ != nullptr) cursor_ = Cursor(shape, broadcast_strides(*tensor_, shape));
  }

  double next() {
    if (tensor_ == nullptr) return value_;
    load(row_of(*tensor_, cursor_.offset()), &value_, 1);
    cursor_.advance(1);
    return value_;
  }

 private:
  const Tensor* tensor_;
  double value_;
  Cursor cursor_{};
};

// `draw(ctx, stream, i, a, b, result)` may refuse its parameters.
template <class Draw>
Status draw_each(Context& ctx, Parameter a, Parameter b, Tensor& out, const Draw& draw) {
  if (out.numel() == 0) return Status::Ok;
  return ctx.then([a, b, &out, draw](Context& run) {
    const RandomStream stream(run.next_seed());
    Parameter::Reader first(a, out.shape());
    Parameter::Reader second(b, out.shape());
    for (size_t i = 0; i < out.numel(); ++i) {
      double result = 0;
      WICK_TRY(draw(run, stream, i, first.next(), second.next(), result));
      store(&result, mutable_row_of(out, static_cast<ptrdiff_t>(i)), 1);
    }
    return Status::Ok;
  });
}

Status normal_with(Context& ctx, Parameter mean, Parameter deviation, Tensor& out) {
  Shape shape;
  WICK_TRY(mean.prepare(ctx, shape));
  WICK_TRY(deviation.prepare(ctx, shape));
  WICK_TRY(check_floating(ctx, out.dtype()));
  WICK_TRY(ctx.resize(out, shape));
  return draw_each(
      ctx, mean, deviation, out,
      [](Context& run, const RandomStream& stream, size_t i, double mu, double sigma, double& result) {
        WICK_CHECK(run, sigma >= 0, InvalidArgument, "std is {}, but must be at least 0", sigma);
        result = mu + sigma * stream.normal(i);
        return Status::Ok;
      });
}

template <class Mean, class Deviation>
Status normal(Context& ctx, Mean mean, Deviation deviation, Generator /*generator*/, Tensor& out) {
  return normal_with(ctx, mean, deviation, out);
}

Status bernoulli_like(Context& ctx, const Tensor& self, const Tensor& p, Generator /*generator*/,
                      Tensor& out) {
  WICK_TRY(check_floating(ctx, p.dtype()));
  WICK_TRY(check_numeric(ctx, out.dtype()));
  WICK_TRY(check_broadcasts_to(ctx, p.shape(), self.shape()));
  WICK_TRY(ctx.resize(out, self.shape()));
  return draw_each(ctx, p, 0.0, out,
                   [](Context& run, const RandomStream& stream, size_t i, double chance, double /*unused*/,
                      double& result) {
                     result = stream.fraction(i) < chance ? 1 : 0;
                     return check_probability(run, chance);
                   });
}

Status bernoulli(Context& ctx, const Tensor& self, Generator generator, Tensor& out) {
  return bernoulli_like(ctx, self, self, generator, out);
}

// Divides by the largest weight, so that no sum overflows.
Status normalize_weights(Context& ctx, Span<double> weights) {
  double largest = 0;
  for (const double weight : weights) {
    WICK_CHECK(ctx, weight >= 0 && std::isfinite(weight), InvalidArgument,
               "a weight is {}, but must be finite and at least 0", weight);
    largest = std::max(largest, weight);
  }
  WICK_CHECK(ctx, largest > 0, InvalidArgument, "all weights of a distribution are 0");
  for (double& weight : weights) weight /= largest;
  return Status::Ok;
}

void draw_with_replacement(const RandomStream& stream, uint64_t first, Span<double> weights,
                           Span<int64_t> picks) {
  double total = 0;
  for (double& weight : weights) weight = total += weight;
  for (int64_t& pick : picks)
    pick = std::lower_bound(weights.begin(), weights.end(), stream.open_fraction(first++) * total) -
           weights.begin();
}

// The order in which exponential clocks, with the weights as their rates, go off. As in PyTorch, categories
// of weight 0 come last if there are not enough others.
void draw_without_replacement(const RandomStream& stream, uint64_t first, Span<double> weights,
                              Span<int64_t> picks) {
  for (double& weight : weights) weight /= -std::log(stream.open_fraction(first++));
  const auto sooner = [&](int64_t a, int64_t b) { return weights.data()[a] > weights.data()[b]; };
  size_t held = 0;
  for (int64_t category = 0; category < static_cast<int64_t>(weights.size()); ++category) {
    if (held == picks.size()) {
      if (!sooner(category, picks[0])) continue;
      std::pop_heap(picks.begin(), picks.begin() + held--, sooner);
    }
    picks[held++] = category;
    std::push_heap(picks.begin(), picks.begin() + held, sooner);
  }
  std::sort_heap(picks.begin(), picks.end(), sooner);
}

Status multinomial(Context& ctx, const Tensor& self, int64_t samples, bool replacement,
                   Generator /*generator*/, Tensor& out) {
  WICK_TRY(check_floating(ctx, self.dtype()));
  WICK_TRY(check_rank(ctx, "self", self, 1, 2));
  Shape shape = self.shape();
  const int64_t categories = std::exchange(shape[self.rank() - 1], samples);
  WICK_CHECK(ctx, samples > 0 && categories >= (replacement ? 1 : samples), InvalidArgument,
             "cannot draw {} samples from {} categories {} replacement", samples, categories,
             replacement ? "with" : "without");
  WICK_TRY(set_output(ctx, out, DType::Int64, shape));
  const auto width = static_cast<size_t>(categories);
  const auto count = static_cast<size_t>(samples);
  return ctx.then(
      [&self, width, count, replacement, scratch = ctx.reserve<double>(width), &out](Context& run) {
        const RandomStream stream(run.next_seed());
        const Span<double> weights(run[scratch], width);
        for (size_t row = 0; row < self.numel() / width; ++row) {
          load(row_of(self, static_cast<ptrdiff_t>(row * width)), weights.data(), width);
          WICK_TRY(normalize_weights(run, weights));
          const auto draw = replacement ? draw_with_replacement : draw_without_replacement;
          draw(stream, uint64_t{row} * std::max(width, count), weights,
               {out.mutable_data<int64_t>() + row * count, count});
        }
        return Status::Ok;
      });
}

}  // namespace

extern constexpr Op kNativeDropoutOut = op<dropout>("aten::native_dropout.out", kRandom);
extern constexpr Op kNormalTensorTensorOut =
    op<normal<const Tensor&, const Tensor&>>("aten::normal.Tensor_Tensor_out", kRandom);
extern constexpr Op kNormalTensorFloatOut =
    op<normal<const Tensor&, double>>("aten::normal.Tensor_float_out", kRandom);
extern constexpr Op kNormalFloatTensorOut =
    op<normal<double, const Tensor&>>("aten::normal.float_Tensor_out", kRandom);
extern constexpr Op kBernoulliOut = op<bernoulli>("aten::bernoulli.out", kRandom);
extern constexpr Op kBernoulliTensorOut = op<bernoulli_like>("aten::bernoulli.Tensor_out", kRandom);
extern constexpr Op kMultinomialOut = op<multinomial>("aten::multinomial.out", kRandom);

}  // namespace wick::ops
