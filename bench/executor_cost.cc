// executor_cost [CHAIN]
// Prints the CPU time of one instruction, kernel included, in long chains of operators on one element.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include <wick/module.h>

#include "bench/cpu_time.h"
#include "runtime/op.h"
#include "test/support/program_builder.h"

namespace wick {
namespace {

using test::ProgramBuilder;

constexpr int kInstructions = 1000;
constexpr int kRunsPerTiming = 10;
constexpr int kTimings = 300;

Status nothing(Context& ctx, const Tensor& /*self*/, Tensor& /*out*/) {
  return ctx.then([](Context& /*run*/) {});
}
constexpr Op kNothing = op<nothing>("bench::nothing.out");

// Each link makes y from x. Slot 0 is the method's input.
void call_nothing(ProgramBuilder& p, int x, int y) { p.call(kNothing.name, {x, y, y}); }
void add(ProgramBuilder& p, int x, int y) { p.call("aten::add.out", {x, 0, p.literal(Kind::Int, 1), y, y}); }
void add_number(ProgramBuilder& p, int x, int y) {
  p.call("aten::add.Scalar_out", {x, p.literal(Kind::Double, 1), p.literal(Kind::Int, 1), y, y});
}
void relu(ProgramBuilder& p, int x, int y) { p.call("aten::relu.out", {x, y, y}); }

// A dynamic chain runs below its bound, at the same shape each time, so no call is prepared again.
constexpr struct Chain {
  const char* name;
  void (*link)(ProgramBuilder&, int, int);
  bool is_dynamic;
  float result;  // From an input of 1.
} kChains[] = {
    {"nothing", call_nothing, false, 0},
    {"nothing_dynamic", call_nothing, true, 0},
    {"add", add, false, kInstructions + 1},
    {"add_dynamic", add, true, kInstructions + 1},
    {"add_number", add_number, false, kInstructions + 1},
    {"add_number_dynamic", add_number, true, kInstructions + 1},
    {"relu", relu, false, 1},
    {"relu_dynamic", relu, true, 1},
};

[[noreturn]] void fail(const std::string& message) {
  (void)std::fprintf(stderr, "error: %s\n", message.c_str());
  std::_Exit(1);
}

test::Buffer file_of(const Chain& chain) {
  ProgramBuilder program;
  const auto tensor = [&] { return chain.is_dynamic ? program.dynamic({4}) : program.planned({1}); };
  int x = program.input(tensor());
  for (int i = 0; i < kInstructions; ++i) {
    const int y = tensor();
    chain.link(program, x, y);
    x = y;
  }
  program.output(x);
  return program.build();
}

double ns_per_instruction(const Chain& chain) {
  ModuleOptions options;
  options.threads = 1;
  options.optimize = false;
  options.operators = {&kNothing};
  const test::Buffer file = file_of(chain);
  Result<Module> module = Module::from_buffer(file, options);
  if (!module) fail(module.error().message());
  const float one[] = {1};
  double least_ms = INFINITY;
  for (int timing = 0; timing < kTimings; ++timing) {
    const double start_ms = cpu_ms();
    for (int run = 0; run < kRunsPerTiming; ++run) {
      const Result<Module::Outputs> outputs = module->forward({TensorView(one, {1})});
      if (!outputs) fail(outputs.error().message());
      if ((*outputs)[0].tensor().elements<float>()[0] != chain.result) fail("the result is wrong");
    }
    least_ms = std::min(least_ms, cpu_ms() - start_ms);
  }
  return least_ms * 1e6 / (kRunsPerTiming * kInstructions);
}

}  // namespace
}  // namespace wick

int main(int argc, char** argv) {
  bool measured = false;
  for (const wick::Chain& chain : wick::kChains) {
    if (argc > 2 || (argc == 2 && std::string_view(argv[1]) != chain.name)) continue;
    measured = true;
    std::printf("%-19s %5.1f ns an instruction\n", chain.name, wick::ns_per_instruction(chain));
  }
  if (!measured) (void)std::fprintf(stderr, "usage: executor_cost [CHAIN], such as add_dynamic\n");
  return measured ? 0 : 2;
}
