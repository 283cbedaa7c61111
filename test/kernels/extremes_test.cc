// Calls that no exporter writes, but that a file can hold. test/fuzz/kernel_fuzzer.cc looks for more.
#include "test/kernels/support/case_parser.h"

namespace wick::test {
namespace {

Result call_once(const char* line) {
  RecordedCase recorded = parse_case(line);
  for (const Literal& result : recorded.outcome.outs) recorded.args.push_back(out_like(result));
  return call(recorded.name, recorded.args);
}

TEST(Extremes, HugeSizesBesideAZeroCostNothing) {
  for (const char* line : {
           "aten::embedding_renorm.out f32[0,2147483647]{} i64[0]{} 1.0 2.0 >f32[0,2147483647]",
           "aten::multinomial.out f32[0,2147483647]{} 1 true none >i64[0,1]",
           "aten::native_group_norm.out f32[1,2147483647,0]{} none none 1 2147483647 0 1 1e-5 "
           ">f32[1,2147483647,0] >f32[1,1] >f32[1,1]",
       }) {
    const Result result = call_once(line);
    EXPECT_EQ(result.error, "") << line;
    EXPECT_EQ(result.scratch_bytes, 0U) << line;
  }
}

TEST(Extremes, AnEmptyTensorTakesNoIndex) {
  for (const char* line : {
           "aten::scatter.value_out f32[0]{} 0 i64[1]{0} 1 fails=\"every index is out of range\"",
           "aten::index_put.out f32[0]{} o(i64[1]{0}) f32[]{1} false fails=\"every index is out of range\"",
       }) {
    const RecordedCase recorded = parse_case(line);
    EXPECT_TRUE(gives(recorded.name, recorded.args, recorded.outcome)) << line;
  }
}

}  // namespace
}  // namespace wick::test
