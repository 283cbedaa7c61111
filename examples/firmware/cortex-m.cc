// Start-up code for a Cortex-M.
#include "examples/firmware/cpu.h"

extern "C" uint8_t stack_end[];  // From board.ld.

namespace board {
namespace {

constexpr uintptr_t kCoprocessorAccess = 0xe000ed88;
constexpr uint32_t kFullFpuAccess = 0xf << 20;

}  // namespace

// The arguments arrive in r0 and r1, which is where the debugger looks for them.
[[gnu::naked, gnu::noinline]] void semihost(Request /*request*/, uintptr_t /*argument*/) {
  asm volatile("bkpt 0xab\n bx lr" ::: "memory");
}

extern "C" [[noreturn]] void reset() {
  *reinterpret_cast<volatile uint32_t*>(kCoprocessorAccess) |=
      kFullFpuAccess;  // NOLINT(performance-no-int-to-ptr)
#ifndef __ARM_FEATURE_UNALIGNED
  // An M0+ faults on a misaligned access, and so must the M3 that stands in for it.
  *reinterpret_cast<volatile uint32_t*>(0xe000ed14) |= 1 << 3;  // NOLINT(performance-no-int-to-ptr)
#endif
  asm volatile("dsb\n isb" ::: "memory");
  start();
}

// Every other fault turns into a HardFault.
[[gnu::section(".start"), gnu::used]] const struct {
  const uint8_t* stack;
  void (*on_reset)(), (*on_nmi)(), (*on_hard_fault)();
} kVectors = {stack_end, reset, fault, fault};

}  // namespace board
