// wick::join, which makes one tensor of some rows of several, for layers that run a band at a time. The plan
// puts a part where it belongs in the result if it can, and that part is then not copied.
#include <algorithm>
#include <cstring>

#include "kernels/core/checks.h"
#include "kernels/core/compute.h"
#include "kernels/core/dtypes.h"
#include "kernels/movement/region.h"

namespace wick::ops {
namespace {

struct Join {
  TensorList parts;
  IntList rows;  // The first and the count, for each part.
  int dim;
  int32_t before;
  Tensor* out;

  // Calls `visit(part, from, to)`, and returns the row after the last.
  template <class Visit>
  int64_t for_each_part(const Visit& visit) const {
    int64_t start = before;
    for (size_t i = 0; i < parts.size(); ++i) {
      const int64_t count = rows[2 * i + 1];
      visit(parts[i], Region(parts[i]).narrow(dim, rows[2 * i], count),
            Region(*out).narrow(dim, start, count));
      start += count;
    }
    return start;
  }

  bool is_in_place(const Tensor& part, const Region& from, const Region& to) const {
    const auto address = [](const Tensor& tensor, const Region& region) {
      return reinterpret_cast<uintptr_t>(tensor.data()) +
             static_cast<size_t>(region.offset) * tensor.element_bytes();
    };
    bool is_there = address(part, from) == address(*out, to) && from.shape == part.shape();
    for (int i = 0; i < from.rank(); ++i) is_there &= from.shape[i] == 1 || from.stride(i) == to.stride(i);
    return is_there;
  }

  void write(const Context& ctx, Scalar padding, void* target) const {
    const DType dtype = out->dtype();
    const auto copy = [&](const void* source, const Strides& strides, const Region& to) {
      if (to.shape.numel() > 0)
        copy_strided(ctx, to.shape, {dtype, source, strides},
                     {dtype, element_at(target, dtype, to.offset), to.strides});
    };
    const int64_t end = for_each_part([&](const Tensor& part, const Region& from, const Region& to) {
      if (target != out->data() || !is_in_place(part, from, to))
        copy(element_at(part.data(), dtype, from.offset), from.strides, to);
    });
    alignas(16) uint8_t element[16] = {};
    fill(padding, {dtype, element}, 1);
    copy(element, {}, Region(*out).narrow(dim, 0, before));
    copy(element, {}, Region(*out).narrow(dim, end, out->size(dim) - end));
  }

  bool overlaps_result(const Tensor& part) const {
    const auto start = reinterpret_cast<uintptr_t>(part.data());
    const auto other = reinterpret_cast<uintptr_t>(out->data());
    return start != 0 && other != 0 && start < other + out->nbytes() && other < start + part.nbytes();
  }
};

Status check_part(Context& ctx, const Tensor& part, const Tensor& out, int dim, int64_t first,
                  int64_t count) {
  WICK_TRY(check_dtype(ctx, "a part", part, out.dtype()));
  WICK_TRY(check_rank(ctx, "a part", part, out.rank(), out.rank()));
  WICK_CHECK(ctx, first >= 0 && count > 0 && first < part.size(dim) && count <= part.size(dim) - first,
             InvalidArgument, "a part of shape {} lacks {} rows from {} on", part.shape(), count, first);
  return Status::Ok;
}

Status join(Context& ctx, TensorList parts, int64_t dim, IntList rows, int64_t before, int64_t after,
            Scalar fill, Tensor& out) {
  WICK_CHECK(ctx, !parts.empty() && rows.size() == 2 * parts.size(), InvalidArgument,
             "it has {} parts and {} numbers for their rows, but takes two for each", parts.size(),
             rows.size());
  WICK_CHECK(ctx, std::min(before, after) >= 0 && std::max(before, after) <= INT32_MAX, InvalidArgument,
             "it cannot add {} rows before and {} after", before, after);
  if (!is_numeric(out.dtype())) return unsupported_dtype(ctx, out.dtype());
  Join plan{parts, rows, 0, static_cast<int32_t>(before), &out};
  WICK_TRY(check_rank(ctx, "out", out, 1, kMaxRank));
  WICK_TRY(wrap_dim(ctx, dim, out.rank(), plan.dim));
  Shape shape = parts[0].shape();
  int64_t total = before + after;
  for (size_t i = 0; i < parts.size(); ++i) {
    WICK_TRY(check_part(ctx, parts[i], out, plan.dim, rows[2 * i], rows[2 * i + 1]));
    shape[plan.dim] = parts[i].size(plan.dim);
    WICK_TRY(check_shape(ctx, "a part", parts[i], shape));
    total += rows[2 * i + 1];
  }
  shape[plan.dim] = total;
  WICK_TRY(ctx.resize(out, shape));
  // Any other overlap than that of a part in its place takes a detour.
  bool is_staged = false;
  plan.for_each_part([&](const Tensor& part, const Region& from, const Region& to) {
    is_staged |= plan.overlaps_result(part) && !plan.is_in_place(part, from, to);
  });
  const auto stand_in = ctx.reserve<uint8_t>(is_staged ? out.nbytes() : 0);
  return ctx.then([plan, fill, is_staged, stand_in](Context& run) {
    plan.write(run, fill, is_staged ? run[stand_in] : plan.out->mutable_data());
    if (is_staged) std::memcpy(plan.out->mutable_data(), run[stand_in], plan.out->nbytes());
  });
}

}  // namespace

extern constexpr Op kJoinOut = op<join>("wick::join.out", kAnyDimOrder | kMindsOverlap);

}  // namespace wick::ops
