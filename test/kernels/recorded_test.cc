// Checks every operator against the results that `make record` took from PyTorch.
#include <filesystem>
#include <fstream>
#include <set>

#include <wick/operators.h>

#include "runtime/op.h"
#include "test/kernels/support/case_parser.h"

namespace wick::test {
namespace {

using Path = std::filesystem::path;

std::set<Path> recorded_files(const char* extension) {
  std::set<Path> files;
  std::error_code missing;  // Reported by EveryOperatorIsTested.
  for (const auto& entry : std::filesystem::directory_iterator("test/kernels/recorded", missing)) {
    if (entry.path().extension() == extension) files.insert(entry.path());
  }
  return files;
}

// With their line numbers, and without comments.
std::vector<std::pair<int, std::string>> lines_of(const Path& path) {
  std::vector<std::pair<int, std::string>> lines;
  std::ifstream file(path);
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    if (!line.empty() && line[0] != '#') lines.emplace_back(number, line);
  }
  return lines;
}

std::set<std::string> operators_in(const char* extension) {
  std::set<std::string> names;
  for (const Path& path : recorded_files(extension)) {
    for (const auto& [number, line] : lines_of(path)) names.insert(line.substr(0, line.find(' ')));
  }
  return names;
}

class FamilyTest : public testing::Test {
 public:
  explicit FamilyTest(Path path) : path_(std::move(path)) {}

  void TestBody() override {
    const auto lines = lines_of(path_);
    EXPECT_FALSE(lines.empty());
    for (const auto& [number, line] : lines) {
      const RecordedCase recorded = parse_case(line);
      const testing::AssertionResult result = gives(recorded.name, recorded.args, recorded.outcome);
      if (!result) ADD_FAILURE_AT(path_.c_str(), number) << result.message() << "\n" << line.substr(0, 300);
    }
  }

 private:
  Path path_;
};

const bool kRegistered = [] {
  for (const Path& path : recorded_files(".txt")) {
    testing::RegisterTest("Recorded", path.stem().c_str(), nullptr, nullptr, __FILE__, __LINE__,
                          [path]() -> testing::Test* { return new FamilyTest(path); });
  }
  return true;
}();

// FAMILY.elsewhere names, one a line, the operators that only a hand-written test covers.
TEST(OperatorTable, EveryOperatorIsTested) {
  ASSERT_TRUE(kRegistered && !recorded_files(".txt").empty()) << "Run this from the project's root.";
  std::set<std::string> tested = operators_in(".txt");
  for (const std::string& name : operators_in(".elsewhere")) {
    EXPECT_NE(find_operator(name), nullptr) << name << " is listed, but is no operator";
    tested.insert(name);
  }
  std::string untested;
  for (const Op* op : all_operators())
    untested += tested.count(op->name) == 0 ? std::string(" ") + op->name : "";
  EXPECT_EQ(untested, "");
}

TEST(OperatorTable, NamesAreUnique) {
  for (const Op* op : all_operators()) EXPECT_EQ(find_operator(op->name), op) << op->name;
  const Span<const Op* const> all = all_operators();
  EXPECT_EQ(std::set<const Op*>(all.begin(), all.end()).size(), all.size());
}

// The other tests are only as good as the harness's ability to fail.
TEST(Harness, NoticesEachKindOfMistake) {
  const struct {
    const char* line;
    const char* complaint;
  } cases[] = {
      {"aten::mul.out f32[2]{1,2} f32[]{3} >f32[2]{3,6.0001}", "element 1 of float32[2] is 6,"},
      {"aten::mul.out f32[]{1} f32[]{3} >f32[]{nan}", "expected nan"},
      {"aten::mul.out f32[]{nan} f32[]{3} >f32[]{3}", "expected 3"},
      {"aten::mul.out f32[]{1} f32[]{3} >f32[]{inf}", "expected inf"},
      {"aten::mul.out f32[]{1} f32[]{0} >f32[]{-0} rtol=0 atol=0", "expected -0"},
      {"aten::mul.out f16[]{1} f16[]{3} >f16[]{3.01}", "is 3,"},
      {"aten::mul.out i64[]{1} i64[]{9007199254740993} >i64[]{9007199254740992}", "is 9007199254740993"},
      {"aten::mul.out f32[]{1}>f32[]{2} f32[]{3} >f32[]{3}", "argument 0"},
      {"aten::mul.out f32[]{1} f32[]{3} >f32[1]{3}", "it failed"},
      {"aten::mul.out f32[]{1} f32[]{3} fails=\"broadcast\"", "it succeeded"},
      {"aten::mul.out f32[0]{} f32[2]{1,2} fails=\"other words\"", "lacks"},
      {"aten::absent.out f32[]{1} fails=\"\"", "all_operators() lacks it"},
  };
  for (const auto& c : cases) {
    const RecordedCase recorded = parse_case(c.line);
    const std::string complaint = gives(recorded.name, recorded.args, recorded.outcome).message();
    EXPECT_NE(complaint.find(c.complaint), std::string::npos) << c.line << ": " << complaint;
  }
}

}  // namespace
}  // namespace wick::test
