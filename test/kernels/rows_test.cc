// The vector loops of the copies, reductions, norms and quantization against their portable loops, at
// lengths around the vector and block sizes, and the portable loops against definitions where lanes are long.
#include <cmath>
#include <complex>
#include <numeric>

#include "test/kernels/support/harness.h"

namespace wick::test {
namespace {

constexpr DType kFloat = DType::Float32;
constexpr int32_t kLengths[] = {1, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 65, 129, 257, 513, 1025, 2049, 4099};
const Tolerance kExact{0, 0};

Conditions vectors_and_threads() {
  Conditions conditions;
  conditions.fast_loops = simd_loops();
  conditions.threads = fake_pool();
  return conditions;
}

void expect_like_portable(const char* name, const std::vector<Literal>& args,
                          const Tolerance& tolerance = {}) {
  const Result portable = call(name, args);
  const Result fast = call(name, args, vectors_and_threads());
  ASSERT_EQ(portable.error + fast.error, "") << name;
  for (size_t i = 0; i < fast.outs.size(); ++i)
    EXPECT_EQ(difference(fast.outs[i], portable.outs[i], tolerance), "") << name << ", output " << i;
}

Literal with_last(Literal x, double value) {
  x.bytes.resize(x.bytes.size() - element_size(x.dtype));
  x.append(value);
  return x;
}

void check_lanes(int32_t rows, int32_t columns, int dim) {
  SCOPED_TRACE(testing::Message() << rows << " x " << columns << ", dimension " << dim);
  const Sizes shape{rows, columns};
  const Sizes lanes{dim == 0 ? columns : rows};
  // All of one sign, so that a vector padded with zeros shows in one extreme or the other.
  const Literal x = random_tensor(kFloat, shape, 1, 0.5, 3);
  const Literal negative = random_tensor(kFloat, shape, 2, -3, -0.5);
  for (const Literal& input : {x, negative, with_last(x, NAN)}) {
    expect_like_portable("aten::sum.IntList_out", {input, ints({dim}), false, none(), out(kFloat, lanes)});
    for (const char* name : {"aten::max.dim_max", "aten::min.dim_min"})
      expect_like_portable(name, {input, dim, false, out(kFloat, lanes), out(DType::Int64, lanes)}, kExact);
    expect_like_portable("aten::_softmax.out", {input, dim, false, out(kFloat, shape)}, {2e-6, 0});
  }
  expect_like_portable("aten::_log_softmax.out", {x, dim, false, out(kFloat, shape)});
  expect_like_portable("aten::var_mean.correction_out",
                       {x, ints({dim}), 0, false, out(kFloat, lanes), out(kFloat, lanes)});
  const Literal last_only = with_last(random_tensor(DType::Bool, shape, 3, 0, 1), 1);
  expect_like_portable("aten::any.out", {last_only, dim, false, out(DType::Bool, lanes)});
}

TEST(FastRows, ReductionsAndSoftmaxMatchThePortableLoops) {
  for (const int32_t length : kLengths) {
    check_lanes(2, length, 1);
    check_lanes(2, length, 0);
    check_lanes(length, 3, 0);
  }
  check_lanes(300, 330, 0);
  check_lanes(300, 330, 1);
}

TEST(FastRows, NormsMatchThePortableLoops) {
  for (const int32_t n : kLengths) {
    SCOPED_TRACE(n);
    const Literal weight = random_tensor(kFloat, {n}, 1, 0.5, 2);
    const Literal bias = random_tensor(kFloat, {n}, 2);
    const Literal unused = out(kFloat, {0});
    for (const DType dtype : {kFloat, DType::BFloat16}) {
      const Literal x = random_tensor(dtype, {2, n}, 3);
      const Literal result = out(dtype, {2, n});
      const Literal statistic = out(kFloat, {2, 1});
      for (const auto& [w, b] : {std::pair(weight, bias), {none(), bias}, {weight, none()}})
        expect_like_portable("aten::native_layer_norm.out",
                             {x, ints({n}), w, b, 0.1, result, statistic, statistic});
      expect_like_portable("aten::_native_batch_norm_legit_no_training.out",
                           {x, weight, bias, bias, weight, 0.1, 0.1, result, unused, unused});
      expect_like_portable("aten::native_group_norm.out",
                           {random_tensor(dtype, {2, 2, n}, 4), f32({2}, {2, 3}), none(), 2, 2, n, 1, 0.1,
                            out(dtype, {2, 2, n}), statistic, statistic});
    }
  }
}

TEST(FastRows, QuantizationMatchesThePortableLoops) {
  for (const int32_t n : kLengths) {
    SCOPED_TRACE(n);
    for (const auto& [dtype, low] : {std::pair(DType::Int8, -128), {DType::UInt8, 0}}) {
      // Whole numbers at a scale of 2 make every other one a tie.
      const Literal x = f32({n}, random_tensor(DType::Int32, {n}, 1, -600, 600).numbers());
      for (const double last : {1e20, -HUGE_VAL, std::nan("")}) {
        expect_like_portable("quantized_decomposed::quantize_per_tensor.out",
                             {with_last(x, last), 2.0, 3, low, low + 255, dtype, out(dtype, {n})});
      }
      expect_like_portable("quantized_decomposed::dequantize_per_tensor.out",
                           {random_tensor(dtype, {n}, 2, low, low + 256), 0.1, 3, low, low + 255, dtype,
                            none(), out(kFloat, {n})},
                           kExact);
    }
  }
}

// Added one by one in float32, these would be wrong in the third digit.
TEST(Reductions, LongLanesKeepTheirDigits) {
  constexpr int32_t kCount = 300000;
  const Literal x = random_tensor(kFloat, {kCount}, 1, 1000, 1001);
  const Numbers numbers = x.numbers();
  const double mean = std::accumulate(numbers.begin(), numbers.end(), 0.0) / kCount;
  double variance = 0;
  for (const double number : numbers) variance += (number - mean) * (number - mean) / kCount;
  for (const Conditions& conditions : {Conditions(), vectors_and_threads()}) {
    const Result total = call("aten::sum.out", {x, none(), out(kFloat, {})}, conditions);
    const Result moments = call("aten::var_mean.correction_out",
                                {x, none(), 0, false, out(kFloat, {}), out(kFloat, {})}, conditions);
    ASSERT_EQ(total.error + moments.error, "");
    EXPECT_EQ(difference(total.outs[0], f32({}, {mean * kCount})), "");
    EXPECT_EQ(difference(moments.outs[0], f32({}, {variance}), {1e-6, 0}), "");
    EXPECT_EQ(difference(moments.outs[1], f32({}, {mean})), "");
  }
}

TEST(Reductions, TheFirstExtremeIsFoundInAnyBlock) {
  for (const DType dtype : {kFloat, DType::Float16, DType::Int32}) {
    for (const int place : {0, 255, 512, 4096, 4998}) {
      Numbers numbers(5000, -1);
      numbers.back() = numbers[static_cast<size_t>(place)] = 7;
      EXPECT_TRUE(
          gives("aten::argmax.out", {tensor(dtype, {5000}, numbers), 0, false}, i64({}, {1.0 * place})));
    }
  }
}

TEST(Fourier, APureToneHasOneLine) {
  for (const int32_t n : {512, 400, 1001, 257, 1018}) {
    Literal tones = tensor(DType::Complex64, {4, n}, {});
    Numbers lines(8 * static_cast<size_t>(n));
    for (int row = 0; row < 4; ++row) {
      const int frequency = n - 1 - 61 * row;
      for (int i = 0; i < n; ++i) {
        tones.append(std::cos(2 * M_PI * frequency * i / n));
        tones.append(std::sin(2 * M_PI * frequency * i / n));
      }
      lines[2 * static_cast<size_t>(row * n + frequency)] = 1;
    }
    Outcome want(tensor(DType::Complex64, {4, n}, lines));
    want.tolerance = {0, 1e-6};
    EXPECT_TRUE(gives("aten::_fft_c2c.out", {tones, ints({1}), 2, true}, want)) << n;
  }
}

// Of [rows, columns, depth] to [columns, rows, depth].
void check_transpose(DType dtype, int32_t rows, int32_t columns, int32_t depth) {
  const Literal x = random_tensor(dtype, {rows, columns, depth}, 1, 0, 250);
  const ptrdiff_t bytes = depth * static_cast<ptrdiff_t>(element_size(dtype));
  Literal want = tensor(dtype, {columns, rows, depth}, {});
  for (ptrdiff_t column = 0; column < columns; ++column) {
    for (ptrdiff_t row = 0; row < rows; ++row) {
      const auto element = x.bytes.begin() + (row * columns + column) * bytes;
      want.bytes.insert(want.bytes.end(), element, element + bytes);
    }
  }
  for (const Conditions& conditions : {Conditions(), vectors_and_threads()}) {
    const Result result = call("aten::permute_copy.out", {x, ints({1, 0, 2}), out_like(want)}, conditions);
    ASSERT_EQ(result.error, "");
    EXPECT_EQ(difference(result.outs[0], want, kExact), "");
  }
}

TEST(FastCopies, TransposesMoveEveryElement) {
  for (const DType dtype : {DType::UInt8, DType::Int16, kFloat, DType::Int64}) {
    for (const int32_t rows : {2, 3, 4, 9, 16, 17, 32, 67}) {
      for (const int32_t columns : {2, 3, 5, 8, 15, 16, 33, 130}) check_transpose(dtype, rows, columns, 1);
    }
    for (const int32_t depth : {2, 3, 4}) check_transpose(dtype, 35, 3, depth);
    check_transpose(dtype, 300, 257, 1);
  }
}

void check_cast(const Literal& x, DType to) {
  expect_like_portable("aten::_to_copy.out", {x, false, none(), out(to, x.sizes)}, kExact);
}

TEST(FastCopies, CastsMatchThePortableLoops) {
  for (const DType narrow : {DType::Float16, DType::BFloat16, DType::Bool}) {
    for (const int32_t n : kLengths) {
      check_cast(random_tensor(narrow, {n}, 1, -1, 2), kFloat);
      check_cast(with_last(random_tensor(kFloat, {n}, 2), -0.0), narrow);
    }
    // Every value of the narrow dtype, and floats on and beside the ties between them.
    Literal every = tensor(narrow, {1 << 16}, {});
    Literal ties = f32({1 << 16}, {});
    const unsigned half_step = narrow == DType::Float16 ? 0x1000 : 0x8000;
    for (uint32_t bits = 0; bits < 1U << 16U; ++bits) {
      every.append_bits(bits);
      ties.append_bits((bits << 16U) + half_step + bits % 3 - 1);
    }
    check_cast(every, kFloat);
    check_cast(ties, narrow);
  }
}

}  // namespace
}  // namespace wick::test
