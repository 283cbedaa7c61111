// Matrix products, convolutions and attention against their definitions, at sizes around those of the
// vectors, tiles and blocks. gives() runs each with the portable and the vector loops.
#include <algorithm>
#include <cmath>
#include <random>

#include "test/kernels/support/harness.h"

namespace wick::test {
namespace {

/// Sums of their products are exact, so they may be taken in any order.
Literal small_integers(DType dtype, const Sizes& sizes, uint32_t seed) {
  return tensor(dtype, sizes, random_tensor(DType::Int32, sizes, seed, -3, 4).numbers());
}

TEST(Matmul, MatchesTheDefinitionAroundBlockSizes) {
  const struct {
    int32_t m, n, k;
    DType dtype = DType::Float32;
  } cases[] = {{1, 1, 2100},
               {1, 2100, 9},
               {2, 17, 31},
               {3, 8, 8},
               {4, 35, 385},
               {70, 1, 33},
               {5, 7, 1},
               {6, 16, 16},
               {7, 24, 3},
               {8, 33, 17},
               {10, 40, 257},
               {12, 129, 5},
               {13, 9, 770},
               {130, 31, 40},
               {18, 270, 30},
               {3, 140, 9, DType::Float16},
               {27, 20, 390, DType::BFloat16},
               {7, 70, 260, DType::Float64},
               {14, 9, 260, DType::Int32}};
  for (const auto& [m, n, k, dtype] : cases) {
    const Literal a = small_integers(dtype, {m, k}, 1);
    const Literal b = small_integers(dtype, {k, n}, 2);
    const Numbers left = a.numbers();
    const Numbers right = b.numbers();
    Numbers product(m * n);
    for (int32_t i = 0; i < m * n; ++i) {
      for (int32_t term = 0; term < k; ++term) product[i] += left[i / n * k + term] * right[term * n + i % n];
    }
    for (const bool by_row : {false, true}) {
      const Literal addend = small_integers(dtype, by_row ? Sizes{m, 1} : Sizes{n}, 3);
      Numbers want = product;
      for (int32_t i = 0; i < m * n; ++i) want[i] += addend.number(by_row ? i / n : i % n);
      const Literal factor = in_order(b, by_row ? std::vector<uint8_t>{1, 0} : std::vector<uint8_t>{0, 1});
      EXPECT_TRUE(gives("aten::addmm.out", {addend, a, factor, 1, 1}, tensor(dtype, {m, n}, want)))
          << m << " x " << n << " x " << k;
    }
  }
}

/// Square kernels, with the same options for both axes.
struct Convolution {
  int32_t images, groups, in_channels, out_channels, height, width, kernel, stride, padding, dilation;
  bool transposed = false;

  int32_t output_size(int32_t size) const {
    const int32_t span = (kernel - 1) * dilation + 1;
    return transposed ? (size - 1) * stride + span - 2 * padding : (size + 2 * padding - span) / stride + 1;
  }
};

/// Adds what one filter makes of one input plane to one output plane.
void filter_plane(const Convolution& c, const double* in, const double* filter, double* out) {
  const int32_t rows = c.output_size(c.height);
  const int32_t columns = c.output_size(c.width);
  // Taps lead from the pixels of the near side to those of the far side.
  const int32_t near_width = c.transposed ? c.width : columns;
  const int32_t far_width = c.transposed ? columns : c.width;
  for (int32_t near = 0; near < (c.transposed ? c.height : rows) * near_width; ++near) {
    for (int32_t tap = 0; tap < c.kernel * c.kernel; ++tap) {
      const int32_t y = near / near_width * c.stride - c.padding + tap / c.kernel * c.dilation;
      const int32_t x = near % near_width * c.stride - c.padding + tap % c.kernel * c.dilation;
      if (y < 0 || y >= (c.transposed ? rows : c.height) || x < 0 || x >= far_width) continue;
      const int32_t far = y * far_width + x;
      out[c.transposed ? far : near] += filter[tap] * in[c.transposed ? near : far];
    }
  }
}

testing::AssertionResult convolves(const Convolution& c) {
  const int32_t filters = c.groups * c.out_channels;
  const Literal input =
      small_integers(DType::Float32, {c.images, c.groups * c.in_channels, c.height, c.width}, 1);
  const Literal weight =
      small_integers(DType::Float32,
                     c.transposed ? Sizes{c.groups * c.in_channels, c.out_channels, c.kernel, c.kernel}
                                  : Sizes{filters, c.in_channels, c.kernel, c.kernel},
                     2);
  const Literal bias = small_integers(DType::Float32, {filters}, 3);
  const Sizes sizes{c.images, filters, c.output_size(c.height), c.output_size(c.width)};
  const Numbers in = input.numbers();
  const Numbers weights = weight.numbers();
  Numbers want;
  for (int32_t plane = 0; plane < c.images * filters; ++plane) {
    const int32_t filter = plane % filters;
    want.insert(want.end(), sizes[2] * sizes[3], bias.number(filter));
    for (int32_t i = 0; i < c.in_channels; ++i) {
      const int32_t kernel = c.transposed ? (filter / c.out_channels * c.in_channels + i) * c.out_channels +
                                                filter % c.out_channels
                                          : filter * c.in_channels + i;
      filter_plane(c, &in[(plane / c.out_channels * c.in_channels + i) * c.height * c.width],
                   &weights[kernel * c.kernel * c.kernel], &want[plane * sizes[2] * sizes[3]]);
    }
  }
  return gives("aten::convolution.out",
               {input, weight, bias, ints({c.stride}), ints({c.padding}), ints({c.dilation}), c.transposed,
                ints({0}), c.groups},
               f32(sizes, want));
}

TEST(Convolution, MatchesTheDefinitionAroundBlockSizes) {
  const Convolution cases[] = {
      {1, 1, 45, 7, 12, 13, 3, 1, 1, 1},  // Several blocks of terms and of pixels.
      {1, 1, 3, 8, 9, 70, 7, 2, 3, 1},    // Whole vectors of every other pixel.
      {1, 1, 2, 140, 4, 5, 3, 1, 1, 1},   // Several blocks of filters, if channels are last.
      {2, 2, 9, 13, 6, 7, 1, 1, 0, 1},    // Pointwise.
      {1, 70, 1, 1, 7, 7, 3, 1, 1, 1},    // Depthwise, from here on.
      {1, 2, 1, 1, 30, 270, 3, 1, 1, 1},  // Several tiles in each direction.
      {1, 5, 1, 1, 17, 37, 5, 2, 2, 1},
      {1, 2, 3, 13, 15, 18, 3, 2, 1, 1, true},  // Several tiles in each direction.
  };
  for (const Convolution& c : cases) EXPECT_TRUE(convolves(c)) << "row " << &c - cases;
}

TEST(Convolution, MatchesTheDefinitionForRandomGeometries) {
  std::mt19937 random(1);
  const auto from = [&](int32_t low, int32_t high) {
    return low + static_cast<int32_t>(random() % (high - low + 1));
  };
  for (int i = 0; i < 100; ++i) {
    const Convolution c{from(1, 2), from(1, 3), from(1, 2), from(1, 5), from(1, 9), from(1, 20),
                        from(1, 4), from(1, 3), from(0, 3), from(1, 2), i % 5 == 0};
    const int32_t side = std::min(c.height, c.width);
    if (c.transposed ? c.output_size(side) < 1 : side + 2 * c.padding <= (c.kernel - 1) * c.dilation)
      continue;
    EXPECT_TRUE(convolves(c)) << "draw " << i;
  }
}

TEST(Convolution, ComputesOnlyTheGradientsThatAreAskedFor) {
  for (const DType dtype : {DType::Float32, DType::Float16}) {
    const Literal gradients[] = {tensor(dtype, {1, 1, 3}, {6, 16, 8}), tensor(dtype, {1, 1, 2}, {5, 10}),
                                 tensor(dtype, {1}, {3})};
    for (size_t wanted = 0; wanted < 3; ++wanted) {
      Outcome want(std::vector<Literal>(3, out(dtype, {})));
      want.outs[wanted] = gradients[wanted];
      EXPECT_TRUE(gives("aten::convolution_backward.out",
                        {tensor(dtype, {1, 1, 2}, {1, 2}), tensor(dtype, {1, 1, 3}, {1, 2, 4}),
                         tensor(dtype, {1, 1, 2}, {6, 4}), none(), ints({1}), ints({0}), ints({1}), false,
                         ints({0}), 1, list(Kind::BoolList, {wanted == 0, wanted == 1, wanted == 2})},
                        want));
    }
  }
}

Numbers attend(const double* query, const double* keys, const double* values, int32_t width, int32_t step,
               Numbers scores) {
  for (size_t key = 0; key < scores.size(); ++key) {
    for (int32_t i = 0; i < width; ++i) scores[key] += query[i] * keys[key * step + i] / std::sqrt(width);
  }
  double total = 0;
  for (double& score : scores) total += score = std::exp(score);
  Numbers result(width);
  for (size_t key = 0; key < scores.size(); ++key) {
    for (int32_t i = 0; i < width; ++i) result[i] += scores[key] / total * values[key * step + i];
  }
  return result;
}

TEST(Attention, AMaskHidesAScoreThatIsNaN) {
  // As after masked_fill and a softmax, only the last key has weight.
  Numbers keys(18, NAN);
  Numbers mask(18, -INFINITY);
  Numbers values(18, 1);
  keys.back() = mask.back() = 0;
  values.back() = 7;
  const Literal axes = ints({-1, 0, 1, 2});
  EXPECT_TRUE(gives("wick::fused_attention.out",
                    {f32({1, 1, 1}, {1}), axes, f32({1, 18, 1}, keys), axes, f32({1, 18, 1}, values), axes,
                     f32({18}, mask), 1.0, false, axes},
                    f32({1, 1, 1}, {7})));
}

TEST(Attention, MatchesTheDefinitionAroundBlockSizes) {
  const struct {
    int32_t length, heads, key_heads, width, keys, start;
    bool masked;
    DType dtype = DType::Float32;
  } cases[] = {{1, 4, 2, 17, 600, 530, false},
               {35, 3, 1, 8, 300, 240, false},
               {3, 4, 2, 20, 520, 0, true},
               {2, 2, 2, 16, 300, 270, false, DType::Float16}};
  for (const auto& [length, heads, key_heads, width, keys, start, masked, dtype] : cases) {
    const Literal query = random_tensor(dtype, {1, length, heads, width}, 1, -3, 3);
    const Literal key = random_tensor(dtype, {1, keys, key_heads, width}, 2);
    const Literal value = random_tensor(dtype, key.sizes, 3);
    // The first row sees nothing of the first block of keys.
    Numbers mask = random_tensor(DType::Float32, {length, keys}, 4).numbers();
    std::fill_n(mask.begin(), keys / 2, -INFINITY);
    const Numbers q = query.numbers();
    const Numbers k = key.numbers();
    const Numbers v = value.numbers();
    Numbers want;
    for (int32_t row = 0; row < length * heads; ++row) {
      const int32_t head = row % heads / (heads / key_heads) * width;
      const auto mask_row = mask.begin() + row / heads * keys;
      const Numbers result =
          attend(&q[row * width], &k[head], &v[head], width, key_heads * width,
                 masked ? Numbers(mask_row, mask_row + keys) : Numbers(start + row / heads + 1));
      want.insert(want.end(), result.begin(), result.end());
    }
    EXPECT_TRUE(
        gives("llama::custom_sdpa.out",
              {query, key, value, start, masked ? f32({length, keys}, mask) : none(), 0.0, !masked, none()},
              tensor(dtype, query.sizes, want)))
        << length << " x " << keys;
  }
}

}  // namespace
}  // namespace wick::test
