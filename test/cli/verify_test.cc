#include <gmock/gmock.h>

#include <cmath>

#include <wick/bundle.h>
#include <wick/operators.h>

#include "devtools/compare.h"
#include "test/cli/invoke.h"
#include "test/support/files.h"
#include "test/support/fixtures.h"

namespace wick::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

Buffer sound_bundle() { return read_file(fixture_path("mlp_xnnpack.bpte")); }

// Element [1, 2] of the second case's expected output is off by 0.25.
Buffer wrong_bundle() {
  Buffer file = sound_bundle();
  Bundle bundle;
  Diagnostic diag;
  EXPECT_EQ(bundle.load(file, diag), Status::Ok);
  const TensorView expected = bundle.suite(0).test_case(1).expected_output(0).tensor();
  const_cast<float*>(expected.elements<float>().data())[expected.shape()[1] + 2] += 0.25F;
  return file;
}

TEST(Verify, PrintsALineForEachCase) {
  const TemporaryFolder folder;
  const std::string wrong = folder.write("wrong.bpte", wrong_bundle());
  const std::string passed = "forward case 0: ok\nforward case 1: ok\n";
  EXPECT_EQ(invoke({"verify", fixture_path("mlp_xnnpack.bpte")}).out, passed);
  EXPECT_EQ(invoke({"verify", fixture_path("mlp_xnnpack.bpte"), "--as-is"}).status, 0);
  EXPECT_EQ(invoke({"verify", wrong, "--atol", "0.3"}).out, passed);

  const Outcome outcome = invoke({"verify", wrong});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out,
              StartsWith("forward case 0: ok\nforward case 1: FAILED: output 0 differs in 1 of"));
  EXPECT_THAT(outcome.out, HasSubstr("The largest error is 0.25, at [1, 2]"));
  EXPECT_THAT(outcome.err, HasSubstr("1 of 2 cases failed, with rtol 0.001 and atol 0.0001"));
}

TEST(Verify, FailsEachCaseOfAMethodThatDoesNotLoad) {
  Buffer file = sound_bundle();
  Bundle bundle;
  Diagnostic diag;
  ASSERT_EQ(bundle.load(file, diag), Status::Ok);
  *const_cast<char*>(bundle.suite(0).method_name().data()) = 'n';
  const TemporaryFolder folder;
  const Outcome outcome = invoke({"verify", folder.write("renamed.bpte", file)});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr("norward case 1: FAILED: the model has no method 'norward'"));
  EXPECT_THAT(outcome.err, HasSubstr("no method 'norward'"));
}

TEST(Verify, RefusesAPlainProgramAndABadTolerance) {
  EXPECT_THAT(invoke({"verify", fixture_path("mlp_xnnpack.pte")}).err, HasSubstr("not a bundled program"));
  for (const char* bad : {"-1", "nan", "inf", "1e-3x", ""})
    EXPECT_EQ(invoke({"verify", fixture_path("mlp_xnnpack.bpte"), "--rtol", bad}).status, 2) << bad;
}

TEST(Bundle, ChecksAMethodInFixedMemory) {
  const Buffer file = wrong_bundle();
  const Buffer plain = read_file(fixture_path("mlp_portable.pte"));
  Buffer table_memory(16384);
  Buffer arena(16384);
  Buffer scratch_memory(1 << 20);
  BufferAllocator tables(table_memory);
  BufferScratch scratch(scratch_memory);
  const Span<uint8_t> arenas[] = {arena};
  MethodConfig config;
  config.operators = all_operators();
  config.tables = &tables;
  config.arenas = arenas;
  config.scratch = &scratch;
  Diagnostic diag;
  Bundle bundle;
  Program program;
  Method method;
  ASSERT_EQ(bundle.load(file, diag), Status::Ok);
  const TestSuite suite = bundle.suite(0);
  EXPECT_EQ(suite.test_case(0).run(method, {}, diag), Status::InvalidArgument);
  ASSERT_EQ(program.load(plain, diag), Status::Ok);
  ASSERT_EQ(method.load(program, suite.method_name(), config, diag), Status::Ok);
  EXPECT_EQ(suite.test_case(0).run(method, {}, diag), Status::Ok);
  EXPECT_EQ(suite.test_case(1).run(method, {}, diag), Status::Mismatch);
  EXPECT_EQ(suite.test_case(0).check_outputs({}, {}, diag), Status::Mismatch);
}

TEST(Bundle, TensorsOfADamagedOneLieWithinIt) {
  const Buffer sound = sound_bundle();
  size_t refused = 0;
  for (size_t at = 0; at < sound.size(); ++at) {
    Buffer file = sound;
    file[at] ^= 0x41;
    Bundle bundle;
    Diagnostic diag;
    refused += bundle.load(file, diag) != Status::Ok ? 1 : 0;
    for (size_t n = 0; bundle.suite_count() > 0 && n < bundle.suite(0).case_count(); ++n) {
      const TestCase test_case = bundle.suite(0).test_case(n);
      if (test_case.input_count() == 0) continue;
      const TensorView input = test_case.input(0).tensor();
      ASSERT_LE(static_cast<const uint8_t*>(input.data()) + input.nbytes(), file.data() + file.size()) << at;
    }
  }
  EXPECT_GT(refused, 50U);
}

TEST(Bundle, ComparesByTheDefinition) {
  const float f[] = {100, 100.1F, 100.2F, NAN, INFINITY, -INFINITY};
  const int64_t i[] = {INT64_MAX, INT64_MAX - 1, -3, 4};
  const uint16_t h[] = {0x3c00, 0x3c01, 0xc000, 0x3f80, 0x7e00, 0x7e01};
  const float rows[] = {1, 2, 3, 4, 5, 6};
  const float columns[] = {1, 4, 2, 5, 3, 6};
  const uint8_t transposed[] = {1, 0};
  const auto one = [](const auto& element) { return TensorView(&element, {1}); };
  const auto as = [](DType dtype, const auto& element) { return TensorView(dtype, &element, {1}); };
  const struct {
    ValueView actual, expected;
    const char* message;  // Null if they agree.
  } cases[] = {
      {one(f[1]), one(f[0]), nullptr},
      {one(f[2]), one(f[0]), "at [0]: 100.2, but 100 is expected"},
      {one(f[3]), one(f[3]), nullptr},
      {one(f[4]), one(f[4]), nullptr},
      {one(f[3]), one(f[5]), "error is inf"},
      {one(f[0]), one(f[4]), "error is inf"},
      {one(f[4]), one(f[5]), "error is inf"},
      {one(i[0]), one(i[1]), "error is 1, at [0]: 9223372036854775807, but 9223372036854775806"},
      {one(i[2]), one(i[3]), "error is 7, at [0]: -3, but 4"},
      {as(DType::Float16, h[1]), as(DType::Float16, h[0]), nullptr},
      {as(DType::Float16, h[2]), as(DType::Float16, h[0]), "-2, but 1 is"},
      {as(DType::Float16, h[4]), as(DType::Float16, h[5]), nullptr},
      {as(DType::BFloat16, h[2]), as(DType::BFloat16, h[3]), "-2, but 1 is"},
      {as(DType::Complex64, rows[0]), as(DType::Complex64, columns[0]), "2, but 4 is"},
      {TensorView(rows, {2, 3}), TensorView(columns, {2, 3}, transposed), nullptr},
      {TensorView(rows, {2, 3}), TensorView(columns, {2, 3}), "differs in 4 of 6 elements"},
      {TensorView(rows, {2, 3}), TensorView(rows, {3, 2}), "is float32 [2, 3], but float32 [3, 2] is"},
      {3, 4, "is 3, but 4 is expected"},
      {true, false, "is 1, but 0 is expected"},
      {0.5, 0.5001, nullptr},
      {3, one(f[0]), "is of kind Int, but Tensor is expected"},
  };
  for (const auto& c : cases) {
    char message[256];
    Diagnostic diag(message);
    EXPECT_EQ(compare_values(c.actual, c.expected, {}, diag) == Status::Ok, c.message == nullptr)
        << &c - cases;
    EXPECT_THAT(message, HasSubstr(c.message != nullptr ? c.message : ""));
  }
}

}  // namespace
}  // namespace wick::test
