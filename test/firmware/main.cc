// Linked for a Cortex-M by tools/core_check.sh, and never run. It names all of the core, so that the
// image shows everything that the core takes from the C and C++ libraries.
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
  //BODY
}
