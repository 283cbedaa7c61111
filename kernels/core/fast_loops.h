#pragma once

#include <wick/span.h>

namespace wick {

namespace dot {
struct Kernel;
}  // namespace dot

struct FastMaps;
struct FastCopies;
struct FastRows;
struct FastMatmul;
struct FastWindows;

/// Vector versions of the hot loops, by family. Each has the signature of a portable loop, which is
/// what runs when the caller passes no table. kernels/simd/ fills one for the CPU at hand.
struct FastLoops {
  const FastMaps* maps;
  const FastCopies* copies;
  const FastRows* rows;
  const FastMatmul* matmul;
  const FastWindows* windows;
  /// The rows of the kernel table that this CPU can run, the best first.
  Span<const dot::Kernel* const> kernels;
};

}  // namespace wick
