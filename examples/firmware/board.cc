// Start-up code for a Cortex-M. It runs no static initialisers, as wick has none.
#include "examples/firmware/board.h"

#include <algorithm>
#include <cstdint>

// From board.ld.
extern "C" uint8_t stack_start[], stack_end[], data_start[], data_end[], data_in_flash[], bss_start[],
    bss_end[];

namespace board {
namespace {

constexpr uint8_t kPaint = 0xa5;
constexpr uintptr_t kCoprocessorAccess = 0xe000ed88;
constexpr uint32_t kFullFpuAccess = 0xf << 20;

enum Request : uintptr_t { kWriteCharacter = 0x03, kExit = 0x18 };
enum ExitReason : uintptr_t { kRunTimeError = 0x20023, kApplicationExit = 0x20026 };

// The arguments arrive in r0 and r1, which is where the debugger looks for them.
[[gnu::naked, gnu::noinline]] void semihost(Request /*request*/, uintptr_t /*argument*/) {
  asm volatile("bkpt 0xab\n bx lr" ::: "memory");
}

[[noreturn]] void stop(bool succeeded) {
  for (;;) semihost(kExit, succeeded ? kApplicationExit : kRunTimeError);
}

[[noreturn]] void fault() {
  print_line("error: the processor faulted");
  stop(false);
}

// Paints all of the stack that is below this call.
[[gnu::noinline]] void paint_stack() {
  uintptr_t top = 0;
  asm volatile("mov %0, sp" : "=r"(top));
  for (volatile uint8_t* byte = stack_start; reinterpret_cast<uintptr_t>(byte) < top; ++byte) *byte = kPaint;
}

}  // namespace

extern "C" [[noreturn]] void reset() {
  *reinterpret_cast<volatile uint32_t*>(kCoprocessorAccess) |=
      kFullFpuAccess;  // NOLINT(performance-no-int-to-ptr)
#ifndef __ARM_FEATURE_UNALIGNED
  // An M0+ faults on a misaligned access, and so must the M3 that stands in for it.
  *reinterpret_cast<volatile uint32_t*>(0xe000ed14) |= 1 << 3;  // NOLINT(performance-no-int-to-ptr)
#endif
  asm volatile("dsb\n isb" ::: "memory");
  std::copy_n(data_in_flash, data_end - data_start, data_start);
  std::fill(bss_start, bss_end, 0);
  paint_stack();
  const bool succeeded = run();
  const bool overflowed = stack_start[0] != kPaint;
  if (overflowed) print_line("error: the stack overflowed");
  stop(succeeded && !overflowed);
}

// Reset, NMI and HardFault, which every other fault turns into.
[[gnu::section(".handlers"), gnu::used]] void (*const handlers[])() = {reset, fault, fault};

void write(std::string_view text) {
  for (const char& c : text) semihost(kWriteCharacter, reinterpret_cast<uintptr_t>(&c));
}

void write(size_t number) {
  if (number >= 10) write(number / 10);
  write({&"0123456789"[number % 10], 1});
}

size_t stack_used() {
  return static_cast<size_t>(
      stack_end - std::find_if(stack_start, stack_end, [](uint8_t byte) { return byte != kPaint; }));
}

}  // namespace board
