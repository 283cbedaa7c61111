// Sorting, and the operators that pick elements by their rank.
#include <algorithm>
#include <cstring>

#include "kernels/core/parallel.h"
#include "kernels/reduction/keys.h"
#include "kernels/reduction/reduction.h"

namespace wick::ops {
namespace {

struct alignas(8) Item {  // Of one size on every target, as scratch must be.
  Key key;
  size_t index;

  // Ties go by index, which makes every result the same on every platform, and a sort stable.
  bool operator<(const Item& other) const { return key != other.key ? key < other.key : index < other.index; }
};

// A lane's items, to be rearranged.
struct Items {
  Item* begin;
  Item* end;
  DType dtype;

  size_t size() const { return static_cast<size_t>(end - begin); }
  bool is_nan(const Item& item) const { return is_nan_key(item.key, dtype); }
};

// Arranges the items, and returns the first of those that are the result.
using Pick = const Item* (*)(const Items& items, size_t k);

const Item* kth(const Items& items, size_t k) {
  std::nth_element(items.begin, items.begin + k, items.end);
  return items.begin + k;
}

const Item* first_k(const Items& items, size_t k) {
  constexpr size_t kFewForHeap = 64;
  if (k <= items.size() / kFewForHeap) {
    std::partial_sort(items.begin, items.begin + k, items.end);
  } else {
    if (k < items.size()) kth(items, k);
    std::sort(items.begin, items.begin + k);
  }
  return items.begin;
}

const Item* median(const Items& items, size_t /*k*/) {
  const Item* nan =
      std::find_if(items.begin, items.end, [&](const Item& item) { return items.is_nan(item); });
  return nan != items.end ? nan : kth(items, (items.size() - 1) / 2);
}

const Item* nanmedian(const Items& items, size_t /*k*/) {
  const auto numbers =
      std::count_if(items.begin, items.end, [&](const Item& item) { return !items.is_nan(item); });
  return kth(items, ((numbers > 0 ? static_cast<size_t>(numbers) : items.size()) - 1) / 2);
}

// The last place of the smallest of the commonest values.
const Item* mode(const Items& items, size_t /*k*/) {
  std::sort(items.begin, items.end);
  const Item* best = items.begin;
  size_t longest = 1;
  size_t run = 1;
  for (const Item* item = items.begin + 1; item < items.end; ++item) {
    run = item->key == item[-1].key && !items.is_nan(*item) ? run + 1 : 1;
    if (run <= longest) continue;
    longest = run;
    best = item;
  }
  return best;
}

struct Selection {
  const Tensor* self;
  Pick pick;
  size_t k;
  bool descending;
  Tensor* values;
  Tensor* indices;  // May be null.

  void load_items(const Around& around, size_t lane, Item* items) const {
    Key keys[kBlockLength<Key>];
    for (size_t done = 0; done < around.size; done += kBlockLength<Key>) {
      const size_t count = std::min(kBlockLength<Key>, around.size - done);
      load_keys(lane_of(*self, around, lane, done), keys, count);
      for (size_t i = 0; i < count; ++i) items[done + i] = {descending ? ~keys[i] : keys[i], done + i};
    }
  }

  void select(const Around& around, const Around& result, size_t lane, Item* items) const {
    load_items(around, lane, items);
    const Item* picked = pick({items, items + around.size, self->dtype()}, k);
    const ConstRow from = lane_of(*self, around, lane);
    const Row to = mutable_lane_of(*values, result, lane);
    for (size_t i = 0; i < result.size; ++i)
      std::memcpy(skip(to, i).data, skip(from, picked[i].index).data, self->element_bytes());
    if (indices == nullptr) return;
    convert({kDType<size_t>, &picked->index, sizeof(Item) / sizeof(size_t)},
            mutable_lane_of(*indices, result, lane), result.size);
  }

  // Each lane gives `count` elements of the result.
  Status prepare(Context& ctx, const Around& around, size_t count, const Shape& shape) const {
    WICK_TRY(check_sortable(ctx, self->dtype()));
    WICK_TRY(set_output(ctx, *values, self->dtype(), shape));
    if (indices != nullptr) WICK_TRY(set_output(ctx, *indices, DType::Int64, shape));
    if (values->numel() == 0) return Status::Ok;
    const size_t threads = lane_count(around) > 1 ? ctx.thread_count() : 1;
    return ctx.then([*this, around, count, threads,
                     items = ctx.reserve<Item>(around.size, threads)](Context& run) {
      Around result = around;
      result.size = count;
      parallel_for(run, lane_count(around), 32 * around.size, [&](size_t begin, size_t end, size_t thread) {
        for (size_t lane = begin; lane < end; ++lane)
          select(around, result, lane, run[items] + thread % threads * around.size);
      });
    });
  }
};

// All of a lane if there is no `k`.
Status take_sorted(Context& ctx, const Tensor& self, std::optional<int64_t> k, int64_t dim, bool descending,
                   Tensor& values, Tensor& indices) {
  int axis = 0;
  WICK_TRY(wrap_dim(ctx, dim, self.rank(), axis));
  const Around around(self, axis);
  const int64_t count = k.value_or(around.size);
  WICK_CHECK(ctx, count >= 0 && count <= static_cast<int64_t>(around.size), InvalidArgument,
             "k is {}, but dimension {} has size {}", count, axis, around.size);
  Shape shape = self.shape();
  if (self.rank() > 0) shape[axis] = count;
  const size_t taken = self.rank() > 0 ? static_cast<size_t>(count) : 1;
  return Selection{&self, first_k, taken, descending, &values, &indices}.prepare(ctx, around, taken, shape);
}

Status sort(Context& ctx, const Tensor& self, int64_t dim, bool descending, Tensor& values, Tensor& indices) {
  return take_sorted(ctx, self, std::nullopt, dim, descending, values, indices);
}

Status sort_stable(Context& ctx, const Tensor& self, std::optional<bool> /*stable*/, int64_t dim,
                   bool descending, Tensor& values, Tensor& indices) {
  return sort(ctx, self, dim, descending, values, indices);
}

Status topk(Context& ctx, const Tensor& self, int64_t k, int64_t dim, bool largest, bool /*sorted*/,
            Tensor& values, Tensor& indices) {
  return take_sorted(ctx, self, k, dim, largest, values, indices);
}

// `k` counts from 1.
template <Pick kPick>
Status take_kth(Context& ctx, const Tensor& self, int64_t k, int64_t dim, bool keepdim, Tensor& values,
                Tensor& indices) {
  int axis = 0;
  WICK_TRY(wrap_dim(ctx, dim, self.rank(), axis));
  const Reduction reduction(self, 1U << axis);
  WICK_TRY(reduction.check_lanes_have_elements(ctx));
  const Around around(self, axis);
  WICK_CHECK(ctx, k >= 1 && k <= static_cast<int64_t>(around.size), InvalidArgument,
             "k is {}, expected 1 to {}", k, around.size);
  const Selection selection{&self, kPick, static_cast<size_t>(k - 1), false, &values, &indices};
  return selection.prepare(ctx, around, 1, reduction.result_shape(keepdim));
}

template <Pick kPick>
Status take_one(Context& ctx, const Tensor& self, int64_t dim, bool keepdim, Tensor& values,
                Tensor& indices) {
  return take_kth<kPick>(ctx, self, 1, dim, keepdim, values, indices);
}

template <Pick kPick>
Status take_one_of_all(Context& ctx, const Tensor& self, Tensor& out) {
  if (self.numel() > 0)
    return Selection{&self, kPick, 0, false, &out, nullptr}.prepare(ctx, flat(self), 1, {});
  WICK_TRY(check_sortable(ctx, self.dtype()));
  WICK_TRY(set_output(ctx, out, self.dtype(), {}));
  return ctx.then([&out](Context& /*run*/) { fill(NAN, mutable_row_of(out), 1); });
}

}  // namespace

extern constexpr Op kSortValues = op<sort>("aten::sort.values");
extern constexpr Op kSortValuesStable = op<sort_stable>("aten::sort.values_stable");
extern constexpr Op kTopkValues = op<topk>("aten::topk.values");
extern constexpr Op kKthvalueValues = op<take_kth<kth>>("aten::kthvalue.values");
extern constexpr Op kMedianDimValues = op<take_one<median>>("aten::median.dim_values");
extern constexpr Op kMedianOut = op<take_one_of_all<median>>("aten::median.out");
extern constexpr Op kNanmedianDimValues = op<take_one<nanmedian>>("aten::nanmedian.dim_values");
extern constexpr Op kNanmedianOut = op<take_one_of_all<nanmedian>>("aten::nanmedian.out");
extern constexpr Op kModeValues = op<take_one<mode>>("aten::mode.values");

}  // namespace wick::ops
