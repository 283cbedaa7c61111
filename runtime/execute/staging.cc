#include "runtime/execute/staging.h"

#include "runtime/overlap.h"

namespace wick {
namespace {

// Calls `visit(param, tensor)` for each tensor that the operator sees.
template <class Visit>
void for_each_operand(const Op& op, const Args& args, const Visit& visit) {
  for (size_t i = 0; i < op.param_count; ++i)
    args.for_each_tensor(i, [&](Tensor& tensor) { visit(i, tensor); });
}

}  // namespace

// Precedes the elements of a stand-in. It has one size on every target, as scratch must.
struct alignas(kAlignment) Staging::StandIn {
  alignas(8) StandIn* previous;
  alignas(8) Tensor* tensor;
  alignas(8) void* home;
  bool written;
};

void Staging::show_c_order(bool shown) const {
  if (op_.has(kAnyDimOrder)) return;
  for_each_operand(op_, args_, [&](size_t /*param*/, Tensor& tensor) { tensor.staged_ = shown; });
}

size_t Staging::stand_in_bytes(size_t param, const Tensor& tensor) const {
  return is_written(param) && op_.has(kDataDependent) ? tensor.storage_bytes_ : tensor.nbytes();
}

bool Staging::overlaps_another(size_t param, const Tensor& tensor) const {
  const size_t bytes = stand_in_bytes(param, tensor);
  bool overlaps = false;
  for_each_operand(op_, args_, [&](size_t i, const Tensor& other) {
    if (i == param || &other == &tensor || !share_bytes(tensor, bytes, other)) return;
    overlaps = overlaps || !op_.has(kPointwise) || !coincide(tensor, other);
  });
  return overlaps;
}

bool Staging::needs_stand_in(size_t param, const Tensor& tensor) const {
  if (op_.has(kView) || tensor.data() == nullptr) return false;
  if (!op_.has(kAnyDimOrder) && tensor.dim_order_ != kCOrder) {
    const bool shape_is_final = !is_written(param) || !op_.has(kDataDependent);
    if (!shape_is_final || !same_layout(tensor.shape(), tensor.dim_order_, kCOrder)) return true;
  }
  return is_written(param) && !op_.has(kMindsOverlap) && overlaps_another(param, tensor);
}

Status Staging::prepare(Context& ctx) const {
  // One tensor in two roles cannot be given a stand-in for just one of them.
  for (size_t out = 0; out < op_.param_count && !op_.has(kPointwise); ++out) {
    if (!is_written(out)) continue;
    size_t twin = out;
    args_.for_each_tensor(out, [&](const Tensor& written) {
      for_each_operand(op_, args_, [&](size_t i, const Tensor& other) {
        if (twin == out && &other == &written) twin = i;
      });
    });
    WICK_CHECK(ctx, twin == out, Unsupported, "it writes to argument {}, which is also argument {}", out,
               twin);
  }
  show_c_order(true);
  const Status status = op_.prepare(ctx, args_);
  show_c_order(false);
  return status;
}

void Staging::reserve(Context& ctx) const {
  for_each_operand(op_, args_, [&](size_t i, const Tensor& tensor) {
    if (!needs_stand_in(i, tensor)) return;
    ctx.reserve<StandIn>(1);
    ctx.reserve<uint8_t>(stand_in_bytes(i, tensor));
  });
}

Status Staging::run(Context& ctx, const Plan& plan, uint8_t* area) const {
  // All are chosen before any is moved, so that the choice is the one that reserve() made.
  StandIn* last = nullptr;
  for_each_operand(op_, args_, [&](size_t i, Tensor& tensor) {
    if (!needs_stand_in(i, tensor)) return;
    StandIn* earlier = last;
    while (earlier != nullptr && earlier->tensor != &tensor) earlier = earlier->previous;
    if (earlier != nullptr) {
      earlier->written |= is_written(i);
      return;
    }
    last = new (area) StandIn{last, &tensor, tensor.data_, is_written(i)};
    area += sizeof(StandIn) + (stand_in_bytes(i, tensor) + kAlignment - 1) / kAlignment * kAlignment;
  });

  show_c_order(true);
  for (StandIn* in = last; in != nullptr; in = in->previous) {
    Tensor& tensor = *in->tensor;
    tensor.data_ = in + 1;
    if (in->written && !op_.has(kInPlace | kUpdates | kPointwise)) continue;
    copy_reordered(tensor.shape(), tensor.element_bytes(), in->home, tensor.dim_order_, tensor.data_,
                   tensor.dim_order());
  }
  const Status status = plan.run(plan.closure, ctx);
  for (StandIn* in = last; in != nullptr; in = in->previous) {
    Tensor& tensor = *in->tensor;
    if (in->written && status == Status::Ok) {
      copy_reordered(tensor.shape(), tensor.element_bytes(), tensor.data_, tensor.dim_order(), in->home,
                     tensor.dim_order_);
    }
    tensor.data_ = in->home;
  }
  show_c_order(false);
  return status;
}

}  // namespace wick
