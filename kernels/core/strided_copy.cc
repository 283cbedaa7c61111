// A copy is reduced to as few dimensions as it can have. Two of them make a plane, which is cut into tiles
// that fit the first-level cache. The tiles are the items of work, so a loop is chosen once for many rows.
#include "kernels/core/strided_copy.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "kernels/core/cursor.h"
#include "kernels/core/fast_copies.h"
#include "kernels/core/fast_loops.h"
#include "kernels/core/parallel.h"

namespace wick {
namespace {

constexpr ptrdiff_t kTileBytes = 16384;
// Below this, a loop over a row costs more to start than to run.
constexpr ptrdiff_t kShortRow = 8;

Plane transposed(const Plane& p) {
  return {p.from, p.to, p.columns, p.rows, p.from_column, p.from_row, p.to_column, p.to_row};
}

Plane with_long_rows(const Plane& p) { return p.columns < std::min(kShortRow, p.rows) ? transposed(p) : p; }

template <ptrdiff_t kBytes>
void copy_elements(const Plane& plane) {
  const Plane p = with_long_rows(plane);
  for (ptrdiff_t row = 0; row < p.rows; ++row) {
    const uint8_t* from = p.from + row * p.from_row;
    uint8_t* to = p.to + row * p.to_row;
    if (p.from_column == 0 && p.to_column == kBytes) {
      uint8_t value[kBytes];
      std::memcpy(value, from, kBytes);
      for (ptrdiff_t i = 0; i < p.columns; ++i) std::memcpy(to + i * kBytes, value, kBytes);
      continue;
    }
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < p.columns; ++i)
      std::memmove(to + i * p.to_column, from + i * p.from_column, kBytes);
  }
}

void copy_plane(const Plane& p, ptrdiff_t bytes, const FastLoops* fast) {
  if (p.to_column == bytes && p.from_column == bytes) {
    for (ptrdiff_t row = 0; row < p.rows; ++row)
      std::memmove(p.to + row * p.to_row, p.from + row * p.from_row, static_cast<size_t>(p.columns * bytes));
    return;
  }
  const bool may_be_fast = fast != nullptr && fast->copies != nullptr && bytes <= 8;
  if (may_be_fast && p.to_column == bytes && p.from_row == bytes &&
      fast->copies->transpose[__builtin_ctz(static_cast<unsigned>(bytes))](p)) {
    return;
  }
  switch (bytes) {
    case 1: return copy_elements<1>(p);
    case 2: return copy_elements<2>(p);
    case 4: return copy_elements<4>(p);
    case 8: return copy_elements<8>(p);
    default: return copy_elements<16>(p);
  }
}

ptrdiff_t bytes_of(DType dtype) { return static_cast<ptrdiff_t>(element_size(dtype)); }

void cast_plane(const Plane& plane, DType from, DType to, const FastLoops* fast) {
  const Plane p = with_long_rows(plane);
  const ptrdiff_t from_step = p.from_column / bytes_of(from);
  const ptrdiff_t to_step = p.to_column / bytes_of(to);
  for (ptrdiff_t row = 0; row < p.rows; ++row) {
    convert({from, p.from + row * p.from_row, from_step}, {to, p.to + row * p.to_row, to_step},
            static_cast<size_t>(p.columns), fast);
  }
}

/// One dimension of a copy. The strides are in bytes.
struct Axis {
  ptrdiff_t size, from, to;
};

class Tiling {
 public:
  /// The shape must have elements.
  Tiling(const Shape& shape, const ConstStrided& from, const Strided& to) : bytes_(bytes_of(to.dtype)) {
    collect(shape, from, to);
    if (from.dtype == to.dtype) widen_elements();
    while (rank_ < 2) axes_[rank_++] = {1, 0, 0};
    const ptrdiff_t capacity = kTileBytes / bytes_;
    if (bring_source_rows_in()) {
      // A transpose needs whole cache lines on both sides. If one side is short, the other can be longer.
      const ptrdiff_t side = bytes_ == 1 ? 128 : bytes_ <= 4 ? 64 : 32;
      const auto beside = [&](ptrdiff_t other) {
        return std::max<ptrdiff_t>(capacity / other / side, 1) * side;
      };
      columns_ = std::min(axes_[0].size, beside(axes_[1].size));
      rows_ = std::min(axes_[1].size, beside(columns_));
    } else {
      columns_ = std::min(axes_[0].size, 4 * capacity);
      rows_ = std::clamp<ptrdiff_t>(capacity / columns_, 1, axes_[1].size);
    }
  }

  /// Of an element, or of several that move as one.
  ptrdiff_t element_bytes() const { return bytes_; }
  size_t tile_elements() const { return static_cast<size_t>(rows_ * columns_); }
  size_t tile_count() const {
    ptrdiff_t count = 1;
    for (int i = 0; i < rank_; ++i) count *= (axes_[i].size - 1) / extent(i) + 1;
    return static_cast<size_t>(count);
  }

  template <class Visit>
  void for_each_tile(const void* from, void* to, size_t begin, size_t end, const Visit& visit) const {
    ptrdiff_t position[kMaxRank];
    ptrdiff_t from_offset = 0;
    ptrdiff_t to_offset = 0;
    const auto move = [&](int i, ptrdiff_t distance) {
      position[i] += distance;
      from_offset += distance * axes_[i].from;
      to_offset += distance * axes_[i].to;
    };
    std::fill_n(position, rank_, 0);
    auto rest = static_cast<ptrdiff_t>(begin);
    for (int i = 0; rest > 0; ++i) {
      const ptrdiff_t tiles = (axes_[i].size - 1) / extent(i) + 1;
      move(i, rest % tiles * extent(i));
      rest /= tiles;
    }
    for (; begin < end; ++begin) {
      visit(Plane{static_cast<const uint8_t*>(from) + from_offset, static_cast<uint8_t*>(to) + to_offset,
                  std::min(rows_, axes_[1].size - position[1]),
                  std::min(columns_, axes_[0].size - position[0]), axes_[1].from, axes_[0].from, axes_[1].to,
                  axes_[0].to});
      for (int i = 0; i < rank_; ++i) {
        const bool wraps = axes_[i].size - position[i] <= extent(i);
        move(i, wraps ? -position[i] : extent(i));
        if (!wraps) break;
      }
    }
  }

 private:
  ptrdiff_t extent(int axis) const { return axis == 0 ? columns_ : axis == 1 ? rows_ : 1; }

  // Innermost first in the target, since writing in memory order matters more than reading in it.
  void collect(const Shape& shape, const ConstStrided& from, const Strided& to) {
    int count = 0;
    for (int dim = shape.rank() - 1; dim >= 0; --dim) {
      if (shape[dim] == 1) continue;
      const Axis axis{static_cast<ptrdiff_t>(shape[dim]),
                      from.strides[static_cast<size_t>(dim)] * bytes_of(from.dtype),
                      to.strides[static_cast<size_t>(dim)] * bytes_};
      int at = count++;
      for (; at > 0 && std::abs(axes_[at - 1].to) > std::abs(axis.to); --at) axes_[at] = axes_[at - 1];
      axes_[at] = axis;
    }
    for (int i = 0; i < count; ++i) {
      Axis* inner = rank_ > 0 ? &axes_[rank_ - 1] : nullptr;
      if (inner != nullptr && axes_[i].from == inner->from * inner->size &&
          axes_[i].to == inner->to * inner->size) {
        inner->size *= axes_[i].size;
      } else {
        axes_[rank_++] = axes_[i];
      }
    }
  }

  // A dense row of 2, 4, 8 or 16 bytes is one element of that size.
  void widen_elements() {
    if (rank_ < 2 || axes_[0].from != bytes_ || axes_[0].to != bytes_) return;
    const ptrdiff_t row = axes_[0].size * bytes_;
    if (row > 16 || (row & (row - 1)) != 0) return;
    bytes_ = row;
    std::copy(axes_ + 1, axes_ + rank_, axes_);
    --rank_;
  }

  // If the source lies closer together along another axis than the first, makes that axis the second.
  bool bring_source_rows_in() {
    Axis* closest = axes_;
    for (Axis* axis = axes_ + 1; axis < axes_ + rank_; ++axis)
      if (axis->from != 0 && std::abs(axis->from) < std::abs(closest->from)) closest = axis;
    const bool found = closest != axes_;
    for (; closest > axes_ + 1; --closest) std::swap(closest[0], closest[-1]);
    return found;
  }

  Axis axes_[kMaxRank];
  int rank_ = 0;
  ptrdiff_t bytes_;
  ptrdiff_t rows_, columns_;  // Of a whole tile.
};

}  // namespace

void copy_strided(const Context& ctx, const Shape& shape, const ConstStrided& from, const Strided& to) {
  if (shape.numel() == 0) return;
  const Tiling tiling(shape, from, to);
  parallel_for(ctx, tiling.tile_count(), tiling.tile_elements(),
               [&](size_t begin, size_t end, size_t /*thread*/) {
                 tiling.for_each_tile(from.data, to.data, begin, end, [&](const Plane& tile) {
                   if (from.dtype == to.dtype)
                     return copy_plane(tile, tiling.element_bytes(), ctx.fast_loops());
                   cast_plane(tile, from.dtype, to.dtype, ctx.fast_loops());
                 });
               });
}

void copy_tensor(const Context& ctx, const Tensor& from, Tensor& to) {
  const Shape shape = to.shape();
  copy_strided(ctx, shape, {from.dtype(), from.data(), broadcast_strides(from, shape)}, mutable_strided(to));
}

}  // namespace wick
