// A row of the kernel table. vector/table.cc lists the rows, and driver.h runs them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/core/fast_loops.h"
#include "kernels/dot/product.h"

namespace wick::dot {

/// Of the weights. The input is float32 for the first three, 8-bit for the next two, and else like them.
enum class Element : uint8_t {
  Float32,
  Float16,
  BFloat16,
  Int8,
  Int4,
  Float64,
  Complex64,
  Complex128,
  Int64
};

enum class Isa : uint8_t { Any, Avx2, AvxVnni, Avx512, Avx512Vnni, Neon, DotProduct, I8mm };

struct Tile {
  uint8_t rows;
  /// The fewest that are made at full speed, which are called a strip. They are whole panels.
  uint8_t columns;
  /// Those of a column that lie side by side in a panel, as one instruction takes them.
  uint8_t terms;
};

struct IntegerLoops;

struct Kernel {
  const char* name;
  Element weights;
  Isa needs;
  Tile tile;
  void (*run)(const Kernel& kernel, const Product& product);
  const IntegerLoops* integers = nullptr;  ///< For Int8 and Int4.
};

/// Null if this CPU has only the portable row for such weights.
inline const Kernel* fast_kernel(const FastLoops* loops, Element weights) {
  for (const Kernel* kernel : loops != nullptr ? loops->kernels : Span<const Kernel* const>()) {
    if (kernel->weights == weights) return kernel;
  }
  return nullptr;
}

/// An operator names the portable rows that it can take, so that firmware links no others.
inline const Kernel& best_kernel(const Context& ctx, const Kernel& portable) {
  const Kernel* fast = fast_kernel(ctx.fast_loops(), portable.weights);
  return fast != nullptr ? *fast : portable;
}

namespace portable {

extern const Kernel kFloat32, kFloat16, kBFloat16;
/// These read their weights as [columns, terms], where those lie. They take one segment, and `encodings`.
extern const Kernel kInt8, kInt4;

}  // namespace portable
}  // namespace wick::dot
