#pragma once

namespace wick {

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
};

}  // namespace wick
