// Between board.cc and the start-up code of one kind of core.
#pragma once

#include <cstdint>

namespace board {

enum Request : uintptr_t { kWriteCharacter = 0x03, kExit = 0x18 };

/// The core's: asks the debugger for something.
void semihost(Request request, uintptr_t argument);

/// The core calls these, the first as soon as there is a stack.
extern "C" [[noreturn]] void start();
extern "C" [[noreturn]] void fault();

}  // namespace board
