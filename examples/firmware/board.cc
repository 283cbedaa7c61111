// The start-up code that all cores share. It runs no static initialisers, as wick has none.
#include "examples/firmware/board.h"

#include <algorithm>
#include <cstdint>

#include "examples/firmware/cpu.h"

// From board.ld.
extern "C" uint8_t stack_start[], stack_end[], data_start[], data_end[], data_in_flash[], bss_start[],
    bss_end[];

namespace board {
namespace {

constexpr uint8_t kPaint = 0xa5;

enum ExitReason : uintptr_t { kRunTimeError = 0x20023, kApplicationExit = 0x20026 };

[[noreturn]] void stop(bool succeeded) {
  for (;;) semihost(kExit, succeeded ? kApplicationExit : kRunTimeError);
}

// Paints all of the stack that is below this call, which has a few words at most.
[[gnu::noinline]] void paint_stack() {
  const auto top = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - 64;
  for (volatile uint8_t* byte = stack_start; reinterpret_cast<uintptr_t>(byte) < top; ++byte) *byte = kPaint;
}

}  // namespace

void fault() {
  print_line("error: the processor faulted");
  stop(false);
}

void start() {
  std::copy_n(data_in_flash, data_end - data_start, data_start);
  std::fill(bss_start, bss_end, 0);
  paint_stack();
  const bool succeeded = run();
  const bool overflowed = stack_start[0] != kPaint;
  if (overflowed) print_line("error: the stack overflowed");
  stop(succeeded && !overflowed);
}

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
