// Operators that repeat, shift, interleave or blank out parts of a tensor.
#include <algorithm>
#include <cstring>

#include "kernels/core/checks.h"
#include "kernels/core/parallel.h"
#include "kernels/movement/region.h"

namespace wick::ops {
namespace {

// For an operator that is one copy once `arrange(from, to)` has given both tensors the same shape.
template <class Arrange>
Status rearrange(Context& ctx, const Tensor& self, const Shape& shape, Tensor& out, const Arrange& arrange) {
  WICK_TRY(set_output(ctx, out, self.dtype(), shape));
  if (out.numel() == 0) return Status::Ok;
  Region source(self);
  Region target(out);
  arrange(source, target);
  WICK_TRY(check_ranks(ctx, source, target));
  return ctx.then([&self, &out, arrange](Context& run) {
    Region from(self);
    Region to(out);
    arrange(from, to);
    copy_region(run, self, from, out, to);
  });
}

Status repeat(Context& ctx, const Tensor& self, IntList repeats, Tensor& out) {
  Shape shape = shape_from(repeats);
  const int added = shape.rank() - self.rank();
  bool is_valid = added >= 0 && shape.numel() >= 0;
  for (int dim = 0; is_valid && dim < self.rank(); ++dim)
    is_valid = !__builtin_mul_overflow(shape[added + dim], self.size(dim), &shape[added + dim]);
  WICK_CHECK(ctx, is_valid, InvalidArgument, "cannot repeat {} by {}", self.shape(), shape_from(repeats));
  return rearrange(ctx, self, shape, out, [added](Region& from, Region& to) {
    for (int dim = 0; dim < added; ++dim) from.insert(0, 1, 0);
    for (int dim = to.rank() - 1; dim >= 0; --dim) {
      const int64_t size = from.shape[dim];
      const int64_t times = to.shape[dim] / size;
      if (size == 1) {
        from.narrow(dim, 0, times, 0);
      } else if (times > 1) {
        from.insert(dim, times, 0);
        to.split(dim, times, size);
      }
    }
  });
}

// Makes both [..., C * r * r, H, W] and [..., C, H * r, W * r] into [..., C, H, r, W, r].
void align_pixels(Region& deep, Region& wide, int64_t r) {
  const int c = deep.rank() - 3;
  const ptrdiff_t channel = deep.stride(c);
  wide.split(c + 2, deep.shape[c + 2], r).split(c + 1, deep.shape[c + 1], r);
  deep.narrow(c, 0, wide.shape[c], r * r)
      .insert(c + 2, r, channel * static_cast<ptrdiff_t>(r))
      .append(r, channel);
}

template <bool kWidens>
Status shuffle_pixels(Context& ctx, const Tensor& self, int64_t r, Tensor& out) {
  WICK_TRY(check_rank(ctx, "self", self, 3, kMaxRank));
  Shape shape = self.shape();
  const int c = shape.rank() - 3;
  const bool divides = r > 0 && r <= INT32_MAX &&
                       (kWidens ? shape[c] % (r * r) == 0 : shape[c + 1] % r == 0 && shape[c + 2] % r == 0);
  WICK_CHECK(ctx, divides, InvalidArgument, "a factor of {} does not fit the shape {}", r, shape);
  const bool overflows = !kWidens && __builtin_mul_overflow(shape[c], r * r, &shape[c]);
  WICK_CHECK(ctx, !overflows, InvalidArgument, "a factor of {} is too large", r);
  if (kWidens) shape[c] /= r * r;
  for (const int dim : {c + 1, c + 2}) shape[dim] = kWidens ? shape[dim] * r : shape[dim] / r;
  return rearrange(ctx, self, shape, out, [r](Region& from, Region& to) {
    align_pixels(kWidens ? from : to, kWidens ? to : from, r);
  });
}

Status channel_shuffle(Context& ctx, const Tensor& self, int64_t groups, Tensor& out) {
  WICK_TRY(check_rank(ctx, "self", self, 3, kMaxRank));
  WICK_CHECK(ctx, groups > 0 && self.size(1) % groups == 0, InvalidArgument,
             "{} channels do not make {} groups", self.size(1), groups);
  return rearrange(ctx, self, self.shape(), out, [groups](Region& from, Region& to) {
    const int64_t members = from.shape[1] / groups;
    from.split(1, groups, members).swap(1, 2);
    to.split(1, members, groups);
  });
}

// Each dimension that moves falls into two parts, which change places.
void roll_parts(const Context& ctx, const Tensor& self, const IntList& shifts, const IntList& dims,
                Tensor& out) {
  Region whole(self);
  if (dims.empty() || self.rank() == 0) whole.drop(UINT32_MAX).append(static_cast<int64_t>(self.numel()), 1);
  int64_t net[kMaxRank] = {};
  for (size_t i = 0; i < shifts.size(); ++i) {
    const auto dim = static_cast<int>(dims.empty() ? 0 : (dims[i] + whole.rank()) % whole.rank());
    const int64_t size = whole.shape[dim];
    net[dim] = (net[dim] + shifts[i] % size + size) % size;
  }
  const auto moving = std::count_if(net, net + kMaxRank, [](int64_t shift) { return shift != 0; });
  for (uint32_t part = 0; part < 1U << moving; ++part) {
    Region from = whole;
    Region to = whole;
    uint32_t wraps = part;
    for (int dim = 0; dim < whole.rank(); ++dim) {
      if (net[dim] == 0) continue;
      const int64_t stays = whole.shape[dim] - net[dim];
      const bool wrapped = (wraps & 1) != 0;
      from.narrow(dim, wrapped ? stays : 0, wrapped ? net[dim] : stays);
      to.narrow(dim, wrapped ? 0 : net[dim], from.shape[dim]);
      wraps >>= 1;
    }
    copy_region(ctx, self, from, out, to);
  }
}

Status roll(Context& ctx, const Tensor& self, IntList shifts, IntList dims, Tensor& out) {
  WICK_CHECK(ctx, shifts.size() == std::max<size_t>(dims.size(), 1), InvalidArgument,
             "there are {} shifts for {} dimensions", shifts.size(), dims.size());
  WICK_TRY(set_output(ctx, out, self.dtype(), self.shape()));
  if (out.numel() == 0) return Status::Ok;
  int wrapped = 0;
  for (const int64_t dim : dims) WICK_TRY(wrap_dim(ctx, dim, self.rank(), wrapped));
  return ctx.then([&self, shifts, dims, &out](Context& run) { roll_parts(run, self, shifts, dims, out); });
}

template <bool kUpper>
Status triangle(Context& ctx, const Tensor& self, int64_t diagonal, Tensor& out) {
  WICK_TRY(check_rank(ctx, "self", self, 2, kMaxRank));
  WICK_TRY(set_output(ctx, out, self.dtype(), self.shape()));
  if (out.numel() == 0) return Status::Ok;
  const int64_t rows = self.size(self.rank() - 2);
  const int64_t columns = self.size(self.rank() - 1);
  // The first column on the right of the edge, in row 0.
  const int64_t edge = std::clamp(diagonal, -rows - 1, columns) + (kUpper ? 0 : 1);
  return ctx.then([&self, &out, rows, columns, edge](Context& run) {
    const auto length = static_cast<size_t>(columns);
    const size_t bytes = length * self.element_bytes();
    parallel_for(run, self.numel() / length, length, [&](size_t begin, size_t end, size_t /*thread*/) {
      for (size_t row = begin; row < end; ++row) {
        const int64_t column = std::clamp<int64_t>(edge + static_cast<int64_t>(row) % rows, 0, columns);
        const size_t left = static_cast<size_t>(column) * self.element_bytes();
        const size_t kept = row * bytes + (kUpper ? left : 0);
        uint8_t* result = out.mutable_data<uint8_t>();
        std::memcpy(result + kept, self.data<uint8_t>() + kept, kUpper ? bytes - left : left);
        std::memset(result + row * bytes + (kUpper ? 0 : left), 0, kUpper ? left : bytes - left);
      }
    });
  });
}

}  // namespace

extern constexpr Op kRepeatOut = op<repeat>("aten::repeat.out", kAnyDimOrder);
extern constexpr Op kPixelShuffleOut = op<shuffle_pixels<true>>("aten::pixel_shuffle.out", kAnyDimOrder);
extern constexpr Op kPixelUnshuffleOut = op<shuffle_pixels<false>>("aten::pixel_unshuffle.out", kAnyDimOrder);
extern constexpr Op kChannelShuffleOut = op<channel_shuffle>("aten::channel_shuffle.out", kAnyDimOrder);
extern constexpr Op kRollOut = op<roll>("aten::roll.out");
extern constexpr Op kTrilOut = op<triangle<false>>("aten::tril.out");
extern constexpr Op kTriuOut = op<triangle<true>>("aten::triu.out");

}  // namespace wick::ops
