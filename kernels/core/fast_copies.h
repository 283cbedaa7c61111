#pragma once

#include <cstddef>
#include <cstdint>

namespace wick {

/// A copy of a matrix. The steps, from one row or column to the next, are in bytes.
struct Plane {
  const uint8_t* from;
  uint8_t* to;
  ptrdiff_t rows, columns;
  ptrdiff_t from_row, from_column;
  ptrdiff_t to_row, to_column;
};

/// Vector versions of the loops that only move or cast elements.
struct FastCopies {
  /// Copies a plane whose `from_row` and `to_column` are one element, and whose sides do not overlap.
  /// Returns false, with nothing written, if it is too narrow for vectors.
  using Transpose = bool (*)(const Plane& plane);
  /// As convert(), for dense rows that do not overlap.
  using Cast = void (*)(const void* from, void* to, size_t count);
  struct Casts {
    Cast to_float, from_float;
  };

  Transpose transpose[4];  ///< For elements of 1, 2, 4 and 8 bytes.
  Casts float16, bfloat16, boolean;
};

}  // namespace wick
