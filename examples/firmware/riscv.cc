// Start-up code for a RISC-V core in machine mode.
#include "examples/firmware/cpu.h"

namespace board {

// The debugger knows a request by these three instructions, at their full width and in one page. The
// arguments arrive in a0 and a1, which is where it looks for them.
[[gnu::naked, gnu::noinline, gnu::aligned(16)]] void semihost(Request /*request*/, uintptr_t /*argument*/) {
  asm volatile(R"(
    .option push
    .option norvc
    slli zero, zero, 0x1f
    ebreak
    srai zero, zero, 7
    .option pop
    ret)");
}

extern "C" [[gnu::naked, gnu::section(".start")]] void reset() {
  asm volatile(R"(
    .option push
    .option arch, +zicsr
    la sp, stack_end
    la t0, 1f
    csrw mtvec, t0
    j start
    .balign 4
 1: j fault
    .option pop)");
}

}  // namespace board
