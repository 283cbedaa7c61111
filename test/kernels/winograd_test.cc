// A 3 x 3 convolution that is large enough for Winograd's transforms, against the definition. Each result's
// error is bounded by its own terms.
#include <cmath>
#include <functional>
#include <random>

#include "test/kernels/support/harness.h"

namespace wick::test {
namespace {

constexpr int kPanel = 16;
constexpr int kTaps = 9;

class Layer {
 public:
  // The sizes leave partial tiles and panels, and the padding is uneven.
  explicit Layer(uint32_t seed)
      : random_(seed),
        inputs_(kPanel * between(1, 2)),
        outputs_(between(30, 36)),
        height_(between(11, 14)),
        width_(between(15, 16)),
        top_(between(0, 2)),
        pixels(numbers(height_ * width_ * inputs_)),
        weights(numbers(outputs_ * kTaps * inputs_)),
        bias(seed % 2 == 0 ? numbers(outputs_) : Numbers(static_cast<size_t>(outputs_))) {}

  int between(int low, int high) {
    return low + static_cast<int>(random_() % static_cast<uint32_t>(high - low + 1));
  }
  double& any_of(Numbers& numbers) { return numbers[random_() % numbers.size()]; }

  /// `change(element, y, x, channel)`
  void for_pixels(const std::function<void(double&, int, int, int)>& change) {
    for (int i = 0; i < static_cast<int>(pixels.size()); ++i)
      change(pixels.data()[i], i / inputs_ / width_, i / inputs_ % width_, i % inputs_);
  }
  /// `change(weight, output, tap, channel)`
  void for_weights(const std::function<void(double&, int, int, int)>& change) {
    for (int i = 0; i < static_cast<int>(weights.size()); ++i)
      change(weights.data()[i], i / inputs_ / kTaps, i / inputs_ % kTaps, i % inputs_);
  }

  /// Whether each result is off by at most a share of its terms' magnitudes, and is its bias if they are all
  /// 0.
  testing::AssertionResult is_within(double share) {
    for (Numbers* numbers : {&pixels, &weights}) {
      for (double& number : *numbers) number = static_cast<float>(number);
    }
    const Result result = run();
    if (!result.error.empty()) return testing::AssertionFailure() << result.error;
    const Numbers got = result.outs[0].numbers();
    for (int i = 0; i < static_cast<int>(got.size()); ++i) {
      const int output = i / width_ / out_height();
      const auto [sum, size] = sum_at(output, i / width_ % out_height(), i % width_);
      const double want = sum + bias.data()[output];
      const double element = got.data()[i];
      const double bound = size > 0 ? share * (size + std::abs(bias.data()[output])) : 0;
      if (std::isfinite(want) ? std::abs(element - want) <= bound
                              : element == want || (std::isnan(element) && std::isnan(want)))
        continue;
      return testing::AssertionFailure()
             << "element " << i << " is " << element << ", not " << want << ", from terms of " << size;
    }
    return testing::AssertionSuccess();
  }

 private:
  int out_height() const { return height_ + top_ - 1; }

  Numbers numbers(int count) {
    return random_tensor(DType::Float32, {count}, static_cast<uint32_t>(random_())).numbers();
  }

  // The sum of a result's terms, and that of their magnitudes.
  std::pair<double, double> sum_at(int output, int y, int x) const {
    double sum = 0;
    double size = 0;
    for (int tap = 0; tap < kTaps; ++tap) {
      const int line = y + tap / 3 - top_;
      const int column = x + tap % 3 - 1;
      const bool is_inside = line >= 0 && line < height_ && column >= 0 && column < width_;
      const double* pixel = is_inside ? pixels.data() + (line * width_ + column) * inputs_ : nullptr;
      const double* filter = weights.data() + (output * kTaps + tap) * inputs_;
      for (int channel = 0; channel < inputs_; ++channel) {
        const double term = (is_inside ? pixel[channel] : 0) * filter[channel];
        sum += term;
        size += term < 0 ? -term : term;
      }
    }
    return {sum, size};
  }

  Result run() {
    Numbers filter(weights.size());
    for_weights([&](double weight, int output, int tap, int channel) {
      filter.data()[(output * inputs_ + channel) * kTaps + tap] = weight;
    });
    Numbers planes(pixels.size());
    for_pixels([&](double element, int y, int x, int channel) {
      planes.data()[(channel * height_ + y) * width_ + x] = element;
    });
    Conditions conditions;
    conditions.fast_loops = simd_loops();
    conditions.threads = between(0, 1) == 0 ? fake_pool() : nullptr;
    return call("wick::fused_conv2d.bias_out",
                {f32({1, inputs_, height_, width_}, planes), f32({outputs_, inputs_, 3, 3}, filter), outputs_,
                 f32({outputs_}, bias), ints({3, 1, 1, top_, 1, 3, 1, 1, 1, 1}), 1, false, none(), "none",
                 -HUGE_VAL, HUGE_VAL, none(), out(DType::Float32, {1, outputs_, out_height(), width_})},
                conditions);
  }

  std::mt19937 random_;
  int inputs_, outputs_, height_, width_, top_;

 public:
  Numbers pixels, weights, bias;
};

constexpr double kRounding = 1e-5;
// Where a few weights or channels dwarf the rest, the transforms stay until they cost about this much.
constexpr double kUneven = 3e-4;

struct Scenario {
  const char* name;
  double share;
  void (*prepare)(Layer&);
};

const Scenario kScenarios[] = {
    {"plain", kRounding, [](Layer& /*layer*/) {}},
    {"a hole of zeros", kRounding,
     [](Layer& layer) {
       layer.for_pixels(
           [](double& element, int y, int x, int) { element *= y > 2 && y < 9 && x > 4 ? 0 : 1; });
     }},
    {"counts", 0,
     [](Layer& layer) {
       for (double& element : layer.pixels) element = std::round(2 * element);
       for (double& weight : layer.weights) weight = std::round(4 * weight) / 8;
       for (double& number : layer.bias) number = std::round(number);
     }},
    {"one large pixel", kRounding,
     [](Layer& layer) { layer.any_of(layer.pixels) = std::pow(10, layer.between(2, 30)); }},
    {"NaN and infinities", kRounding,
     [](Layer& layer) {
       for (const double odd : {HUGE_VAL, -HUGE_VAL, std::nan("")}) layer.any_of(layer.pixels) = odd;
     }},
    {"weights that are not finite", kRounding,
     [](Layer& layer) {
       for (const double odd : {HUGE_VAL, std::nan("")}) layer.any_of(layer.weights) = odd;
     }},
    {"pixels that overflow in the transform", kRounding,
     [](Layer& layer) {
       for (double& element : layer.pixels) element *= 3e38;
       for (double& weight : layer.weights) weight *= 1e-3;
     }},
    {"sums that overflow in the transform", kRounding,
     [](Layer& layer) {
       for (double& weight : layer.weights) weight *= 5e36;
     }},
    {"one tap, which may fall in the padding", kUneven,
     [](Layer& layer) {
       layer.for_weights(
           [](double& weight, int output, int tap, int) { weight *= tap == output % kTaps ? 1 : 0; });
     }},
    {"filters that read only a sparse channel", kUneven,
     [](Layer& layer) {
       layer.for_pixels([](double& element, int y, int x, int channel) {
         element *= channel > 0 || (y % 5 == 0 && x % 7 == 0) ? 1 : 0;
       });
       layer.for_weights([](double& weight, int, int, int channel) { weight *= channel == 0 ? 1 : 0; });
     }},
    {"a huge weight on a sparse channel", kUneven,
     [](Layer& layer) {
       layer.for_pixels([](double& element, int, int, int) { element = std::max(element, 0.0); });
       for (int power = 3; power < 12; ++power) layer.any_of(layer.weights) = std::pow(10, power);
     }},
};

TEST(Winograd, BoundsEachErrorByItsOwnTerms) {
  uint32_t seed = 0;
  for (const Scenario& scenario : kScenarios) {
    for (const uint32_t end = seed + 4; seed < end; ++seed) {
      Layer layer(seed);
      scenario.prepare(layer);
      EXPECT_TRUE(layer.is_within(scenario.share)) << scenario.name << ", seed " << seed;
    }
  }
}

}  // namespace
}  // namespace wick::test
