// Linked for a Cortex-M by tools/core_size.sh, and never run. It names the loader and the executor, and no
// operator. With EMPTY defined, it is the program that they are measured against.
#include <wick/method.h>
#include <wick/program.h>

int main() {
#ifdef EMPTY
  return 0;
#else
  alignas(wick::kAlignment) static uint8_t file[64];
  alignas(wick::kAlignment) static uint8_t memory[64];
  wick::Diagnostic diag;
  wick::BufferAllocator tables(memory);
  wick::BufferScratch scratch(memory);
  wick::MethodConfig config;
  config.tables = &tables;
  config.scratch = &scratch;
  wick::Program program;
  wick::Method method;
  const float input = 1;
  const bool ran = program.load(file, diag) == wick::Status::Ok &&
                   method.load(program, "forward", config, diag) == wick::Status::Ok &&
                   method.set_input(0, wick::TensorView(&input, {1}), diag) == wick::Status::Ok &&
                   method.execute(diag) == wick::Status::Ok;
  return ran && method.output(0).kind() == wick::Kind::Tensor ? 0 : 1;
#endif
}
