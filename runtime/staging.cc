#include "runtime/staging.h"

#include <algorithm>

namespace wick {
namespace {

bool overlap(const Tensor& a, size_t a_bytes, const Tensor& b) {
  const auto a_start = reinterpret_cast<uintptr_t>(a.data());
  const auto b_start = reinterpret_cast<uintptr_t>(b.data());
  return a_bytes > 0 && b.numel() > 0 && a_start < b_start + b.nbytes() && b_start < a_start + a_bytes;
}

bool same_places(const Tensor& a, const Tensor& b) {
  return a.data() == b.data() && a.element_bytes() == b.element_bytes() && a.shape() == b.shape() &&
         same_layout(a.shape(), a.dim_order(), b.dim_order());
}

}  // namespace

// Precedes the elements of a stand-in.
struct alignas(kAlignment) Staging::StandIn {
  StandIn* previous;
  Tensor* tensor;
  void* home;
  bool written;
};

void Staging::show_c_order(bool shown) const {
  if (op_.has(kAnyDimOrder)) return;
  for (size_t i = 0; i < op_.param_count; ++i)
    args_.for_each_tensor(i, [&](Tensor& t) { t.staged_ = shown; });
}

size_t Staging::stand_in_bytes(size_t param, const Tensor& tensor) const {
  return is_written(param) && op_.has(kDataDependent) ? tensor.storage_bytes_ : tensor.nbytes();
}

bool Staging::overlaps_another(size_t param, const Tensor& tensor) const {
  const size_t bytes = stand_in_bytes(param, tensor);
  bool found = false;
  for (size_t i = 0; i < op_.param_count && !found; ++i) {
    if (i == param) continue;
    args_.for_each_tensor(i, [&](const Tensor& other) {
      if (&other == &tensor || !overlap(tensor, bytes, other)) return;
      found |= !op_.has(kPointwise) || !same_places(tensor, other);
    });
  }
  return found;
}

bool Staging::needs_stand_in(size_t param, const Tensor& tensor) const {
  if (op_.has(kView) || tensor.data() == nullptr) return false;
  if (!op_.has(kAnyDimOrder) && tensor.dim_order_ != kCOrder) {
    const bool shape_is_final = !is_written(param) || !op_.has(kDataDependent);
    if (!shape_is_final || !same_layout(tensor.shape(), tensor.dim_order_, kCOrder)) return true;
  }
  return is_written(param) && overlaps_another(param, tensor);
}

Status Staging::prepare(Context& ctx) const {
  // One tensor in two roles cannot be given a stand-in for just one of them.
  for (size_t out = 0; out < op_.param_count && !op_.has(kPointwise); ++out) {
    if (!is_written(out)) continue;
    for (size_t i = 0; i < op_.param_count; ++i) {
      bool shared = false;
      if (i != out) {
        args_.for_each_tensor(out, [&](const Tensor& written) {
          args_.for_each_tensor(i, [&](const Tensor& other) { shared |= &other == &written; });
        });
      }
      WICK_CHECK(ctx, !shared, Unsupported, "it writes to argument {}, which is also argument {}", out, i);
    }
  }
  show_c_order(true);
  const Status status = op_.prepare(ctx, args_);
  show_c_order(false);
  return status;
}

void Staging::reserve(Context& ctx) const {
  for (size_t i = 0; i < op_.param_count; ++i) {
    args_.for_each_tensor(i, [&](const Tensor& tensor) {
      if (!needs_stand_in(i, tensor)) return;
      ctx.reserve<StandIn>(1);
      ctx.reserve<uint8_t>(stand_in_bytes(i, tensor));
    });
  }
}

Status Staging::run(Context& ctx, const Plan& plan, uint8_t* area) const {
  // All are chosen before any is moved, so that the choice is the one that reserve() made.
  StandIn* last = nullptr;
  for (size_t i = 0; i < op_.param_count; ++i) {
    args_.for_each_tensor(i, [&](Tensor& tensor) {
      if (!needs_stand_in(i, tensor)) return;
      for (StandIn* earlier = last; earlier != nullptr; earlier = earlier->previous) {
        if (earlier->tensor != &tensor) continue;
        earlier->written |= is_written(i);
        return;
      }
      last = new (area) StandIn{last, &tensor, tensor.data_, is_written(i)};
      area += sizeof(StandIn) + (stand_in_bytes(i, tensor) + kAlignment - 1) / kAlignment * kAlignment;
    });
  }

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
