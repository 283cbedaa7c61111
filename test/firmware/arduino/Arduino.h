// Stands in for an Arduino core, on the board of examples/firmware.
#pragma once

#include <cstdint>

#include "board.h"

// NOLINTBEGIN: the names are Arduino's.
void setup();
void loop();

inline constexpr struct {
  void begin(long /*baud*/) const {}
  template <class T>
  void print(const T& part) const {
    board::write(part);
  }
  template <class T>
  void println(const T& part) const {
    board::print_line(part);
  }
} Serial;

bool board::run() {
  setup();
  loop();
  return true;
}

// Many cores have these, which break the C++ library's headers.
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define abs(x) ((x) > 0 ? (x) : -(x))
#define round(x) ((x) >= 0 ? (long)((x) + 0.5) : (long)((x)-0.5))
// NOLINTEND
