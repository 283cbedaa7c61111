// Limits, and cancelling a run.
#include <gmock/gmock.h>
#include <sys/resource.h>

#include <thread>

#include <wick/custom_op.h>

#include "test/cli/invoke.h"
#include "test/support/fixtures.h"
#include "test/support/program_builder.h"

#ifndef __has_feature
#define __has_feature(feature) 0  // NOLINT: Clang's name.
#endif

namespace wick::test {
namespace {

using testing::HasSubstr;
using P = ProgramBuilder;

Error load_and_run(const Buffer& file, const Limits& limits, bool optimize) {
  ModuleOptions options;
  options.threads = 1;
  options.limits = limits;
  options.optimize = optimize;
  Result<Module> module = Module::from_buffer(file, options);
  return module ? module->forward().error() : module.error();
}

// Its output is in place of its input, so the call needs scratch.
P flip_program() {
  P p;
  const int x = p.planned({2, 3});
  const int y = p.output(p.planned({2, 3}));
  p[y].offset = p[x].offset;
  p.call("aten::flip.out", {x, p.list(Kind::IntList, {p.literal(Kind::Int, 1)}), y, y});
  return p;
}

TEST(Limits, EachLetsItsValuePassAndNoMore) {
  const struct {
    uint64_t Limits::*member;
    const char* name;
    uint64_t needed;
  } cases[] = {
      {&Limits::methods, "methods", 2},
      {&Limits::values, "values", 4 + 1},
      {&Limits::instructions, "instructions", 1 + 1},
      {&Limits::operators, "operators", 1},
      {&Limits::delegates, "delegates", 1},
      // For each method: its names, its arenas' sizes, its tensors' sizes and dim orders, the list, its
      // calls' arguments and its outputs.
      {&Limits::list_items, "list_items", (7 + 10 + 3 + 2 + 8 + 1 + (4 + 1) + 1) + (5 + 3 + 2 + 1)},
      {&Limits::list_length, "list_length", 4},
      {&Limits::rank, "rank", 2},
      {&Limits::arena_bytes, "arena_bytes", 64},
  };
  P other;
  other.name = "other";
  other.delegate("Npu", {}, true, {other.literal(Kind::None)});
  P p = flip_program();
  p.inline_payloads = other.inline_payloads;
  p.other_methods = {other};
  const Buffer file = p.build();
  for (const auto& c : cases) {
    Limits limits;
    limits.*c.member = c.needed;
    EXPECT_EQ(load_and_run(file, limits, false).message(), "") << c.name;
    limits.*c.member = c.needed - 1;
    const Error error = load_and_run(file, limits, false);
    EXPECT_EQ(error.code(), Status::LimitExceeded) << c.name;
    EXPECT_THAT(error.message(),
                testing::ContainsRegex(" " + std::to_string(c.needed) + "[^0-9]*, but the limit is " +
                                       std::to_string(c.needed - 1) + ".\n.*Limits::" + c.name));
  }
}

TEST(Limits, CoverScratchAndTheOptimizer) {
  Limits limits;
  limits.scratch_bytes = 23;
  EXPECT_THAT(load_and_run(flip_program().build(), limits, false).message(),
              HasSubstr("bytes of scratch, but the limit is 23"));

  P p;
  const int folded = p.planned({2});
  p.call("aten::neg.out", {p.constant({1, 2}), folded, folded});
  const int y = p.output(p.planned({2}));
  p.call("aten::neg.out", {folded, y, y});
  limits.optimizer_bytes = 7;
  EXPECT_EQ(load_and_run(p.build(), limits, false).message(), "");
  EXPECT_THAT(load_and_run(p.build(), limits, true).message(),
              HasSubstr("8 bytes for rewritten weights, but the limit is 7"));
}

TEST(Limits, CoverScratchThatWouldWrapIn64Bits) {
  if (sizeof(size_t) < 8) GTEST_SKIP() << "The tensors need 43 GiB of addresses.";
  constexpr int32_t kChannels = 33'826'816;
  P p;
  const auto number = [&](double value) { return p.literal(Kind::Int, value); };
  const auto numbers = [&](const std::vector<double>& values) {
    Slots members;
    for (const double value : values) members.push_back(number(value));
    return p.list(Kind::IntList, members);
  };
  const int curve = p.literal(Kind::String);
  p[curve].text = "none";
  const int low = p.literal(Kind::Double, 0);
  const int high = p.literal(Kind::Double, 6);
  const int y = p.output(p.planned({1, 1, 8, 8'419'336}));
  const int none = p.literal(Kind::None);
  Slots args{p.planned({1, 1, 1, 2'146'930'439}), p.planned({kChannels / 16, 1, 16}), none, curve, low, high};
  args.insert(args.end(), {p.planned({kChannels / 16, 255, 16}), number(kChannels), none,
                           numbers({255, 1, 1, 255, 6, 1, 255, 1, 0, 0}), curve, low, high});
  args.insert(args.end(), {p.planned({1, kChannels, 16}), number(1), none, none, curve, low, high, y, y});
  p.call("wick::fused_separable.bias_out", args);
  EXPECT_THAT(load_and_run(p.build(), {}, false).message(), HasSubstr("bytes of scratch"));
}

// A sanitizer reserves terabytes of addresses. qemu-user ignores a cap on them by itself.
void cap_this_process() {
  constexpr rlimit kSeconds{20, 20};
  setrlimit(RLIMIT_CPU, &kSeconds);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) && !__has_feature(address_sanitizer) && \
    !__has_feature(thread_sanitizer)
  constexpr rlimit kAddresses{1 << 30, 1 << 30};
  setrlimit(RLIMIT_AS, &kAddresses);
#endif
}

TEST(LimitsDeathTest, TheDefaultsRefuseGreedyFilesUnderACapOnMemoryAndTime) {
  const struct {
    void (*build)(P&);
    const char* error;
  } cases[] = {
      {[](P& p) { p.other_methods.resize(10'000); }, "has 10001 methods, but the limit is 10000"},
      {[](P& p) { p.list(Kind::IntList, Slots(65'537, p.literal(Kind::Int))); },
       "65537 items, but the limit is 65536"},
      {[](P& p) {  // Half a megabyte that stands for 3.6 billion tensors.
         const int list = p.list(Kind::TensorList, Slots(60'000, p.planned({1})));
         p.call("aten::cat.out", Slots(60'000, list));
       },
       "limit is 10000000.*list_items"},
      {[](P& p) {
         p.arena_sizes = {0, INT64_MAX, INT64_MAX, 2};
       },
       "needs 18446744073709551615 bytes.*arena_bytes"},
      {[](P& p) {
         p.output(p.unplanned({1 << 20, 1 << 20}));
       },
       "needs 4398046511104 bytes.*arena_bytes"},
      {[](P& p) { p.jump_if_false(p.literal(Kind::Bool, 0), 0); },
       "repeated 10000001 instr.*run_instructions"},
  };
  for (const auto& c : cases) {
    P p;
    c.build(p);
    const Buffer file = p.build();
    const auto refuse = [&] {
      cap_this_process();
      const Error as_is = load_and_run(file, {}, false);
      const Error optimized = load_and_run(file, {}, true);
      (void)std::fputs(optimized.message().c_str(), stderr);
      std::_Exit(as_is.code() == Status::LimitExceeded && optimized.code() == as_is.code() ? 0 : 1);
    };
    EXPECT_EXIT(refuse(), testing::ExitedWithCode(0), c.error);
  }
}

TEST(Limits, EveryCommandTakesThem) {
  const TemporaryFolder folder;
  const std::string model = fixture_path("mlp_portable.pte");
  for (Words words : {Words{"run"}, {"bench"}, {"inspect"}, {"optimize", "-o", folder.path("out.pte")}}) {
    words.insert(words.end(), {"--limit", "values=1K", "--limit", "instructions=1", model});
    const Outcome outcome = invoke(words);
    EXPECT_EQ(outcome.status, 1) << words[0];
    EXPECT_THAT(outcome.err, HasSubstr("--limit instructions=N")) << words[0];
  }
  EXPECT_EQ(invoke({"run", model, "--limit", "delegates=0", "--limit", "instructions=1K"}).status, 0);
  for (const char* wrong : {"speed=3", "rank", "rank=", "rank=-1"})
    EXPECT_EQ(invoke({"run", model, "--limit", wrong}).status, 2) << wrong;
}

TEST(Cancel, StopsOnlyTheRunInProgressAndLeavesTheModuleUsable) {
  P p;  // It loops for as long as its input is false.
  p.jump_if_false(p.output(p.input(p.planned({1}, DType::Bool))), 0);
  const Buffer file = p.build();
  ModuleOptions options;
  options.limits.run_instructions = UINT64_MAX;
  Result<Module> module = Module::from_buffer(file, options);
  const auto run = [&](bool ends) { return module->forward({TensorView(&ends, {1})}).error().code(); };
  for (int round = 0; round < 3; ++round) {
    std::thread other([&] {
      while (!module->cancel()) std::this_thread::yield();
    });
    EXPECT_EQ(run(false), Status::Cancelled);
    other.join();
    EXPECT_FALSE(module->cancel());
    EXPECT_EQ(run(true), Status::Ok);
  }
}

Module* running = nullptr;
int cancels = 0;

Status prepare_nothing(CustomCall& /*call*/) { return Status::Ok; }
Status cancel_twice(CustomCall& /*call*/) {
  ++cancels;
  return running->cancel() && !running->cancel() ? Status::Ok : Status::Mismatch;
}
constexpr Op kCancel = custom_op<prepare_nothing, cancel_twice, Takes::Out>("test::cancel.out");

TEST(Cancel, TakesEffectAfterTheInstructionEvenIfItIsTheLast) {
  P p;
  const int x = p.output(p.planned({1}));
  for (const char* message : {"cancelled at its end", "cancelled before instruction 1"}) {
    p.call("test::cancel.out", {x, x});
    const Buffer file = p.build();
    ModuleOptions options;
    options.operators = {&kCancel};
    options.optimize = false;
    Result<Module> module = Module::from_buffer(file, options);
    running = &*module;
    cancels = 0;
    const Error error = module->forward().error();
    EXPECT_EQ(error.code(), Status::Cancelled);
    EXPECT_THAT(error.message(), HasSubstr(message));
    EXPECT_EQ(cancels, 1);
  }
}

}  // namespace
}  // namespace wick::test
