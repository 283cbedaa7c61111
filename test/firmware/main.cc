// Linked for a Cortex-M by tools/core_check.sh, and never run. It names all of the core, so that the
// image shows everything that the core takes from the C library.
#include <wick/bundle.h>
#include <wick/method.h>
#include <wick/operators.h>
#include <wick/program.h>

int main() {
  alignas(wick::kAlignment) static uint8_t file[64];
  alignas(wick::kAlignment) static uint8_t tables[64];
  char message[64];
  wick::Diagnostic diag(message);
  wick::BufferAllocator allocator(tables);
  wick::MethodConfig config;
  config.operators = wick::all_operators();
  wick::Program program;
  wick::DataFile data;
  wick::Bundle bundle;
  wick::Method method;
  config.tables = &allocator;
  config.data_files = {&data, 1};
  const float input = 1;
  const bool ran = program.load(file, diag) == wick::Status::Ok &&
                   data.load(file, diag) == wick::Status::Ok &&
                   method.load(program, "forward", config, diag) == wick::Status::Ok &&
                   method.set_input_buffer(0, tables, diag) == wick::Status::Ok &&
                   method.set_output_buffer(0, tables, diag) == wick::Status::Ok &&
                   method.set_input(0, wick::TensorView(&input, {1}), diag) == wick::Status::Ok &&
                   method.execute(diag) == wick::Status::Ok && bundle.load(file, diag) == wick::Status::Ok &&
                   bundle.suite(0).test_case(0).run(method, {}, diag) == wick::Status::Ok;
  return ran && method.output(0).kind() == wick::Kind::Tensor ? 0 : 1;
}
