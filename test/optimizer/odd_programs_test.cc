// Programs that load, though no exporter would write them.
#include "test/optimizer/harness.h"
#include "test/optimizer/net.h"
#include "test/support/program_builder.h"

namespace wick::test {
namespace {

// Its input, slot 0, and its output, slot 1, are float32[4].
ProgramBuilder from_four_to_four() {
  ProgramBuilder program;
  program.input(program.planned({4}));
  program.output(program.planned({4}));
  return program;
}

int ints(ProgramBuilder& p, const std::vector<int>& numbers) {
  Slots members;
  members.reserve(numbers.size());
  for (const int number : numbers) members.push_back(p.literal(Kind::Int, number));
  return p.list(Kind::IntList, members);
}

int weights(ProgramBuilder& p, const Sizes& sizes, DType dtype = DType::Float32) {
  const auto count = static_cast<size_t>(Shape(Span<const int32_t>(sizes)).numel());
  const uint32_t data_index = p[p.constant(std::vector(count, 0.5F))].data_index;
  const int slot = p.unplanned(sizes, dtype);
  p[slot].data_index = data_index;
  return slot;
}

// Each axis of the filter has size 1.
int convolve(ProgramBuilder& p, int x, int filter, int bias, int y) {
  const size_t axes = p[x].sizes.size() - 2;
  const int ones = ints(p, std::vector(axes, 1));
  const int zeros = ints(p, std::vector(axes, 0));
  p.call("aten::convolution.out",
         {x, filter, bias, ones, zeros, ones, p.literal(Kind::Bool), zeros, p.literal(Kind::Int, 1), y, y});
  return y;
}

TEST(OddPrograms, AreLeftAsTheyAreIfTheirDeclarationsMislead) {
  const struct {
    void (*write)(ProgramBuilder&);
    const char* reason;
  } cases[] = {
      {[](ProgramBuilder& p) {
         const int moved = p.planned({2, 3});
         p.move(0, moved);
         p.call("aten::neg.out", {moved, 1, 1});
       },
       "it puts a float32[4] in the slot of a float32[2, 3]"},
      {[](ProgramBuilder& p) {
         const int square = p.planned({2, 2});
         const int transposed = p.planned({2, 2});
         p[transposed].dim_order = {1, 0};
         p.call("aten::view_copy.out", {0, ints(p, {2, 2}), square, square});
         p.move(square, transposed);
         p.call("aten::view_copy.out", {transposed, ints(p, {4}), 1, 1});
       },
       "it puts a float32[2, 2] in the slot of a float32[2, 2], which differs"},
      {[](ProgramBuilder& p) {
         const int varying = p.dynamic({4});
         p.call("aten::neg.out", {0, varying, varying});
         p.move(varying, 1);
       },
       "it puts a float32[<= 4] in the slot of a float32[4]"},
      {[](ProgramBuilder& p) {
         const int empty = p.planned({0});
         const int negated = p.planned({0});
         p.call("aten::neg.out", {empty, negated, negated});
         p.call("aten::copy_", {empty, negated, p.literal(Kind::Bool), empty});
         p.call("aten::neg.out", {0, 1, 1});
       },
       "it reads a float32[0] that nothing has written"},
      {[](ProgramBuilder& p) {
         const int returned = p.literal(Kind::Int);
         p.call("aten::copy_", {0, p.constant({1, 2, 3, 4}), p.literal(Kind::Bool), returned});
         p.call("aten::neg.out", {returned, 1, 1});
       },
       "its return slot is not declared as the tensor that it updates"},
      {[](ProgramBuilder& p) {
         const int too_small = p.dynamic({2});
         p.jump_if_false(p.literal(Kind::Bool), 2);
         p.call("aten::neg.out", {0, too_small, too_small});
         p.call("aten::neg.out", {0, 1, 1});
       },
       "the result has shape [4]"},
      {[](ProgramBuilder& p) {
         p.jump_if_false(p.literal(Kind::Bool, 1), 2);
         p.call("aten::neg.out", {0, 1, 1});
       },
       "whose write a jump can skip"},
      {[](ProgramBuilder& p) {
         for (int i = 0; i < 65; ++i) p.move(0, 1);
       },
       "more than 64 moves into one slot"},
      {[](ProgramBuilder& p) {
         const int no_minimum = p.literal(Kind::None);
         p.move(p.literal(Kind::None), no_minimum);
         p.call("aten::clamp.Tensor_out", {0, no_minimum, p.constant({0}), 1, 1});
       },
       "argument 1 is assigned by an instruction"},
  };
  for (const auto& c : cases) {
    ProgramBuilder program = from_four_to_four();
    c.write(program);
    const Optimized optimized(program.build());
    ASSERT_EQ(optimized.status, Status::Ok) << optimized.message;
    EXPECT_NE(optimized.message.find(c.reason), std::string::npos) << optimized.message;
    EXPECT_TRUE(runs_alike(program.build(), optimized.file(), {{{4}}})) << c.reason;
  }
}

TEST(OddPrograms, AreLeftAsTheyAreIfAnInputListsOtherValues) {
  ProgramBuilder program = from_four_to_four();
  program.call("aten::neg.out", {0, 1, 1});
  program.input(program.list(Kind::TensorList, {1}));
  EXPECT_EQ(Optimized(program.build()).message, "an input is a list");
}

TEST(OddPrograms, MayDeclareAStaticResultAsDynamic) {
  Net net;
  const VarId sequence = net.convolution(net.input({1, 2, 5}), net.weights({3, 2, 1}));
  net.output(net.call("aten::tanh.out", {tensor(sequence), net.result({1, 3, 5}, DType::Float32, true)}));
  const Optimized optimized(net.file());
  ASSERT_EQ(optimized.message, "");
  EXPECT_TRUE(runs_alike(net.file(), optimized.file(), {{{1, 2, 5}}}));
}

TEST(OddPrograms, MayDeclareAConstantAsDynamic) {
  ProgramBuilder p;
  const int bias = weights(p, {3});
  p[bias].dynamism = 1;
  p.output(convolve(p, p.input(p.planned({1, 2, 5})), weights(p, {3, 2, 1}), bias, p.dynamic({1, 3, 5})));
  const Optimized optimized(p.build());
  ASSERT_EQ(optimized.message, "");
  EXPECT_TRUE(runs_alike(p.build(), optimized.file(), {{{1, 2, 5}}}));
}

// From int8, with a scale of 0.5. Nothing checks a call's shapes before it runs if `lowest` is computed.
int dequantize(ProgramBuilder& p, int x, int lowest, int y) {
  p.call("quantized_decomposed::dequantize_per_tensor.out",
         {x, p.literal(Kind::Double, 0.5), p.literal(Kind::Int), lowest, p.literal(Kind::Int, 127),
          p.literal(Kind::Int, static_cast<int>(DType::Int8)), p.literal(Kind::None), y, y});
  return y;
}

int computed_int(ProgramBuilder& p) {
  const int number = p.literal(Kind::Int);
  p.call("aten::sym_size.int", {p.input(p.dynamic({4})), p.literal(Kind::Int), number});
  return number;
}

int multiply(ProgramBuilder& p, int x, int other, int y) {
  p.call("aten::mul.out", {x, other, y, y});
  return y;
}

int linear(ProgramBuilder& p, int x, int matrix, int y) {
  p.call("aten::linear.out", {x, matrix, p.literal(Kind::None), y, y});
  return y;
}

// These cannot run, but the passes meet them first, and must not build on what they declare.
TEST(OddPrograms, KeepCallsWhoseShapesNothingHasChecked) {
  const struct {
    int (*write)(ProgramBuilder&);  // Returns the output.
    const char* op;
    const char* reason;
  } cases[] = {
      {[](ProgramBuilder& p) {
         return multiply(p, p.input(p.dynamic({2, 3})), weights(p, {3}), p.dynamic({6}));
       },
       "aten::mul.out", "its result has a lower rank than its input"},
      {[](ProgramBuilder& p) {
         return multiply(p, p.input(p.dynamic({3})), weights(p, {2, 3}), p.dynamic({6}));
       },
       "aten::mul.out", "a constant has a higher rank than the result"},
      {[](ProgramBuilder& p) {  // With a dimension for the height, the constant would pass the highest rank.
         const int y = convolve(p, p.input(p.dynamic({1, 2, 5})), weights(p, {3, 2, 1}),
                                p.literal(Kind::None), p.dynamic({1, 3, 5}));
         return multiply(p, y, weights(p, Sizes(kMaxRank, 1)), p.dynamic({1, 3, 5}));
       },
       "aten::mul.out", "a constant has a higher rank than the result"},
      {[](ProgramBuilder& p) {
         const int matrix = dequantize(p, weights(p, {4}, DType::Int8), computed_int(p), p.planned({8, 8}));
         return linear(p, p.input(p.planned({1, 8})), matrix, p.planned({1, 8}));
       },
       "aten::linear.out", "its weights are not constants"},
      {[](ProgramBuilder& p) {  // Two scales, for eight channels.
         const int matrix = p.planned({8, 8});
         p.call("quantized_decomposed::dequantize_per_channel.out",
                {weights(p, {8, 8}, DType::Int8), weights(p, {2}), p.literal(Kind::None),
                 p.literal(Kind::Int), computed_int(p), p.literal(Kind::Int, 127),
                 p.literal(Kind::Int, static_cast<int>(DType::Int8)), p.literal(Kind::None), matrix, matrix});
         return linear(p, p.input(p.planned({1, 8})), matrix, p.planned({1, 8}));
       },
       "aten::linear.out", "its weights are not constants"},
      {[](ProgramBuilder& p) {  // Its one scale would be repeated for each channel that it claims.
         constexpr int32_t kChannels = (1 << 20) + 1;
         const int absent = p.unplanned({kChannels, 1}, DType::Int8);
         p[absent].text = "absent";
         const int matrix = dequantize(p, absent, p.literal(Kind::Int, -127), p.planned({kChannels, 1}));
         return linear(p, p.input(p.planned({1, 1})), matrix, p.planned({1, kChannels}));
       },
       "aten::linear.out", "its weights stay in their .ptd file"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(&c - cases);
    ProgramBuilder program;
    program.output(c.write(program));
    const Optimized optimized(program.build());
    ASSERT_EQ(optimized.message, "");
    const opt::Node& last = optimized.graph().nodes.back();
    EXPECT_EQ(last.name(), c.op);
    EXPECT_NE(last.reason.find(c.reason), std::string::npos) << last.reason;
  }
}

// To follow such a chain to its start would take a frame of the stack for each link.
TEST(OddPrograms, HaveAtMostOneDequantizeWidenedWithAConvolution) {
  for (const DType between : {DType::Int8, DType::Float32}) {
    ProgramBuilder p;
    const int lowest = computed_int(p);
    int x = p.input(p.planned({1, 2, 5}, DType::Int8));
    for (int i = 0; i < 3; ++i) x = dequantize(p, x, lowest, p.planned({1, 2, 5}, between));
    x = dequantize(p, x, lowest, p.planned({1, 2, 5}));
    p.output(convolve(p, x, weights(p, {3, 2, 1}), p.literal(Kind::None), p.planned({1, 3, 5})));
    const Optimized optimized(p.build(), {}, {{"widen_convolutions", opt::widen_convolutions}});
    ASSERT_EQ(optimized.message, "");
    int widened = 0;
    for (const opt::Node& node : optimized.graph().nodes) {
      if (node.is("quantized_decomposed::dequantize_per_tensor.out"))
        widened += optimized.graph().type(node.sole_result()).rank() == 4 ? 1 : 0;
    }
    EXPECT_EQ(widened, between == DType::Int8 ? 1 : 0);
  }
}

}  // namespace
}  // namespace wick::test
