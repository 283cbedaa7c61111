// Runs a model with one int8 input once, and prints what that took and gave.
#include "examples/firmware/board.h"
#include "wick_model.h"

namespace {

namespace forward = wick_model::method_forward;

forward::Memory memory;
int8_t input[32 << 10];

struct SysTick {
  uint32_t control, reload, current;
};
constexpr uintptr_t kSysTickAddress = 0xe000e010;
constexpr uint32_t kMostTicks = 0xffffff;
constexpr uint32_t kCountsProcessorClock = 5;

}  // namespace

bool board::run() {
  wick::Diagnostic diag;
  wick::EmbeddedMethod method;
  if (forward::load(method, memory, diag) != wick::Status::Ok) return false;
  wick::TensorView tensor = method.info().input(0).declared.tensor();
  if (tensor.nbytes() > sizeof(input)) return false;
  uint32_t seed = 1;
  for (int8_t& level : input) level = static_cast<int8_t>((seed = seed * 1664525 + 1013904223) >> 24);

  auto& timer = *reinterpret_cast<volatile SysTick*>(kSysTickAddress);  // NOLINT(performance-no-int-to-ptr)
  timer.reload = kMostTicks;
  timer.current = 0;
  timer.control = kCountsProcessorClock;
  const uint32_t start = timer.current;
  if (method.set_input(0, wick::TensorView(input, tensor.shape()), diag) != wick::Status::Ok ||
      method.execute(diag) != wick::Status::Ok)
    return false;
  const uint32_t ticks = (start - timer.current) & kMostTicks;

  print_line(ticks, " ", sizeof(memory) + stack_used(), " ", wick_model::kProgram.size());
  tensor = method.output(0).tensor();
  for (const int8_t level : tensor.elements<int8_t>()) print_line(static_cast<uint8_t>(level));
  return true;
}
