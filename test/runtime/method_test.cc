// Running: the instructions, the caller's memory, resizing, and the staging of arguments.
#include <gmock/gmock.h>

#include <cmath>

#include "test/runtime/device.h"

namespace wick::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr uint8_t kColumnMajor[] = {1, 0};

// out = a + b, where `tensor` adds each of the three.
template <class MakeTensor>
ProgramBuilder sum_program(MakeTensor tensor) {
  ProgramBuilder p;
  p.call("test::add.out", {p.input(tensor(p)), p.input(tensor(p)), p.output(tensor(p)), 2});
  return p;
}
ProgramBuilder static_sum() {
  return sum_program([](ProgramBuilder& p) { return p.planned({2}); });
}
ProgramBuilder dynamic_sum() {
  return sum_program([](ProgramBuilder& p) { return p.dynamic({4}); });
}
ProgramBuilder unplanned_sum() {
  return sum_program([](ProgramBuilder& p) { return p.unplanned({2}); });
}

TEST(Instructions, JumpsAndMovesChooseABranch) {
  ProgramBuilder p;
  const int result = p.output(p.unplanned({1}));
  p.jump_if_false(p.input(p.planned({2}, DType::Bool)), 3);
  p.move(p.constant({1}), result);
  p.jump_if_false(p.literal(Kind::Bool, 0), 4);
  p.move(p.constant({2, 3}), result);
  Device device;
  ASSERT_EQ(device.load(p), "");
  for (const int bits : {3, 1, 2, 3, 0}) {
    const bool condition[] = {(bits & 1) != 0, (bits & 2) != 0};
    EXPECT_EQ(device.run({TensorView(condition, {2})}), bits == 3 ? Floats({1}) : Floats({2, 3}));
  }
}

TEST(Instructions, AConditionMustBeBool) {
  for (const bool is_tensor : {false, true}) {
    ProgramBuilder p;
    p.jump_if_false(is_tensor ? p.constant({1}) : p.literal(Kind::Int, 1), 1);
    Device device;
    ASSERT_EQ(device.load(p), "");
    EXPECT_THAT(device.execute(),
                HasSubstr(is_tensor ? "condition is a float32 tensor" : "condition is Int"));
  }
}

// As the exporter writes map(): x += step three times, with a counter that only the loop's end resets.
ProgramBuilder loop_program() {
  ProgramBuilder p;
  const int x = p.output(p.input(p.planned({1})));
  const int step = p.input(p.planned({1}));
  const int counter = p.literal(Kind::Int, 0);
  const int count = p.literal(Kind::Int, 3);
  const int done = p.literal(Kind::Int, 0);
  p.call("test::add.out", {x, step, x, x});
  p.call("executorch_prim::add.Scalar", {counter, p.literal(Kind::Int, 1), counter});
  p.call("executorch_prim::eq.Scalar", {counter, count, done});
  p.jump_if_false(done, 0);
  p.call("executorch_prim::sub.Scalar", {counter, count, counter});
  return p;
}

TEST(Instructions, ALoopStartsAfreshAfterItFailsHalfway) {
  Device device;
  ASSERT_EQ(device.load(loop_program()), "");
  EXPECT_EQ(device.run({view_of({1}), view_of({2})}), Floats({7}));
  EXPECT_THROW(device.run({view_of({1}), view_of({-1})}), std::runtime_error);
  EXPECT_STREQ(device.message, "instruction 0 of 'forward' (test::add.out): element 0 is negative");
  EXPECT_EQ(device.method.output(0).kind(), Kind::None);
  EXPECT_EQ(device.run({view_of({1}), view_of({2})}), Floats({7}));
  EXPECT_EQ(device.run({view_of({0}), view_of({1})}), Floats({3}));
}

TEST(Inputs, AFixedDoubleTakesOnlyNumbersCloseToIt) {
  const struct {
    double fixed;
    ValueView given;
    bool passes;
  } cases[] = {
      {0.1, 0.1F, true},
      {-3, -3.00002, true},
      {-3, -3.00004, false},
      {3, -3.0, false},
      {1, 0.999999, true},
      {1e300, 1.00002e300, false},
      {0, -0.0, true},
      {0, 1e-320, false},
      {0, 0, true},
      {-7, -7, true},
      {7, 8, false},
      {-0x1p63, INT64_MIN, true},
      {NAN, -NAN, true},
      {NAN, INFINITY, false},
      {INFINITY, INFINITY, true},
      {INFINITY, -INFINITY, false},
      {1.797693e308, INFINITY, false},
  };
  for (const auto& c : cases) {
    ProgramBuilder p;
    p.input(p.literal(Kind::Double, c.fixed));
    Device device;
    ASSERT_EQ(device.load(p), "");
    EXPECT_EQ(device.set_input(0, c.given).empty(), c.passes) << "row " << &c - cases;
  }
}

TEST(Instructions, AnEndlessLoopMeetsTheLimit) {
  ProgramBuilder p;
  p.jump_if_false(p.literal(Kind::Bool, 0), 0);
  Device device;
  device.config.limits.run_instructions = 100;
  ASSERT_EQ(device.load(p), "");
  EXPECT_THAT(device.execute(), HasSubstr("repeated 101 instructions, but the limit is 100"));
  EXPECT_EQ(device.status, Status::LimitExceeded);
}

TEST(Instructions, AFreedViewIsMadeAgainInEachRunButCannotBeRead) {
  ProgramBuilder p;
  const int x = p.input(p.planned({2}));
  const int view = p.unplanned({2});
  const int y = p.output(p.planned({2}));
  p.call("executorch_prim::et_view.default", {x, p.list(Kind::IntList, {p.literal(Kind::Int, 2)}), view});
  p.call("test::reverse.out", {view, y, y});
  p.free(view);
  Device device;
  ASSERT_EQ(device.load(p), "");
  for (const float first : {1.0F, 3.0F, 5.0F})
    EXPECT_EQ(device.run({view_of({first, 2})}), Floats({2, first}));

  p.call("test::reverse.out", {view, y, y});
  ASSERT_EQ(device.load(p), "");
  EXPECT_THROW(device.run({view_of({1, 2})}), std::runtime_error);
  EXPECT_THAT(
      device.message,
      HasSubstr(
          "instruction 3 of 'forward' (test::reverse.out): argument 0 has shape [2], but only 0 bytes"));
}

TEST(Instructions, AKindThatAMoveChangedIsCheckedAgain) {
  ProgramBuilder p;
  const int x = p.planned({1});
  const int y = p.planned({1});
  p.move(p.literal(Kind::Double, 1), x);
  p.call("test::reverse.out", {x, y, y});
  Device device;
  ASSERT_EQ(device.load(p), "");
  EXPECT_THAT(device.execute(), HasSubstr("argument 0 is Double, expected Tensor"));
}

TEST(Instructions, AStringCannotPassForAnAssignedTensor) {
  ProgramBuilder p;
  const int text = p.literal(Kind::String);
  const int y = p.planned({1});
  p.free(text);
  p.call("test::reverse.out", {text, y, y});
  EXPECT_THAT(Device().load(p), HasSubstr("String"));
}

TEST(Instructions, AnInputThatWasExportedAsNoneIsPointedOut) {
  ProgramBuilder p;
  const int y = p.planned({1});
  p.inputs = {p.literal(Kind::None, 0)};
  p.call("test::reverse.out", {p.inputs[0], y, y});
  EXPECT_THAT(Device().load(p), HasSubstr("If input 0 is a dynamic int"));
}

TEST(Instructions, AnInPlaceCallSharesItsResultWithItsReturnSlot) {
  ProgramBuilder p;
  p.call("test::rotate_", {p.state({1, 2, 3}), p.output(p.unplanned({3}))});
  Device device;
  ASSERT_EQ(device.load(p), "");
  EXPECT_EQ(device.run(), Floats({2, 3, 1}));
  EXPECT_EQ(device.run(), Floats({3, 1, 2}));
}

TEST(Resizing, GoesBothWaysAndPreparesOnlyOnAChange) {
  ProgramBuilder p = dynamic_sum();
  p.outputs = {p.dynamic({4})};
  p.delegate("Scale", bytes_of({10}), true, {2, p.outputs[0]});
  Device device;
  ASSERT_EQ(device.load(p), "");
  for (const size_t size : {2, 4, 1, 0, 3}) {
    const Floats ones(size, 1);
    const int before = Device::prepare_count;
    for (int i = 0; i < 3; ++i) EXPECT_EQ(device.run({view_of(ones), view_of(ones)}), Floats(size, 20));
    EXPECT_EQ(Device::prepare_count, before + 1);
  }
}

TEST(Resizing, AStaticCallIsPreparedOnceAtLoad) {
  Device device;
  ASSERT_EQ(device.load(static_sum()), "");
  const int before = Device::prepare_count;
  EXPECT_EQ(device.run({view_of({1, 2}), view_of({3, 4})}), Floats({4, 6}));
  EXPECT_EQ(Device::prepare_count, before);
}

TEST(Resizing, InputsAreBoundByDimensionAndResultsByCount) {
  ProgramBuilder p;
  p.call("test::reverse.out", {p.input(p.dynamic({2, 4})), p.output(p.dynamic({6, 1})), 1});
  Device device;
  ASSERT_EQ(device.load(p), "");
  const Floats x = {1, 2, 3, 4, 5, 6, 7, 8};
  EXPECT_THAT(device.set_input(0, TensorView(x.data(), {3, 1})),
              HasSubstr("size 3 in dimension 0, but the model was exported for at most 2"));
  EXPECT_THROW(device.run({TensorView(x.data(), {2, 4})}), std::runtime_error);
  EXPECT_THAT(device.message, HasSubstr("shape [2, 4], but the model was exported for at most [6, 1]"));
  EXPECT_EQ(device.run({TensorView(x.data(), {2, 3})}), Floats({6, 5, 4, 3, 2, 1}));
}

TEST(Resizing, AShapeThatALayerRefusesIsTracedToTheInputs) {
  Device device;
  ASSERT_EQ(device.load(dynamic_sum()), "");
  EXPECT_THROW(device.run({view_of({1, 2, 3, 4}), view_of({1, 2})}), std::runtime_error);
  EXPECT_THAT(device.message, HasSubstr("[4] is not [2].\nInput 1 has shape [2], and its bound is [4]. "));
  EXPECT_THAT(device.message, Not(HasSubstr("Input 0")));
  // Shapes are not to blame for a bad element.
  EXPECT_THROW(device.run({view_of({-1}), view_of({1})}), std::runtime_error);
  EXPECT_THAT(device.message, Not(HasSubstr("bound")));
  EXPECT_EQ(device.run({view_of({1}), view_of({1})}), Floats({2}));
}

TEST(Inputs, MustBeSetBeforeEachRun) {
  Device device;
  EXPECT_EQ(device.execute(), "the method is not loaded");
  ASSERT_EQ(device.load(static_sum()), "");
  const Floats x = {1, 2};
  EXPECT_EQ(device.set_input(2, view_of(x)), "'forward' has no input 2: it has 2");
  EXPECT_EQ(device.set_input(0, view_of(x)), "");
  EXPECT_THAT(device.execute(), HasSubstr("input 1 of 'forward' is not set"));
  EXPECT_EQ(device.run({view_of(x), view_of(x)}), Floats({2, 4}));
  EXPECT_EQ(device.method.output(1).kind(), Kind::None);
  EXPECT_THAT(device.execute(), HasSubstr("input 0 of 'forward' is not set"));
}

TEST(Memory, UnplannedTensorsUseTheCallersMemory) {
  Device device;
  ASSERT_EQ(device.load(unplanned_sum()), "");
  Floats x = {1, 2};
  EXPECT_THROW(device.run({view_of(x), view_of(x)}), std::runtime_error);
  EXPECT_THAT(device.message, HasSubstr("set_output_buffer()"));

  Buffer out(8);
  ASSERT_EQ(device.method.set_output_buffer(0, {out.data(), 4}, device.diag), Status::Ok);
  EXPECT_THROW(device.run({view_of(x), view_of(x)}), std::runtime_error);
  EXPECT_THAT(device.message, HasSubstr("has shape [2], but only 4 bytes"));

  // Input 0 is read in place, and input 1 is copied.
  Buffer copy(8);
  ASSERT_EQ(device.method.set_output_buffer(0, out, device.diag), Status::Ok);
  ASSERT_EQ(device.method.set_input_buffer(1, copy, device.diag), Status::Ok);
  ASSERT_EQ(device.set_input(0, view_of(x)), "");
  ASSERT_EQ(device.set_input(1, view_of(x)), "");
  x[0] = 100;
  ASSERT_EQ(device.execute(), "");
  EXPECT_EQ(out, bytes_of({101, 4}));

  ASSERT_EQ(device.method.set_input_buffer(1, {copy.data(), 4}, device.diag), Status::Ok);
  EXPECT_THAT(device.set_input(1, view_of(x)), HasSubstr("has 8 bytes, but its buffer has 4"));
  EXPECT_THAT(device.set_input(0, TensorView(DType::Float32, &device.arena[1], {2})),
              HasSubstr("not aligned"));
  ASSERT_EQ(device.load(static_sum()), "");
  EXPECT_THAT(device.outcome(device.method.set_output_buffer(0, out, device.diag)),
              HasSubstr("takes no buffer"));
}

TEST(Memory, AnInputThatIsReadInPlaceIsNeverWrittenOrMisread) {
  ProgramBuilder p;
  p.call("test::rotate_", {p.output(p.input(p.unplanned({2, 2}))), 0});
  Device device;
  ASSERT_EQ(device.load(p), "");
  const Floats x = {1, 2, 3, 4};
  EXPECT_THAT(device.set_input(0, TensorView(x.data(), {2, 2}, kColumnMajor)),
              HasSubstr("dim order is not the model's"));
  EXPECT_THROW(device.run({TensorView(x.data(), {2, 2})}), std::runtime_error);
  EXPECT_THAT(device.message, HasSubstr("set_input_buffer()"));
  Buffer copy(16);
  ASSERT_EQ(device.method.set_input_buffer(0, copy, device.diag), Status::Ok);
  EXPECT_EQ(device.run({TensorView(x.data(), {2, 2}, kColumnMajor)}), Floats({3, 2, 4, 1}));
  EXPECT_EQ(x, Floats({1, 2, 3, 4}));
}

TEST(Memory, TooLittleOfAnyKindIsReportedWithTheSize) {
  ProgramBuilder p;
  p.call("test::reverse.out", {p.input(p.planned({2, 8})), p.output(p.planned({2, 8})), 1});
  p[1].dim_order = {1, 0};
  p.delegate("Scale", bytes_of({1}), true, {0, 0});
  Device device;
  device.arena.resize(127);
  EXPECT_EQ(device.load(p), "arena 0 has 127 bytes, but needs 128");
  EXPECT_EQ(device.status, Status::OutOfMemory);
  device.arena.resize(128);
  device.scratch.resize(64);
  EXPECT_THAT(device.load(p), testing::ContainsRegex("it needs [0-9]+ bytes of scratch, but has 64"));
  device.scratch.resize(128);

  for (device.tables.clear(); !device.load(p).empty(); device.tables = Buffer(device.tables.size() + 4)) {
    ASSERT_THAT(device.message, HasSubstr("there is no room for a table of"));
    ASSERT_EQ(Device::open_sessions, 0);
    ASSERT_LT(device.tables.size(), 2048);
  }
  const Floats ones(16, 1);
  EXPECT_EQ(device.run({TensorView(ones.data(), {2, 8})}), ones);
}

// The elements 0, 1, 2... of a [2, 3, 4] tensor, or the same backwards, as they lie in `order`.
Floats counting(const std::vector<uint8_t>& order, bool backwards) {
  constexpr int kSizes[] = {2, 3, 4};
  constexpr int kSteps[] = {12, 4, 1};
  Floats numbers;
  for (int i = 0; i < kSizes[order[0]]; ++i) {
    for (int j = 0; j < kSizes[order[1]]; ++j) {
      for (int k = 0; k < kSizes[order[2]]; ++k) {
        const int position = i * kSteps[order[0]] + j * kSteps[order[1]] + k * kSteps[order[2]];
        numbers.push_back(static_cast<float>(backwards ? 23 - position : position));
      }
    }
  }
  return numbers;
}

TEST(Staging, AKernelForCOrderIsRightInEveryDimOrder) {
  const std::vector<uint8_t> orders[] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
  for (const auto& in : orders) {
    for (const auto& out : orders) {
      ProgramBuilder p;
      p.call("test::reverse.out", {p.input(p.planned({2, 3, 4})), p.output(p.planned({2, 3, 4})), 1});
      p[0].dim_order = in;
      p[1].dim_order = out;
      Device device;
      ASSERT_EQ(device.load(p), "");
      for (const auto& given : orders) {
        EXPECT_EQ(device.run({TensorView(counting(given, false).data(), {2, 3, 4}, given)}),
                  counting(out, true));
      }
    }
  }
}

TEST(Staging, AnOutputMayOverlapAnInputAnywhere) {
  for (const bool pointwise : {false, true}) {
    for (uint64_t offset = 0; offset <= 32; offset += 4) {
      ProgramBuilder p;
      const int x = p.input(p.planned({4}));
      const int y = p.output(p.planned({4}));
      p[x].offset = 16;
      p[y].offset = offset;
      p.arena_sizes[1] = 48;
      pointwise ? p.call("test::add.out", {x, x, y, y}) : p.call("test::reverse.out", {x, y, y});
      Device device;
      // No copy is needed for tensors that lie apart, or for a pointwise result in its input's place.
      if (offset == 0 || offset == 32 || (pointwise && offset == 16)) device.scratch.clear();
      ASSERT_EQ(device.load(p), "");
      EXPECT_EQ(device.run({view_of({1, 2, 3, 4})}), pointwise ? Floats({2, 4, 6, 8}) : Floats({4, 3, 2, 1}))
          << offset;
    }
  }
}

TEST(Staging, KeepsTheContentsOfAnUpdatedTensor) {
  ProgramBuilder p;
  p.call("test::rotate_", {p.output(p.input(p.planned({2, 3}))), 0});
  p[0].dim_order = {1, 0};
  Device device;
  ASSERT_EQ(device.load(p), "");
  const Floats x = {1, 2, 3, 4, 5, 6};
  EXPECT_EQ(device.run({TensorView(x.data(), {2, 3})}), Floats({2, 5, 3, 6, 4, 1}));
}

TEST(Staging, FollowsAShapeThatTheDataDecides) {
  ProgramBuilder p;
  p.call("test::positive.out", {p.input(p.planned({6})), p.output(p.dynamic({2, 3})), 1});
  p[1].dim_order = {1, 0};
  Device device;
  ASSERT_EQ(device.load(p), "");
  EXPECT_EQ(device.run({view_of({0, 0, 1, 0, 2, 0})}), Floats({1, 2}));
  EXPECT_EQ(device.run({view_of({1, 2, 3, 4, 5, 6})}), Floats({1, 4, 2, 5, 3, 6}));
  EXPECT_EQ(device.run({view_of({1, 0, 2, 3, 0, 4})}), Floats({1, 3, 2, 4}));
}

TEST(Method, RefusesAnInPlaceCallThatReturnsIntoAnotherArgument) {
  ProgramBuilder p;
  const int self = p.input(p.planned({2}));
  const int without_storage = p.unplanned({2});
  p.call("aten::div_.Tensor", {self, without_storage, without_storage});
  Device device;
  EXPECT_THAT(device.load(p), testing::HasSubstr("its return slot is a Tensor that cannot take its result"));
  p.instructions[0].args = {self, self, self};
  EXPECT_EQ(device.load(p), "");
}

}  // namespace
}  // namespace wick::test
