#pragma once

#include <algorithm>
#include <cstddef>

#include "kernels/core/compute.h"
#include "kernels/core/parallel.h"

namespace wick {

/// Sets element i of the memory of `out` to `element(i)`, which is of a compute type, cast to out's dtype.
/// `cost` is roughly that of one element, in additions.
template <class Element>
void generate(const Context& ctx, Tensor& out, size_t cost, const Element& element) {
  using T = decltype(element(size_t{0}));
  parallel_for(ctx, out.numel(), cost, [&](size_t begin, size_t end, size_t /*thread*/) {
    constexpr size_t kCapacity = kBlockBytes / sizeof(T);
    T block[kCapacity];
    for (; begin < end; begin += kCapacity) {
      const size_t count = std::min(kCapacity, end - begin);
      for (size_t i = 0; i < count; ++i) block[i] = element(begin + i);
      store(block, mutable_row_of(out, static_cast<ptrdiff_t>(begin)), count, ctx.fast_loops());
    }
  });
}

}  // namespace wick
