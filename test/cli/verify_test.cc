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

Words with_case(const Fixture& fixture, Words words) {
  words.insert(words.begin(), {"verify", fixture.path, "--method", fixture.cases[0].method});
  for (const std::string& path : fixture.data_paths) words.insert(words.end(), {"--data", path});
  for (const std::string& word : fixture.cases[0].input_words) words.push_back("--input=" + word);
  return words;
}

TEST(Verify, ComparesAProgramWithExpectedOutputs) {
  const auto expecting = [](const char* name) {
    return invoke(with_case(fixture("mlp_portable"), {"--expect", fixture_path("cases/") + name}));
  };
  const Outcome right = expecting("mlp_0_out0.npy");
  EXPECT_EQ(right.status, 0);
  EXPECT_EQ(right.out, "forward output 0: ok\n");

  const Outcome wrong = expecting("mlp_1_out0.npy");
  EXPECT_EQ(wrong.status, 1);
  EXPECT_THAT(wrong.out, StartsWith("forward output 0: FAILED: it differs in"));
  EXPECT_THAT(wrong.err, HasSubstr("1 of 1 checks failed"));
  EXPECT_THAT(expecting("mlp_0_in0.npy").out, HasSubstr("but float32 [2, 8] is expected"));
  EXPECT_THAT(expecting("missing.npy").err, HasSubstr("expected output 0 of 'forward': "));
}

TEST(Verify, TakesExpectedOutputsByName) {
  const auto output = [](int index) {
    return fixture_path("sessions/cases/named_out") + std::to_string(index) + ".npy";
  };
  const Outcome outcome = invoke(
      with_case(fixture("sessions/named_portable"), {"--expect", "next.second=" + output(2), "--expect",
                                                     output(0), "--expect", "next.first=" + output(1)}));
  EXPECT_EQ(outcome.out,
            "forward output 0 (scores): ok\nforward output 1 (next.first): ok\nforward output 2 "
            "(next.second): ok\n");
}

TEST(Verify, RefusesACaseThatChecksTooLittle) {
  const Fixture& mlp = fixture("mlp_portable");
  const std::string output = fixture_path("cases/mlp_0_out0.npy");
  EXPECT_THAT(invoke(with_case(mlp, {})).err, HasSubstr("nothing to compare with"));
  EXPECT_THAT(invoke(with_case(mlp, {"--expect", output, "--expect", output})).err,
              HasSubstr("has 1 output, but --expect gives 2"));
  EXPECT_THAT(invoke(with_case(mlp, {"--expect", "scores=" + output})).err, HasSubstr("'scores'"));
}

TEST(Verify, FindsNoLayerThatDiffersInASoundProgram) {
  for (const Fixture& sound : all_fixtures()) {
    const FixtureCase& first = sound.cases[0];
    const Outcome outcome =
        invoke(with_case(sound, {"--layers", "--rtol", std::to_string(std::max(first.rtol, 1e-3)), "--atol",
                                 std::to_string(std::max(2 * first.atol, 1e-4))}));
    EXPECT_EQ(outcome.out, first.method + " layers: ok\n") << sound.name << ": " << outcome.err;
  }
  EXPECT_THAT(invoke({"verify", fixture_path("mlp_xnnpack.bpte"), "--layers"}).out,
              HasSubstr("forward case 1: ok\nforward case 1 layers: ok\n"));
}

// As it was exported, `std` is the root of a variance that overflows.
TEST(Verify, NamesTheFirstLayerThatTheOptimizerChanges) {
  const Outcome outcome = invoke({"verify", fixture_path("repaired/deviations_portable.pte"), "--layers",
                                  "--input", fixture_path("repaired/cases/deviations_0_in0.npy")});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out,
              StartsWith("forward layers: FAILED: the first layer that differs is instruction 0 (aten::std"));
  EXPECT_THAT(
      outcome.out,
      HasSubstr("(aten::sqrt.out) of the export, it differs in 2 of 4 elements. The largest error is inf"));
}

// With no tolerance, the first fused layer's rounding is a difference.
TEST(Verify, PairsAFusedLayerWithTheLastOperatorInIt) {
  const Outcome outcome =
      invoke(with_case(fixture("cnn_portable"), {"--layers", "--rtol", "0", "--atol", "0"}));
  EXPECT_THAT(outcome.out, HasSubstr("the first layer that differs is instruction 0 ("));
  EXPECT_THAT(outcome.out, HasSubstr("(aten::relu.out) of the export"));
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
