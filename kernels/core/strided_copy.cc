#include "kernels/core/strided_copy.h"

#include <algorithm>
#include <cstdlib>

#include "kernels/core/cursor.h"
#include "kernels/core/parallel.h"

namespace wick {

void copy_strided(const Context& ctx, const Shape& shape, const ConstStrided& from, const Strided& to) {
  // Writing in memory order matters more than reading in it.
  uint8_t order[kMaxRank];
  for (int dim = 0; dim < shape.rank(); ++dim) {
    int at = dim;
    for (; at > 0 && std::abs(to.strides[order[at - 1]]) < std::abs(to.strides[static_cast<size_t>(dim)]);
         --at)
      order[at] = order[at - 1];
    order[at] = static_cast<uint8_t>(dim);
  }
  parallel_for(ctx, static_cast<size_t>(shape.numel()), 1, [&](size_t begin, size_t end, size_t /*thread*/) {
    Cursor source(shape, from.strides, order, begin);
    Cursor target(shape, to.strides, order, begin);
    while (begin < end) {
      const size_t count = std::min({end - begin, source.left_in_run(), target.left_in_run()});
      convert({from.dtype, element_at(from.data, from.dtype, source.offset()), source.step()},
              {to.dtype, element_at(to.data, to.dtype, target.offset()), target.step()}, count,
              ctx.fast_loops());
      source.advance(count);
      target.advance(count);
      begin += count;
    }
  });
}

void copy_tensor(const Context& ctx, const Tensor& from, Tensor& to) {
  const Shape shape = to.shape();
  copy_strided(ctx, shape, {from.dtype(), from.data(), broadcast_strides(from, shape)}, mutable_strided(to));
}

}  // namespace wick
