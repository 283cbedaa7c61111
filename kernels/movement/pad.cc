// Padding. The list has two amounts for each dimension, from the last one back, and a negative one crops.
#include <algorithm>

#include "kernels/core/checks.h"
#include "kernels/movement/region.h"

namespace wick::ops {
namespace {

/// One padded dimension. The input lies at the output's positions from `begin` to `end`.
struct Padded {
  Padded(const Tensor& self, const IntList& pad, size_t pair)
      : dim(self.rank() - 1 - static_cast<int>(pair)),
        size(self.size(dim)),
        before(pad[2 * pair]),
        after(pad[2 * pair + 1]),
        total(before + size + after),
        begin(std::min(std::max<int64_t>(before, 0), total)),
        end(std::min(std::max<int64_t>(before + size, 0), total)) {}

  int dim;
  int64_t size, before, after, total, begin, end;
};

Status set_padded_output(Context& ctx, const Tensor& self, const IntList& pad, Tensor& out) {
  WICK_CHECK(ctx, pad.size() % 2 == 0 && pad.size() / 2 <= self.sizes().size(), InvalidArgument,
             "there are {} amounts of padding for the shape {}, expected two for each padded dimension",
             pad.size(), self.shape());
  for (const int64_t amount : pad) {
    WICK_CHECK(ctx, amount >= -INT32_MAX && amount <= INT32_MAX, InvalidArgument,
               "a padding of {} is out of range", amount);
  }
  Shape shape = self.shape();
  for (size_t pair = 0; pair < pad.size() / 2; ++pair) {
    const Padded axis(self, pad, pair);
    WICK_CHECK(ctx, axis.total >= 0, InvalidArgument, "a padding of {} and {} crops more than the size {}",
               axis.before, axis.after, axis.size);
    shape[axis.dim] = axis.total;
  }
  return set_output(ctx, out, self.dtype(), shape);
}

Status constant_pad(Context& ctx, const Tensor& self, IntList pad, Scalar value, Tensor& out) {
  if (value.to_double() != 0) WICK_TRY(check_numeric(ctx, self.dtype()));
  WICK_TRY(set_padded_output(ctx, self, pad, out));
  return ctx.then([&self, pad, value, &out](Context& run) {
    Region from(self);
    Region to(out);
    for (size_t pair = pad.size() / 2; pair-- > 0;) {
      const Padded axis(self, pad, pair);
      fill_region(run, value, out, Region(to).narrow(axis.dim, 0, axis.begin));
      fill_region(run, value, out, Region(to).narrow(axis.dim, axis.end, axis.total - axis.end));
      from.narrow(axis.dim, axis.begin - axis.before, axis.end - axis.begin);
      to.narrow(axis.dim, axis.begin, axis.end - axis.begin);
    }
    copy_region(run, self, from, out, to);
  });
}

enum class Border : uint8_t { Reflect, Replicate };

// Each dimension has a part before the input, the input and a part after it. Every combination is one copy.
void copy_with_borders(const Context& ctx, const Tensor& self, const IntList& pad, Border border,
                       Tensor& out) {
  const size_t pairs = pad.size() / 2;
  const int64_t step = border == Border::Reflect ? -1 : 0;
  for (int block = 0; block < (pairs == 1 ? 3 : pairs == 2 ? 9 : 27); ++block) {
    Region from(self);
    Region to(out);
    int parts = block;
    for (size_t pair = 0; pair < pairs; ++pair, parts /= 3) {
      const Padded axis(self, pad, pair);
      const int part = parts % 3;
      const int64_t limits[] = {0, axis.begin, axis.end, axis.total};
      const int64_t length = limits[part + 1] - limits[part];
      const int64_t first = limits[part] - axis.before;
      const int64_t edge = part == 0 ? 0 : axis.size - 1;
      from.narrow(axis.dim, part == 1 ? first : edge + step * (first - edge), length, part == 1 ? 1 : step);
      to.narrow(axis.dim, limits[part], length);
    }
    copy_region(ctx, self, from, out, to);
  }
}

Status pad_from_borders(Context& ctx, const Tensor& self, IntList pad, Border border, int dims, Tensor& out) {
  WICK_TRY(check_rank(ctx, "self", self, dims + 1, dims + 2));
  WICK_CHECK(ctx, pad.size() == 2 * static_cast<size_t>(dims), InvalidArgument,
             "there are {} amounts of padding, expected {}", pad.size(), 2 * dims);
  for (size_t i = 0; i < pad.size(); ++i) {
    const int64_t size = self.size(self.rank() - 1 - static_cast<int>(i / 2));
    WICK_CHECK(ctx, size > 0 && (border == Border::Replicate || pad[i] < size), InvalidArgument,
               "a size of {} is too small for a padding of {}", size, pad[i]);
  }
  WICK_TRY(set_padded_output(ctx, self, pad, out));
  return ctx.then(
      [&self, pad, border, &out](Context& run) { copy_with_borders(run, self, pad, border, out); });
}

template <Border kBorder, int kDims>
Status border_pad(Context& ctx, const Tensor& self, IntList pad, Tensor& out) {
  return pad_from_borders(ctx, self, pad, kBorder, kDims, out);
}

}  // namespace

extern constexpr Op kConstantPadNdOut = op<constant_pad>("aten::constant_pad_nd.out", kAnyDimOrder);
extern constexpr Op kReflectionPad1dOut =
    op<border_pad<Border::Reflect, 1>>("aten::reflection_pad1d.out", kAnyDimOrder);
extern constexpr Op kReflectionPad2dOut =
    op<border_pad<Border::Reflect, 2>>("aten::reflection_pad2d.out", kAnyDimOrder);
extern constexpr Op kReflectionPad3dOut =
    op<border_pad<Border::Reflect, 3>>("aten::reflection_pad3d.out", kAnyDimOrder);
extern constexpr Op kReplicationPad1dOut =
    op<border_pad<Border::Replicate, 1>>("aten::replication_pad1d.out", kAnyDimOrder);
extern constexpr Op kReplicationPad2dOut =
    op<border_pad<Border::Replicate, 2>>("aten::replication_pad2d.out", kAnyDimOrder);
extern constexpr Op kReplicationPad3dOut =
    op<border_pad<Border::Replicate, 3>>("aten::replication_pad3d.out", kAnyDimOrder);

}  // namespace wick::ops
