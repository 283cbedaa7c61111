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

}  // namespace
}  // namespace wick::test
