// NumPy's advanced indexing: a list with an index tensor, a mask or None for each of the first dimensions.
#include <algorithm>

#include "kernels/core/checks.h"
#include "kernels/core/cursor.h"
#include "kernels/indexing/lookup.h"
#include "kernels/indexing/mask.h"
#include "kernels/movement/region.h"

namespace wick::ops {
namespace {

enum class Step : uint8_t { Prepare, Run };

/// What a list of indices picks from a tensor. The index tensors are broadcast together, where a mask counts
/// as the vector of its true places. Each position of that shape comes down to one offset into the tensor.
class Selection {
 public:
  Selection(const Tensor& table, const OptionalTensorList& indices) : table_(table), indices_(indices) {}

  /// The prepare step cannot count a mask, so it takes each to have one true element.
  Status measure(Context& ctx, Step step) {
    int dim = 0;
    for (const Tensor* index : indices_) {
      const int covered = index != nullptr && is_mask(*index) ? index->rank() : 1;
      WICK_CHECK(ctx, dim + covered <= table_.rank(), InvalidArgument,
                 "there are too many indices for the shape {}", table_.shape());
      if (index != nullptr) {
        WICK_TRY(is_mask(*index) ? add_mask(ctx, *index, dim, step) : add_index(ctx, *index));
        indexed_ |= ((1U << covered) - 1) << dim;
      }
      dim += covered;
    }
    arrange();
    const int64_t count = lookup_.shape.numel();
    WICK_CHECK(ctx, count >= 0 && count <= PTRDIFF_MAX, InvalidArgument,
               "the indices would pick the impossible shape {}", lookup_.shape);
    return Status::Ok;
  }

  bool has_mask() const { return has_mask_; }
  const Lookup& lookup() const { return lookup_; }

  /// Prepare step: room for the offsets, whatever the masks hold.
  Context::ScratchArray<int64_t> reserve(Context& ctx) const {
    if (lookup_.shape.numel() == 0) return {};
    const bool grows = has_mask_ && broadcast_[broadcast_.rank() - 1] == 1;
    return ctx.reserve<int64_t>(static_cast<size_t>(broadcast_.numel()), grows ? largest_mask_ : 1);
  }

  /// Run step: checks every index and completes the lookup.
  Status locate(Context& ctx, int64_t* offsets) {
    if (lookup_.shape.numel() == 0) return Status::Ok;
    const Span<int64_t> all(offsets, static_cast<size_t>(broadcast_.numel()));
    std::fill(all.begin(), all.end(), 0);
    int dim = 0;
    for (const Tensor* index : indices_) {
      if (index != nullptr && is_mask(*index)) {
        locate_mask(*index, dim, all);
        dim += index->rank();
        continue;
      }
      if (index != nullptr) WICK_TRY(locate_index(ctx, *index, dim, all));
      ++dim;
    }
    lookup_.indices = offsets;
    return Status::Ok;
  }

 private:
  Status add_index(Context& ctx, const Tensor& index) {
    WICK_TRY(check_index_dtype(ctx, "an index", index));
    return broadcast_with(ctx, broadcast_, index.shape());
  }

  Status add_mask(Context& ctx, const Tensor& mask, int dim, Step step) {
    WICK_TRY(check_rank(ctx, "a mask", mask, 1, kMaxRank));
    WICK_TRY(check_shape(ctx, "a mask", mask,
                         Shape(table_.sizes().subspan(static_cast<size_t>(dim), mask.sizes().size()))));
    has_mask_ = true;
    largest_mask_ = std::max(largest_mask_, mask.numel());
    return broadcast_with(ctx, broadcast_, {step == Step::Run ? static_cast<int64_t>(count_true(mask)) : 1});
  }

  // The broadcast shape replaces the indexed dimensions if they are adjacent, and otherwise comes first.
  void arrange() {
    const int first = indexed_ != 0 ? __builtin_ctz(indexed_) : 0;
    const bool adjacent = ((indexed_ >> first) & ((indexed_ >> first) + 1)) == 0;
    const int place = adjacent ? first : 0;
    Region picked(table_);
    picked.drop(indexed_);
    for (int dim = 0; dim < broadcast_.rank(); ++dim) picked.insert(place + dim, broadcast_[dim], 0);
    lookup_.shape = picked.shape;
    lookup_.table_strides = picked.strides;
    const Strides dense = dense_strides(broadcast_);
    std::copy(dense.begin(), dense.end() - place, lookup_.index_strides.begin() + place);
  }

  Status locate_index(Context& ctx, const Tensor& index, int dim, Span<int64_t> offsets) const {
    const int64_t size = table_.size(dim);
    const ptrdiff_t stride = table_.strides()[static_cast<size_t>(dim)];
    Cursor cursor(broadcast_, broadcast_strides(index, broadcast_));
    for (int64_t& offset : offsets) {
      const int64_t at = index.dtype() == DType::Int64 ? index.data<int64_t>()[cursor.offset()]
                                                       : index.data<int32_t>()[cursor.offset()];
      if (at < -size || at >= size) return index_error(ctx, at, dim, size);
      offset += (at < 0 ? at + size : at) * stride;
      cursor.advance(1);
    }
    return Status::Ok;
  }

  // The true places lie along the last broadcast dimension, unless there is just one.
  void locate_mask(const Tensor& mask, int dim, Span<int64_t> offsets) const {
    const Strides all = table_.strides();
    Strides covered{};
    std::copy(all.begin() + dim, all.end(), covered.begin());
    Cursor flag(mask.shape(), mask.strides());
    Cursor place(mask.shape(), covered);
    const size_t count = count_true(mask);
    for (size_t found = 0; found < count; flag.advance(1), place.advance(1)) {
      if (mask.data<uint8_t>()[flag.offset()] == 0) continue;
      for (size_t i = found++; i < offsets.size(); i += count) offsets[i] += place.offset();
    }
  }

  const Tensor& table_;
  const OptionalTensorList& indices_;
  Shape broadcast_;
  Lookup lookup_;
  size_t largest_mask_ = 0;
  uint32_t indexed_ = 0;  // A bit for each dimension of the table.
  bool has_mask_ = false;
};

Status index(Context& ctx, const Tensor& self, OptionalTensorList indices, Tensor& out) {
  Selection bound(self, indices);
  WICK_TRY(bound.measure(ctx, Step::Prepare));
  WICK_TRY(check_dtype(ctx, "the output", out, self.dtype()));
  if (!bound.has_mask()) WICK_TRY(ctx.resize(out, bound.lookup().shape));
  return ctx.then([&self, indices, offsets = bound.reserve(ctx), &out](Context& run) {
    Selection selection(self, indices);
    WICK_TRY(selection.measure(run, Step::Run));
    if (selection.has_mask()) WICK_TRY(run.resize(out, selection.lookup().shape));
    WICK_TRY(selection.locate(run, run[offsets]));
    gather(run, selection.lookup(), self, out);
    return Status::Ok;
  });
}

// `table` starts as a copy of `original`, unless that is null.
Status put_into(Context& ctx, const Tensor* original, Tensor& table, OptionalTensorList indices,
                const Tensor& values, bool accumulate) {
  Selection bound(table, indices);
  WICK_TRY(bound.measure(ctx, Step::Prepare));
  WICK_TRY(values.numel() == 1 ? check_convertible(ctx, values.dtype(), table.dtype())
                               : check_dtype(ctx, "values", values, table.dtype()));
  if (!bound.has_mask()) {
    WICK_TRY(check_broadcasts_to(ctx, values.shape(), bound.lookup().shape));
    WICK_TRY(check_has_places(ctx, bound.lookup(), table));
  }
  WICK_TRY(check_write_count(ctx, bound.lookup(), table, values.numel()));
  // The exporter turns index_add into this, and above rank 1 PyTorch sums that in float32.
  Merge merge(accumulate ? Merge::Rule::Sum : Merge::Rule::Replace);
  if (accumulate && table.rank() > 1) merge = merge.rounding_once();
  WICK_TRY(merge.prepare(ctx, table));
  return ctx.then([original, &table, indices, &values, merge, offsets = bound.reserve(ctx)](Context& run) {
    Selection selection(table, indices);
    WICK_TRY(selection.measure(run, Step::Run));
    const Lookup& lookup = selection.lookup();
    if (selection.has_mask()) {
      WICK_TRY(check_broadcasts_to(run, values.shape(), lookup.shape));
      WICK_TRY(check_write_count(run, lookup, table, values.numel()));
    }
    WICK_TRY(selection.locate(run, run[offsets]));
    if (original != nullptr) copy_tensor(run, *original, table);
    merge.run(run, lookup, {values.dtype(), values.data(), broadcast_strides(values, lookup.shape)}, table);
    return Status::Ok;
  });
}

template <class... Unused>
struct Put {
  static Status into_copy(Context& ctx, const Tensor& self, OptionalTensorList indices, const Tensor& values,
                          bool accumulate, Unused... /*unused*/, Tensor& out) {
    WICK_TRY(set_output(ctx, out, self.dtype(), self.shape()));
    return put_into(ctx, &self, out, indices, values, accumulate);
  }
};

Status index_put_in_place(Context& ctx, Tensor& self, OptionalTensorList indices, const Tensor& values,
                          bool accumulate) {
  return put_into(ctx, nullptr, self, indices, values, accumulate);
}

}  // namespace

extern constexpr Op kIndexTensorOut = op<index>("aten::index.Tensor_out", kAnyDimOrder | kDataDependent);
extern constexpr Op kIndexPutOut = op<Put<>::into_copy>("aten::index_put.out", kAnyDimOrder);
extern constexpr Op kIndexPutImplOut = op<Put<bool>::into_copy>("aten::_index_put_impl.out", kAnyDimOrder);
extern constexpr Op kIndexPutInPlace = op<index_put_in_place>("aten::index_put_", kAnyDimOrder | kInPlace);

}  // namespace wick::ops
