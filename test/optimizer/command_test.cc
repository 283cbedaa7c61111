// `wick optimize`, and the files that it writes.
#include <gmock/gmock.h>

#include <algorithm>
#include <sstream>

#include <wick/method.h>
#include <wick/operators.h>

#include "cli/command_line.h"
#include "cli/size_flag.h"
#include "optimizer/import/decode.h"
#include "optimizer/import/format_1.h"
#include "runtime/file/format_version.h"
#include "runtime/file/program_internals.h"
#include "test/optimizer/harness.h"
#include "test/optimizer/net.h"
#include "test/support/files.h"
#include "test/support/fixtures.h"
#include "test/support/program_builder.h"

namespace wick::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using Words = std::vector<std::string>;

struct Outcome {
  int status;
  std::string out, err;
};

Outcome optimize(const std::string& model, const std::string& output, Words flags = {},
                 bool on_terminal = false) {
  flags.insert(flags.begin(), {"optimize", model, "-o", output});
  std::ostringstream out;
  std::ostringstream err;
  const int status = cli::run_command_line(flags, {out, err, on_terminal});
  return {status, out.str(), err.str()};
}

std::string check_as(Fixture fixture, const std::string& path) {
  fixture.path = path;
  Result<Module> module = fixture.load();
  return module ? fixture.check(*module) : module.error().message();
}

TEST(Optimize, EveryFixtureGivesPyTorchsResultsWhenSaved) {
  const TemporaryFolder folder;
  const std::string saved = folder.path("saved.pte");
  for (const Fixture& fixture : all_fixtures()) {
    std::vector<Words> variants{{}, {"--backend", "portable"}, {"--for-executorch"}};
    if (!fixture.data_paths.empty()) variants.push_back({"--data", fixture.data_paths[0]});
    for (const Words& flags : variants) {
      SCOPED_TRACE(fixture.name + " " + testing::PrintToString(flags));
      const Outcome outcome = optimize(fixture.path, saved, flags);
      ASSERT_EQ(outcome.status, 0) << outcome.err;
      EXPECT_THAT(outcome.out, testing::Not(HasSubstr("left as it was")));
      EXPECT_EQ(check_as(fixture, saved), "");
      // Again, and onto itself.
      ASSERT_EQ(optimize(saved, saved, flags).status, 0);
      EXPECT_EQ(check_as(fixture, saved), "");
    }
  }
}

// The last two leave float nodes on XNNPACK, as files of earlier releases do.
TEST(Optimize, ALoadOfASavedFileKeepsInexactNodesOffXnnpack) {
  const TemporaryFolder folder;
  const std::string saved = folder.path("saved.pte");
  for (const Fixture& fixture : default_only_fixtures()) {
    const bool is_lifted = fixture.name.rfind("lifted/", 0) == 0;
    for (const Words& flags : {Words{}, {"--backend", "portable"}, {"--for-executorch"}}) {
      if (!is_lifted && !flags.empty()) continue;
      SCOPED_TRACE(fixture.name + " " + testing::PrintToString(flags));
      const Outcome outcome = optimize(fixture.path, saved, flags);
      ASSERT_EQ(outcome.status, 0) << outcome.err;
      EXPECT_EQ(check_as(fixture, saved), "");
    }
  }
}

TEST(Optimize, ALoadKeepsXnnpackOnlyIfItWasAskedFor) {
  const TemporaryFolder folder;
  const std::string saved = folder.path("saved.pte");
  const auto profile_of = [&](const Words& flags) {
    EXPECT_EQ(optimize(fixture_path("cnn_portable.pte"), saved, flags).status, 0);
    std::ostringstream out;
    EXPECT_EQ(cli::run_command_line({"run", saved, "--profile"}, {out, out, false}), 0);
    return out.str();
  };
  EXPECT_THAT(profile_of({"--backend", "xnnpack"}), HasSubstr("XnnpackBackend"));
  EXPECT_THAT(profile_of({"--for-executorch"}), testing::Not(HasSubstr("XnnpackBackend")));
}

TEST(Optimize, ASaved4BitLayerRunsAsTheExportsDoes) {
  const TemporaryFolder folder;
  const std::string exported = fixture_path("linear_4bit_xnnpack.pte");
  ASSERT_EQ(optimize(exported, folder.path("saved.pte")).status, 0);
  for (const std::string& path : {exported, folder.path("saved.pte")}) {
    std::ostringstream out;
    EXPECT_EQ(cli::run_command_line({"run", path, "--profile"}, {out, out, false}), 0);
    EXPECT_THAT(out.str(),
                HasSubstr(as_at_load().target.fuses_integers ? "fused_linear_dynamic" : "XnnpackBackend"));
  }
}

TEST(Optimize, PortablePlansAreNoLargerThanTheExporters) {
  for (const Fixture& fixture : all_fixtures()) {
    const Optimized optimized(read_file(fixture.path), portable());
    for (size_t i = 0; i < optimized.methods.size(); ++i) {
      const Program& program = optimized.source.program;
      opt::Graph exported;  // With room for the tensors inside a CpuBackend delegate.
      Diagnostic diag;
      ASSERT_EQ(opt::decode(program, program.method(i), {}, {}, exported, diag), Status::Ok);
      EXPECT_LE(optimized.methods[i].graph.arena_bytes(), exported.arena_bytes()) << fixture.name;
      for (const opt::Node& node : optimized.methods[i].graph.nodes)
        EXPECT_EQ(node.subgraph, nullptr) << fixture.name;
    }
  }
}

TEST(Optimize, ASmallFileCannotMakeAHugeOne) {
  const TemporaryFolder folder;
  const auto optimize_built = [&](const ProgramBuilder& program) {
    return optimize(folder.write("in.pte", program.build()), folder.path("out.pte"),
                    {"--limit", "optimizer_bytes=64K"});
  };
  constexpr int32_t kSize = 1024;
  std::mt19937 random(1);
  const std::vector<float> numbers = random_floats(random, kSize, -1, 1);

  ProgramBuilder prefixes;
  const int whole = prefixes.constant(numbers);
  for (int32_t size = 1; size < kSize; ++size) {
    const int prefix = prefixes.output(prefixes.unplanned({size}));
    prefixes[prefix].data_index = prefixes[whole].data_index;
  }
  // 4 x (1 + 2 + ... + 1022)
  EXPECT_THAT(optimize_built(prefixes).err, HasSubstr("would repeat 2091012 bytes, but the limit is 65536"));

  ProgramBuilder repeats;
  const int first = repeats.state(numbers);
  const uint32_t payload = repeats.add_segment(bytes_of(numbers));
  for (int32_t i = 0; i < 100; ++i) {
    const int state = repeats.planned({kSize});
    repeats[state].data_index = repeats[first].data_index;
    repeats.delegates.push_back({"AcmeBackend", false, payload});
    repeats.instructions.push_back({ProgramBuilder::Step::Delegate, i, {state}});
  }
  ASSERT_EQ(optimize_built(repeats).err, "");
  EXPECT_LT(read_file(folder.path("out.pte")).size(), 2 * repeats.build().size());
}

TEST(Optimize, ReportsBeforeAndAfterAndWhy) {
  const TemporaryFolder folder;
  const std::string model = fixture_path("transformer_portable.pte");
  EXPECT_THAT(optimize(model, folder.path("out.pte")).out, ContainsRegex("fused operators +0 +[1-9]"));
  const Outcome outcome = optimize(model, folder.path("out.pte"), {"--backend", "xnnpack"});
  EXPECT_THAT(outcome.out, ContainsRegex("instructions +[0-9]+ +[0-9]+\n"));
  EXPECT_THAT(outcome.out, ContainsRegex("operators delegated +0% \\(0 of [0-9]+\\) +[1-9][0-9]*% "));
  EXPECT_THAT(outcome.out, ContainsRegex("arena +[0-9]+ bytes"));
  EXPECT_THAT(outcome.out, HasSubstr("x aten::embedding.out: XNNPACK has nothing faster for it\n"));
  EXPECT_EQ(outcome.err, "");
}

TEST(Optimize, ShowsProgressOnATerminalAndErasesIt) {
  const TemporaryFolder folder;
  const Outcome outcome = optimize(fixture_path("cnn_portable.pte"), folder.path("out.pte"), {}, true);
  EXPECT_THAT(outcome.err, HasSubstr("forward: fold_batch_norms"));
  EXPECT_THAT(outcome.err, testing::EndsWith("\r\x1b[K"));
}

TEST(Optimize, IsDeterministic) {
  const File file = read_fixture("lstm_portable.pte");
  EXPECT_EQ(Optimized(file).file(), Optimized(file).file());
}

TEST(Optimize, AFailureLeavesTheOldFile) {
  const TemporaryFolder folder;
  const std::string old = folder.write("out.pte", buffer_of("old"));
  const std::string model = fixture_path("conv_huge_bound_portable.pte");
  const Outcome over_limit = optimize(model, old, {"--memory-limit", "32M"});
  EXPECT_EQ(over_limit.status, 1);
  EXPECT_THAT(over_limit.err, HasSubstr("the memory limit is 33554432 bytes"));
  EXPECT_EQ(optimize(old, old).status, 1);
  EXPECT_EQ(optimize(model, folder.path("absent/out.pte")).status, 1);
  EXPECT_EQ(optimize(model, old, {"--memory-limit", "lots"}).status, 2);
  EXPECT_EQ(optimize(model, old, {"--backend", "gpu"}).status, 2);
  EXPECT_EQ(read_file(old), buffer_of("old"));
  EXPECT_EQ(folder.names(), Words{"out.pte"});
}

TEST(Optimize, SaysWhatAMemoryLimitCosts) {
  Net net;
  const VarId wide = net.relu(net.convolution(net.input({1, 1, 64, 64}), net.weights({16, 1, 3, 3}), 1, 1));
  net.output(net.convolution(wide, net.weights({1, 16, 3, 3}), 1, 1));
  const TemporaryFolder folder;
  const std::string model = folder.write("model.pte", net.file());
  const std::string saved = folder.path("saved.pte");
  const Outcome limited = optimize(model, saved, {"--memory-limit", "128K"});
  EXPECT_THAT(limited.out,
              HasSubstr("without the memory limit, the arena of 'forward' would take 272.0 KiB"));
  EXPECT_THAT(limited.out,
              ContainsRegex("takes [0-9.]+ ms with the memory limit, and [0-9.]+ ms without it"));
  EXPECT_THAT(optimize(model, saved, {"--memory-limit", "1M"}).out, testing::Not(HasSubstr("memory limit")));
}

TEST(Optimize, ReadsSizes) {
  const std::pair<const char*, uint64_t> good[] = {{"4096", 4096},       {"12b", 12},
                                                   {"64K", 65536},       {"1.5G", 3U << 29},
                                                   {"512 MB", 1U << 29}, {"2tib", uint64_t{1} << 41}};
  for (const auto& [text, bytes] : good) EXPECT_EQ(cli::parse_size(text), bytes) << text;
  for (const char* text :
       {"", "0", "-1", "M", ".", "1.2.3", "5X", "5iB", "5MM", "1e3", "0.1", "99999999999T"}) {
    EXPECT_EQ(cli::parse_size(text), std::nullopt) << text;
  }
}

TEST(SavedFiles, OfFormat1RunAsTheyAreAndCanBeSavedAgain) {
  for (const std::string name : {"attentions_portable", "mobile_block_portable"}) {
    const File old = read_fixture("saved/1/" + name + ".pte");
    EXPECT_EQ(check_as_is(fixture(name), old), "") << name;
    const ProgramFile saved(Optimized(old, fused()).file());
    EXPECT_FALSE(opt::has_format_1_layers(ProgramInternals::root(saved.program.method(0)))) << name;
    EXPECT_EQ(check_as_is(fixture(name), saved.bytes), "") << name;

    const ProgramFile unmigrated(old);
    char message[512];
    Diagnostic diag(message);
    alignas(kAlignment) uint8_t memory[1 << 16];
    BufferAllocator tables(memory);
    MethodConfig config;
    config.operators = all_operators();
    config.tables = &tables;
    std::vector<uint8_t> arena(static_cast<size_t>(unmigrated.program.method(0).arena_bytes(0)));
    const Span<uint8_t> arenas[] = {arena};
    config.arenas = arenas;
    EXPECT_EQ(Method().load(unmigrated.program, "forward", config, diag), Status::Unsupported);
    EXPECT_THAT(diag.message(), HasSubstr("Save it again with `wick optimize`"));
  }
}

// Users have files like these. They are never written anew: a later format adds a folder.
TEST(SavedFiles, OfEveryFormatVersionStillRun) {
  for (uint32_t version = 1; version <= kFormatVersion; ++version) {
    for (const char* name :
         {"cnn_int8_portable", "cnn_portable", "cond_portable", "external_weights_portable",
          "kv_cache_initialized_portable", "transformer_portable", "two_methods_xnnpack",
          "attentions_portable", "mobile_block_portable"}) {
      const std::string path = fixture_path("saved/" + std::to_string(version) + "/" + name + ".pte");
      EXPECT_EQ(format_version_of(ProgramFile(read_file(path)).program), version) << path;
      EXPECT_EQ(check_as(fixture(name), path), "") << path;
    }
    const std::string integer = fixture_path("saved/" + std::to_string(version) + "/cnn_int8_integer.pte");
    EXPECT_EQ(check_as(fixture("cnn_int8_portable"), integer), "") << integer;
  }
}

TEST(SavedFiles, OfALaterVersionAreRefused) {
  ProgramFile model(Optimized(read_fixture("mlp_portable.pte")).file());
  ASSERT_EQ(format_version_of(model.program), kFormatVersion);
  for (const fb::NamedSegment& named : tables_of(ProgramInternals::root(model.program).named_segments())) {
    if (text_of(named.key()) != kFormatVersionKey) continue;
    ++model.bytes[static_cast<size_t>(ProgramInternals::segment(model.program, named.segment()).bytes.data() -
                                      model.bytes.data())];
  }
  EXPECT_THAT(Module::from_buffer(model.bytes).error().message(),
              HasSubstr("it has format version " + std::to_string(kFormatVersion + 1) +
                        ", but this one reads up to"));
}

// Of this many results, some are nearly ties, and the integer operator rounds those the other way.
TEST(VerifyLayers, LetsADequantizedResultBeOneStepOff) {
  Net net;
  const VarId ones = net.input({1, 8, 96, 96});
  const VarId varied = net.apply("aten::mul.out", {tensor(ones), tensor(net.weights({1, 8, 96, 96}, -1, 1))});
  const VarId sums =
      net.convolution(net.round_trip(varied, 1.0 / 128), net.dequantized_weights({8, 8, 1, 1}));
  net.output(net.round_trip(sums, 1.0 / 64));
  const TemporaryFolder folder;
  const std::string model = folder.write("int8.pte", net.file());
  std::ostringstream out;
  EXPECT_EQ(cli::run_command_line({"verify", model, "--layers"}, {out, out, false}), 0) << out.str();
}

}  // namespace
}  // namespace wick::test
