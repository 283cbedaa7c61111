#include <gmock/gmock.h>

#include <cstring>

#include <wick/backend.h>
#include <wick/custom_op.h>

#include "test/support/fixtures.h"
#include "test/support/program_builder.h"

namespace wick::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Floats = std::vector<float>;

std::string seen;  // What the steps below were passed.
int live_delegates = 0;

Status like_input(CustomCall& call) {
  if (call.tensor(0).data() != nullptr) return call.fail(Status::Mismatch, "prepare can see elements");
  return call.resize(call.size() - 1, call.tensor(0).shape());
}

// Goes wrong if the output overlaps the input.
Status reverse(CustomCall& call) {
  const Span<const float> in = call.tensor(0).elements<float>();
  std::reverse_copy(in.begin(), in.end(), call.output<float>(1).begin());
  return Status::Ok;
}

Status nothing(CustomCall& /*call*/) { return Status::Ok; }

Status keep_positive(CustomCall& call) {
  const Span<const float> in = call.tensor(0).elements<float>();
  const auto is_positive = [](float x) { return x > 0; };
  const Status status = call.resize(1, {std::count_if(in.begin(), in.end(), is_positive)});
  if (status == Status::Ok) std::copy_if(in.begin(), in.end(), call.output<float>(1).begin(), is_positive);
  return status;
}

Status describe(CustomCall& call) {
  if (call.output_data(3) != nullptr || call.resize(3, {1}) == Status::Ok) return Status::Mismatch;
  return call.fail(Status::InvalidArgument, "{} {} {} {} {} {}/{} {} {} {}\nFix it. {}",
                   {call[0], call[1].as_double(), call[2], call[3], call[4], call.list_item(5, 1),
                    call.list_size(5), call.list_item(5, 2), call[6], call[99]});
}

constexpr Op kReverse = custom_op<like_input, reverse, Takes::Tensor, Takes::Out>("test::reverse.out");
constexpr Op kNeg = custom_op<like_input, reverse, Takes::Tensor, Takes::Out>("aten::neg.out");
constexpr Op kPositive = custom_op<nothing, keep_positive, Takes::Tensor, Takes::Out>("test::positive.out");
constexpr Op kDescribe =
    custom_op<nothing, describe, Takes::Int, Takes::Float, Takes::Bool, Takes::Tensor, optional(Takes::Int),
              Takes::Ints, Takes::String, Takes::Out>("test::describe.out");

// Multiplies by the float in its payload, by way of the scratch.
struct Scale final : CustomDelegate {
  size_t input_count() const override { return 1; }
  Status prepare(CustomCall& call) override {
    count = call.tensor(0).numel();
    call.reserve_scratch(count * sizeof(float));
    return call.resize(1, call.tensor(0).shape());
  }
  Status run(CustomCall& call) override {
    auto* scaled = reinterpret_cast<float*>(call.scratch().data());
    for (size_t i = 0; i < count; ++i) scaled[i] = call.tensor(0).elements<float>()[i] * factor;
    std::memcpy(call.output_data(1), scaled, call.scratch().size());
    return Status::Ok;
  }
  void release() override { --live_delegates; }

  float factor = 0;
  size_t count = 0;
};

Status load_scale(DelegateLoader& loader, CustomDelegate*& loaded) {
  Bytes factor = loader.payload();
  if (factor.empty() && loader.find_data("factor", factor) != Status::Ok) return Status::NotFound;
  if (factor.size() != sizeof(float))
    return loader.fail(Status::InvalidProgram, "the payload has {} bytes", {factor.size()});
  void* memory = nullptr;
  if (loader.allocate(sizeof(Scale), memory) != Status::Ok) return Status::OutOfMemory;
  auto* scale = new (memory) Scale;
  std::memcpy(&scale->factor, factor.data(), sizeof(float));
  loaded = scale;
  ++live_delegates;
  return Status::Ok;
}

Status load_acme(DelegateLoader& loader, CustomDelegate*& /*loaded*/) {
  const auto text = [](Bytes bytes) { return std::string(bytes.begin(), bytes.end()); };
  seen = text(loader.payload()) + text(loader.compile_spec("absent"));
  return Status::Ok;
}

constexpr Backend kScale = custom_backend<load_scale>("Scale");
constexpr Backend kAcme = custom_backend<load_acme>("AcmeNpuBackend");

class Custom : public testing::TestWithParam<bool> {
 protected:
  Custom() {
    options.optimize = GetParam();
    options.operators = {&kReverse, &kPositive, &kDescribe};
    options.backends = {&kScale, &kAcme};
  }

  // The last output, or nothing and an `error`.
  Floats run(const Floats& input) {
    const Buffer file = program.build();
    Result<Module> module = Module::from_buffer(file, options);
    const Result<Module::Outputs> outputs =
        module ? module->forward({TensorView(input.data(), {static_cast<int64_t>(input.size())})})
               : module.error();
    error = outputs.error().message();
    if (!outputs) return {};
    const Span<const float> elements = (outputs->end() - 1)->tensor().elements<float>();
    return {elements.begin(), elements.end()};
  }

  ModuleOptions options;
  ProgramBuilder program;
  std::string error;
};
INSTANTIATE_TEST_SUITE_P(Optimized, Custom, testing::Bool());

TEST_P(Custom, AnOperatorFollowsShapesAndNeverSeesAnOverlap) {
  const int x = program.input(program.dynamic({8}));
  const int reversed = program.dynamic({8});
  program[reversed].offset = program[x].offset;
  const int y = program.output(program.dynamic({8}));
  program.call("test::reverse.out", {x, reversed, reversed});
  program.call("test::positive.out", {reversed, y, y});
  EXPECT_THAT(run({1, -2, 3, 4}), ElementsAre(4, 3, 1)) << error;
}

TEST_P(Custom, TheRestOfAMethodIsStillOptimized) {
  const int x = program.input(program.planned({2}));
  const int y = program.output(program.planned({2}));
  const int unread = program.planned({2});
  program.call("test::reverse.out", {x, y, y});
  program.call("aten::abs.out", {x, unread, unread});
  struct Counter final : Tracer {
    uint64_t now() override { return 0; }
    void record(const TraceEvent& event) override { kernels += event.type == TraceEvent::Type::Kernel; }
    int kernels = 0;
  } counter;
  options.tracer = &counter;
  EXPECT_THAT(run({1, 2}), ElementsAre(2, 1)) << error;
  EXPECT_EQ(counter.kernels, GetParam() ? 1 : 2);
}

TEST_P(Custom, AnOperatorReplacesWicksEvenOnConstants) {
  program.input(program.planned({1}));
  const int negated = program.planned({2});
  const int y = program.output(program.planned({2}));
  program.call("aten::neg.out", {program.constant({1, -2}), negated, negated});
  program.call("aten::abs.out", {negated, y, y});
  options.operators = {&kNeg};
  EXPECT_THAT(run({0}), ElementsAre(2, 1)) << error;
  options.operators = {&kNeg, nullptr};
  run({0});
  EXPECT_THAT(error, HasSubstr("operators[1] is null"));
}

TEST_P(Custom, ArgumentsAreCheckedAndReadAsDeclared) {
  const int x = program.input(program.planned({2}));
  const int y = program.output(program.planned({2}));
  const int three = program.literal(Kind::Int, 3);
  const int text = program.literal(Kind::String);
  program[text].text = "a\x1b";
  const int list = program.list(Kind::IntList, {three, program.literal(Kind::Int, -7)});
  program.call("test::describe.out", {program.literal(Kind::Bool, 1), three, three, x,
                                      program.literal(Kind::None), list, text, y, y});
  run({1, 2});
  EXPECT_THAT(error,
              HasSubstr("(test::describe.out): 1 3 true float32 [2] None -7/2 None a\\x1b None\nFix it. {}"));
  program.instructions[0].args[1] = x;
  run({1, 2});
  EXPECT_THAT(error, HasSubstr("argument 1 is Tensor, expected Double"));
}

TEST_P(Custom, ADelegateServesSeveralCallsAndIsReleased) {
  const int x = program.input(program.planned({3}));
  const int longer = program.planned({3});
  const int shorter = program.output(program.planned({1}));
  const int y = program.output(program.planned({3}));
  program.named_segments = {{"factor", program.add_segment(bytes_of({10}))}};
  program.delegate("Scale", bytes_of({2}), false, {x, longer});
  program.instructions.push_back({ProgramBuilder::Step::Delegate, 0, {program.constant({5}), shorter}});
  program.delegate("Scale", {}, true, {longer, y});
  EXPECT_THAT(run({1, 2, 3}), ElementsAre(20, 40, 60)) << error;

  program.instructions[1].args[1] = program.constant({0});
  run({1, 2, 3});
  EXPECT_THAT(error, HasSubstr("argument 1, is not a tensor that can be written"));
  program.delegate("Scale", {1, 2}, true, {x, y});
  run({1, 2, 3});
  EXPECT_THAT(error, HasSubstr("delegate 2 of 'forward' (Scale): the payload has 2 bytes"));
  EXPECT_EQ(live_delegates, 0);
}

TEST_P(Custom, ABackendGetsWhatTheExporterWrote) {
  Result<Module> module = Module::load(fixture_path("missing_backend.pte"), options);
  ASSERT_TRUE(module);
  EXPECT_THAT(module->load_method("forward").error().message(), HasSubstr("gave no delegate"));
  EXPECT_EQ(seen, "for an accelerator that does not exist");
}

}  // namespace
}  // namespace wick::test
