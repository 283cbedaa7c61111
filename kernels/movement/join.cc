// wick::join, which makes one tensor of some rows of several, for layers that run a band at a time. The plan
// puts a part where it belongs in the result if it can, and that part is then not copied.
#include <algorithm>
#include <cstring>

#include "kernels/core/checks.h"
#include "kernels/core/compute.h"
#include "kernels/core/dtypes.h"
#include "kernels/movement/region.h"
#include "runtime/overlap.h"

namespace wick::ops {
namespace {

struct Join {
  TensorList parts;
  IntList rows;  // The first and the count, for each part.
  Tensor* out;
  int32_t before = 0;
  int32_t most = INT32_MAX;  // Of the parts' rows. A part that gives none may not have been made.
  bool is_stretched = false;
  int dim = 0;

  // Calls `visit(part, first, count, row of the result)`, and returns the row after the last.
  template <class Visit>
  int64_t for_each_run(const Visit& visit) const {
    int64_t start = before;
    for (size_t i = 0; i < (is_stretched ? 1 : parts.size()); ++i) {
      const int64_t count = is_stretched ? 1 : std::min(rows[2 * i + 1], most + (before - start));
      if (count > 0) visit(parts[i], is_stretched ? 0 : rows[2 * i], count, start);
      start += count;
    }
    return start;
  }

  // Calls `visit(part, from, to)`.
  template <class Visit>
  int64_t for_each_part(const Visit& visit) const {
    return for_each_run([&](const Tensor& part, int64_t first, int64_t count, int64_t start) {
      visit(part, Region(part).narrow(dim, first, count), Region(*out).narrow(dim, start, count));
    });
  }

  // Whether its place is one run of bytes, which starts no later than it does. The plan puts a dynamic part
  // where it belongs at its bound, which is later if its rows are short.
  bool can_slide(const Tensor& part, const Region& from, const Region& to) const {
    const auto place =
        reinterpret_cast<uintptr_t>(out->data()) + static_cast<size_t>(to.offset) * out->element_bytes();
    bool can = reinterpret_cast<uintptr_t>(part.data()) >= place;
    can &= from.shape == part.shape() ||
           (from.offset == 0 && from.shape.numel() == from.shape[dim] * from.stride(dim));
    for (int i = 0; i < from.rank(); ++i) can &= from.shape[i] == 1 || from.stride(i) == to.stride(i);
    return can;
  }

  // Layers have written these rows of the result already.
  bool is_in_place(const Tensor& part, const Region& from, const Region& to) const {
    return from.offset == to.offset && coincide(part, *out);
  }

  void write(const Context& ctx, Scalar padding, void* target) const {
    const DType dtype = out->dtype();
    const auto copy = [&](const void* source, const Strides& strides, const Region& to) {
      if (to.shape.numel() > 0)
        copy_strided(ctx, to.shape, {dtype, source, strides},
                     {dtype, element_at(target, dtype, to.offset), to.strides});
    };
    const int64_t end = for_each_part([&](const Tensor& part, const Region& from, const Region& to) {
      void* place = element_at(target, dtype, to.offset);
      if (target != out->data() || !share_bytes(part, *out)) {
        copy(element_at(part.data(), dtype, from.offset), from.strides, to);
      } else if (place != part.data() && !is_in_place(part, from, to)) {
        std::memmove(place, part.data(), static_cast<size_t>(to.shape.numel()) * part.element_bytes());
      }
    });
    alignas(16) uint8_t element[16] = {};
    fill(padding, {dtype, element}, 1);
    copy(element, {}, Region(*out).narrow(dim, 0, before));
    copy(element, {}, Region(*out).narrow(dim, end, out->size(dim) - end));
  }
};

Status check_part(Context& ctx, const Tensor& part, const Tensor& out, Shape shape, int dim, int64_t first,
                  int64_t count) {
  WICK_TRY(check_dtype(ctx, "a part", part, out.dtype()));
  WICK_TRY(check_rank(ctx, "a part", part, out.rank(), out.rank()));
  WICK_CHECK(ctx, count <= part.size(dim) - first, InvalidArgument,
             "a part of shape {} lacks {} rows from {} on", part.shape(), count, first);
  shape[dim] = part.size(dim);
  return check_shape(ctx, "a part", part, shape);
}

bool is_count(int64_t number) { return number >= 0 && number <= INT32_MAX; }

// The result has at most `most_rows` after those that come before the parts.
Status prepare(Context& ctx, Join plan, int64_t dim, int64_t before, int64_t after, int64_t most_rows,
               Scalar fill) {
  Tensor& out = *plan.out;
  WICK_CHECK(ctx, !plan.parts.empty() && plan.rows.size() == 2 * plan.parts.size(), InvalidArgument,
             "it has {} parts and {} numbers for their rows, but takes two for each", plan.parts.size(),
             plan.rows.size());
  WICK_CHECK(ctx, is_count(before) && is_count(after), InvalidArgument,
             "it cannot add {} rows before and {} after", before, after);
  int64_t total = after;
  for (size_t i = 0; i < plan.rows.size(); ++i) {
    WICK_CHECK(ctx, is_count(plan.rows[i]), InvalidArgument, "{} is no row, or number of rows", plan.rows[i]);
    total += i % 2 == 1 ? plan.rows[i] : 0;
  }
  if (!is_numeric(out.dtype())) return unsupported_dtype(ctx, out.dtype());
  WICK_TRY(check_rank(ctx, "out", out, 1, kMaxRank));
  WICK_TRY(check_rank(ctx, "a part", plan.parts[0], out.rank(), out.rank()));
  WICK_TRY(wrap_dim(ctx, dim, out.rank(), plan.dim));
  Shape shape = plan.parts[0].shape();
  shape[plan.dim] = plan.is_stretched ? 1 : std::max<int64_t>(before + std::min(total, most_rows), 0);
  plan.before = static_cast<int32_t>(plan.is_stretched ? 0 : std::min(before, shape[plan.dim]));
  Status status = Status::Ok;
  plan.for_each_run([&](const Tensor& part, int64_t first, int64_t count, int64_t /*start*/) {
    if (status == Status::Ok) status = check_part(ctx, part, out, shape, plan.dim, first, count);
  });
  WICK_TRY(status);
  WICK_TRY(ctx.resize(out, shape));
  // Any other overlap than that of a part which can slide into its place takes a detour.
  bool is_staged = false;
  plan.for_each_part([&](const Tensor& part, const Region& from, const Region& to) {
    is_staged |=
        share_bytes(part, out) && !plan.can_slide(part, from, to) && !plan.is_in_place(part, from, to);
  });
  const auto stand_in = ctx.reserve<uint8_t>(is_staged ? out.nbytes() : 0);
  return ctx.then([plan, fill, is_staged, stand_in](Context& run) {
    plan.write(run, fill, is_staged ? run[stand_in] : plan.out->mutable_data());
    if (is_staged) std::memcpy(plan.out->mutable_data(), run[stand_in], plan.out->nbytes());
  });
}

Status join(Context& ctx, TensorList parts, int64_t dim, IntList rows, int64_t before, int64_t after,
            Scalar fill, Tensor& out) {
  return prepare(ctx, {parts, rows, &out}, dim, before, after, INT64_MAX, fill);
}

// The parts are the rows from `first` on of a tensor with `size` rows, and `padding` more of `fill`.
Status join_dynamic(Context& ctx, TensorList parts, int64_t dim, IntList rows, int64_t before, int64_t after,
                    Scalar fill, int64_t size, int64_t first, int64_t padding, bool stretches, Tensor& out) {
  WICK_CHECK(ctx, is_count(size) && is_count(first) && padding >= -INT32_MAX && padding <= INT32_MAX,
             InvalidArgument, "it cannot take the rows from {} on of {}, with a padding of {}", first, size,
             padding);
  Join plan{parts, rows, &out};
  plan.most = static_cast<int32_t>(std::max<int64_t>(size + std::min<int64_t>(padding, 0) - first, 0));
  plan.is_stretched = stretches && size == 1;
  return prepare(ctx, plan, dim, before, after, size + padding - first, fill);
}

}  // namespace

extern constexpr Op kJoinOut = op<join>("wick::join.out", kAnyDimOrder | kMindsOverlap);
extern constexpr Op kJoinDynamicOut =
    op<join_dynamic>("wick::join.dynamic_out", kAnyDimOrder | kMindsOverlap);

}  // namespace wick::ops
