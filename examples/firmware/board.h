// All that the images ask of the board. Text and the exit status go to the debugger, by semihosting.
#pragma once

#include <cstddef>
#include <string_view>

namespace board {

/// The image's program, which the start-up code calls. False makes the exit status 1.
bool run();

void write(std::string_view text);
void write(size_t number);

template <class... Parts>
void print_line(const Parts&... parts) {
  (write(parts), ...);
  write("\n");
}

/// The deepest that the stack has been so far, in bytes.
size_t stack_used();

}  // namespace board
