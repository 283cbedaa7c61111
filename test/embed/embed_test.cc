#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "test/cli/invoke.h"
#include "test/embed/exact_sizes.h"
#include "test/support/files.h"
#include "test/support/fixtures.h"
#include "wick_cnn.h"
#include "wick_external_weights_portable.h"
#include "wick_notebook.h"

namespace wick::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Embed, SizesAreExact) {
  for (const EmbeddedFixture& embedded : embedded_fixtures()) {
    char message[256];
    Diagnostic diag(message);
    EXPECT_EQ(check_exact_sizes(embedded, diag), Status::Ok) << embedded.name << ": " << message;
  }
}

template <class Memory>
std::string run_case(Status (*load)(EmbeddedMethod&, Memory&, Diagnostic&, MethodConfig), const char* name,
                     size_t number = 0) {
  const FixtureCase& test = fixture(name).cases.at(number);
  char message[256];
  Diagnostic diag(message);
  Memory memory;
  EmbeddedMethod method;
  Status status = load(method, memory, diag, {});
  for (size_t i = 0; i < test.inputs.size() && status == Status::Ok; ++i)
    status = method.set_input(i, test.inputs[i], diag);
  if (status != Status::Ok || method.execute(diag) != Status::Ok) return std::string("failed: ") + message;
  const ValueView outputs[] = {method.output(0)};
  return test.difference(outputs);
}

TEST(Embed, GeneratedCodeGivesPyTorchsOutputs) {
  EXPECT_EQ(run_case(wick_cnn::method_forward::load, "cnn_portable"), "");
  EXPECT_EQ(run_case(wick_external_weights_portable::method_forward::load, "external_weights_portable"), "");
}

// Each case loads its method anew, as in an app whose methods take turns in the same RAM.
TEST(Embed, MethodsShareStateThatTheExportShares) {
  const char* name = "state/kv_cache_shared_unnamed_portable";
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(run_case(wick_notebook::method_write::load, name, 0), "");
    EXPECT_EQ(run_case(wick_notebook::method_read::load, name, 1), "");
    EXPECT_EQ(run_case(wick_notebook::method_stateless::load, name, 2), "");
    EXPECT_EQ(run_case(wick_notebook::method_write::load, name, 3), "");
    EXPECT_EQ(run_case(wick_notebook::method_read::load, name, 4), "");
    wick_notebook::reset_shared_state();
  }
}

TEST(Embed, AnyMethodResetsTheSharedState) {
  const char* name = "state/kv_cache_shared_unnamed_portable";
  Diagnostic diag;
  wick_notebook::method_stateless::Memory memory;
  EmbeddedMethod stateless;
  ASSERT_EQ(wick_notebook::method_stateless::load(stateless, memory, diag), Status::Ok);
  wick_notebook::reset_shared_state();
  EXPECT_EQ(run_case(wick_notebook::method_write::load, name, 0), "");
  EXPECT_EQ(run_case(wick_notebook::method_write::load, name, 3), "");
  EXPECT_NE(run_case(wick_notebook::method_read::load, name, 1), "");
  ASSERT_EQ(stateless.reset_state(diag), Status::Ok);
  EXPECT_EQ(run_case(wick_notebook::method_write::load, name, 0), "");
  EXPECT_EQ(run_case(wick_notebook::method_read::load, name, 1), "");
  wick_notebook::reset_shared_state();
}

TEST(Embed, NamesItsFilesAfterTheModel) {
  const TemporaryFolder folder;
  const std::string model = folder.write("--my model.v2.pte", read_file(fixture_path("mlp_portable.pte")));
  EXPECT_EQ(invoke({"embed", model, "-o", folder.path()}).status, 0);
  EXPECT_THAT(folder.names(), ElementsAre("--my model.v2.pte", "wick_my_model_v2.cc", "wick_my_model_v2.h"));
}

TEST(Embed, RefusesWithTheReasonAndWritesNothing) {
  const TemporaryFolder folder;
  const std::string sound = fixture_path("mlp_portable.pte");
  const std::string nameless = folder.write("+.pte", read_file(sound));
  const std::string huge = folder.write("huge.pte", read_file(sound));
  std::filesystem::resize_file(huge, (64 << 20) + 1);
  const std::string out = folder.path("out");
  const struct {
    Words words;
    int status;
    const char* message;
  } cases[] = {
      {{fixture_path("mlp_xnnpack.bpte"), "-o", out}, 1, "Export it again with no partitioner"},
      {{fixture_path("missing_operators.pte"), "-o", out}, 1, "uses operators that are missing"},
      {{fixture_path("external_weights_portable.pte"), "-o", out}, 1, "with --data"},
      {{fixture_path("manifest.txt"), "-o", out}, 1, "cannot embed"},
      {{sound, "-o", out, "--data", sound}, 1, "cannot load"},
      {{huge, "-o", out}, 1, "at most 67108864 can be embedded"},
      {{nameless, "-o", out}, 1, "--name"},
      {{sound, "-o", nameless + "/out"}, 1, "cannot create the folder"},
      {{sound, "-o", out, "--name", "../up"}, 2, "is not a name"},
      {{sound}, 2, "--output is required"},
  };
  for (const auto& c : cases) {
    Words words = c.words;
    words.insert(words.begin(), "embed");
    const Outcome outcome = invoke(words);
    EXPECT_EQ(outcome.status, c.status) << c.message;
    EXPECT_THAT(outcome.err, HasSubstr(c.message));
    EXPECT_THAT(folder.names(), ElementsAre("+.pte", "huge.pte"));
  }
}

// Users commit generated code, which names these.
TEST(Embed, OperatorRowsKeepTheirNames) {
  const std::set<std::string> rows = {
#define WICK_OP(row) #row,
#include "kernels/operators.inc"
#undef WICK_OP
  };
  std::ifstream released("test/embed/released_rows.txt");
  ASSERT_TRUE(released.is_open());
  for (std::string row; released >> row;) EXPECT_EQ(rows.count(row), 1U) << row;
}

}  // namespace
}  // namespace wick::test
