// The linear layer with 4-bit weights against its definition, at sizes around those of its tiles.
#include "test/kernels/support/harness.h"

namespace wick::test {
namespace {

constexpr int kZeroPoint = 100;

// Each row spans 255 whole steps, so quantizing it changes nothing.
Literal exact_input(int32_t rows, int32_t terms, bool is_extreme) {
  Numbers x = random_tensor(DType::Int32, {rows, terms}, 1, -kZeroPoint, 256 - kZeroPoint).numbers();
  for (size_t i = 0; i < x.size(); ++i) {
    if (is_extreme || i % terms == 1) x[i] = 255 - kZeroPoint;
    if (i % terms == 0) x[i] = -kZeroPoint;
  }
  return f32({rows, terms}, x);
}

TEST(Linear4Bit, MatchesTheDefinitionAroundTileSizes) {
  const struct {
    int32_t rows, columns, terms, group;
    bool has_bias;
    bool is_extreme = false;  // The largest products, which must not saturate.
  } cases[] = {{1, 70, 192, 32, true},       {5, 33, 128, 64, false},   {2, 19, 576, 192, true},
               {1, 16, 256, 128, false},     {8, 32, 64, 32, true},     {9, 7, 384, 192, false},
               {14, 49, 192, 32, true},      {11, 130, 256, 128, true}, {3, 5, 128, 32, false, true},
               {8, 17, 128, 32, false, true}};
  for (const auto& [rows, columns, terms, group, has_bias, is_extreme] : cases) {
    const Literal input = exact_input(rows, terms, is_extreme);
    const Literal weights = random_tensor(DType::UInt8, {columns, terms / 2}, 2, 0, is_extreme ? 1 : 256);
    const Literal bias = random_tensor(DType::Int32, {columns}, 3, -9, 9);
    Numbers scales = random_tensor(DType::Int32, {columns, terms / group}, 4, 1, 5).numbers();
    for (double& scale : scales) scale /= 4;

    const Numbers x = input.numbers();
    Numbers want(static_cast<size_t>(rows) * columns);
    Numbers sums(columns);
    for (int32_t i = 0; i < columns * terms; ++i) {
      const int nibble = weights.bytes[i / 2] >> (i % 2 * 4) & 15;
      const double weight = (nibble - 8) * scales[i / group];
      sums[i / terms] += weight;
      for (int32_t row = 0; row < rows; ++row)
        want[row * columns + i / terms] += weight * x[row * terms + i % terms];
    }
    for (size_t i = 0; i < want.size() && has_bias; ++i) want[i] += bias.number(i % columns);
    EXPECT_TRUE(gives("wick::fused_linear_4bit.out",
                      {input, weights, tensor(DType::BFloat16, {columns, terms / group}, scales),
                       f32({columns}, sums), has_bias ? f32({columns}, bias.numbers()) : none()},
                      f32({rows, columns}, want)))
        << rows << " x " << columns << " x " << terms;
  }
}

}  // namespace
}  // namespace wick::test
