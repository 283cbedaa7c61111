#include "kernels/reduction/reduction.h"

#include "kernels/core/parallel.h"

namespace wick {
namespace {

// Rows are taken this many elements at a time, so that a second pass finds them in the cache.
constexpr size_t kCachedElements = 4096;
// Threads share out columns by whole cache lines.
constexpr size_t kColumnsPerItem = 16;

}  // namespace

Status dims_or_all(Context& ctx, const std::optional<IntList>& dims, int rank, uint32_t& mask) {
  mask = Reduction::kAllDims;
  return dims && !dims->empty() ? wrap_dims(ctx, *dims, rank, mask) : Status::Ok;
}

Shape Reduction::result_shape(bool keepdim) const {
  Shape shape;
  for (int dim = 0; dim < self_->rank(); ++dim) {
    if (keepdim || !reduces(dim)) shape.push_back(reduces(dim) ? 1 : self_->size(dim));
  }
  return shape;
}

Status Reduction::check_lanes_have_elements(Context& ctx) const {
  for (int dim = 0; dim < self_->rank(); ++dim) {
    WICK_CHECK(ctx, !reduces(dim) || self_->size(dim) > 0, InvalidArgument,
               "cannot reduce dimension {} of shape {}, which is empty", dim, self_->shape());
  }
  return Status::Ok;
}

void Reduction::walk(const Context& ctx, void (*visit)(const void* body, Tile& tile),
                     const void* body) const {
  const Tile blank(ctx, *this);
  const auto lanes = static_cast<size_t>(blank.kept_.numel());
  const bool in_rows = blank.along_.step() == 1;
  const size_t per_item = in_rows ? 1 : kColumnsPerItem;
  const size_t per_tile = in_rows
                              ? std::clamp<size_t>(kCachedElements / (blank.length_ + 1), 1, Tile::kMaxLanes)
                              : Tile::kMaxLanes;
  const size_t items = (lanes + per_item - 1) / per_item;
  parallel_for(ctx, items, per_item * blank.length_, [&](size_t begin, size_t end, size_t /*thread*/) {
    Tile tile = blank;
    Cursor across(tile.kept_, self_->strides(), self_->dim_order(), begin * per_item);
    const size_t last = std::min(end * per_item, lanes);
    for (tile.first_ = begin * per_item; tile.first_ < last; tile.first_ += tile.lanes_) {
      tile.lanes_ = std::min({last - tile.first_, across.left_in_run(), per_tile});
      tile.offset_ = across.offset();
      tile.lane_step_ = across.step();
      visit(body, tile);
      across.advance(tile.lanes_);
    }
  });
}

Tile::Tile(const Context& ctx, const Reduction& reduction)
    : ctx_(&ctx), reduction_(&reduction), kept_(reduction.result_shape(true)) {
  const Tensor& self = *reduction.self_;
  Shape lane = self.shape();
  for (int dim = 0; dim < lane.rank(); ++dim) {
    if (!reduction.reduces(dim)) lane[dim] = 1;
  }
  along_ = Cursor(lane, self.strides(), self.dim_order());
  length_ = self.numel() > 0 ? static_cast<size_t>(lane.numel()) : 0;
}

void Tile::walk(DType dtype, BlockVisitor visitor, const void* visit) {
  alignas(16) uint8_t buffer[kBlockBytes];
  const Tensor& self = *reduction_->self_;
  const bool direct = self.dtype() == dtype && reduction_->via_ == dtype;
  const size_t capacity = direct ? kCachedElements : kBlockBytes / element_size(dtype);
  for (size_t start = 0; start < length_;) {
    const size_t count = std::min(along_.left_in_run(), capacity);
    const ConstRow across = row_of(self, offset_ + along_.offset(), lane_step_);
    if (direct) {
      visitor(visit,
              {static_cast<const uint8_t*>(across.data), lanes_, static_cast<size_t>(lane_step_), count,
               static_cast<size_t>(along_.step())},
              0, start);
    } else {
      for (size_t lane = 0; lane < lanes_; ++lane) {
        convert_via({self.dtype(), skip(across, lane).data, along_.step()}, reduction_->via_, {dtype, buffer},
                    count, ctx_->fast_loops());
        visitor(visit, {buffer, 1, count, count, 1}, lane, start);
      }
    }
    along_.advance(count);
    start += count;
  }
}

Strided Tile::spread(Tensor& out) const {
  Strided result = mutable_strided(out);
  if (out.rank() == kept_.rank()) return result;
  auto own = static_cast<size_t>(out.rank());
  for (int dim = kept_.rank() - 1; dim >= 0; --dim)
    result.strides[static_cast<size_t>(dim)] = reduction_->reduces(dim) ? 0 : result.strides[--own];
  return result;
}

void Tile::scatter(ConstRow values, const Strided& to) const {
  Cursor target(kept_, to.strides, reduction_->self_->dim_order(), first_);
  for (size_t done = 0; done < lanes_;) {
    const size_t count = std::min(lanes_ - done, target.left_in_run());
    convert(skip(values, done), {to.dtype, element_at(to.data, to.dtype, target.offset()), target.step()},
            count);
    target.advance(count);
    done += count;
  }
}

}  // namespace wick
