// Programs that run, though no exporter would write them.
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

}  // namespace
}  // namespace wick::test
