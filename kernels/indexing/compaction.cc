// Operators that pack, unpack or list the places that a tensor's values single out.
#include <algorithm>

#include "kernels/core/checks.h"
#include "kernels/core/compute.h"
#include "kernels/core/cursor.h"
#include "kernels/indexing/lookup.h"
#include "kernels/indexing/mask.h"

namespace wick::ops {
namespace {

Shape joint_shape(const Tensor& self, const Tensor& mask) {
  Shape shape = (self.rank() > mask.rank() ? self : mask).shape();
  const Tensor& other = self.rank() > mask.rank() ? mask : self;
  for (int dim = 0; dim < other.rank(); ++dim)
    if (other.size(dim) != 1) shape[shape.rank() - other.rank() + dim] = other.size(dim);
  return shape;
}

Status check_masked(Context& ctx, const Tensor& self, const Tensor& mask) {
  if (!is_mask(mask)) return check_dtype(ctx, "mask", mask, DType::Bool);
  Shape shape = self.shape();
  WICK_TRY(broadcast_with(ctx, shape, mask.shape()));
  WICK_CHECK(ctx, shape.numel() >= 0 && shape.numel() <= PTRDIFF_MAX, InvalidArgument,
             "the broadcast shape {} is too large", shape);
  return Status::Ok;
}

// Of the mask when it is broadcast to `shape`.
size_t count_selected(const Tensor& mask, const Shape& shape) {
  return mask.numel() == 0 ? 0 : count_true(mask) * (static_cast<size_t>(shape.numel()) / mask.numel());
}

// Calls `visit(offset, step, done, count)` for each stretch of elements of `tensor` that the mask selects,
// in C order. `done` is the number in the stretches before.
template <class Visit>
void for_each_stretch(const Tensor& tensor, const Tensor& mask, const Shape& shape, const Visit& visit) {
  auto left = static_cast<size_t>(shape.numel());
  if (left == 0) return;
  Cursor place(shape, broadcast_strides(tensor, shape));
  Cursor flag(shape, broadcast_strides(mask, shape));
  for (ptrdiff_t done = 0; left > 0;) {
    const uint8_t* flags = mask.data<uint8_t>() + flag.offset();
    const bool selected = flags[0] != 0;
    const size_t limit = std::min(place.left_in_run(), flag.left_in_run());
    size_t count = 1;
    while (count < limit && (flags[static_cast<ptrdiff_t>(count) * flag.step()] != 0) == selected) ++count;
    if (selected) {
      visit(place.offset(), place.step(), done, count);
      done += static_cast<ptrdiff_t>(count);
    }
    place.advance(count);
    flag.advance(count);
    left -= count;
  }
}

// When the tensor and the mask each stretch the other, a walk over all places takes the product of their
// sizes, however few are selected. This visits only those, from a list of the mask's true positions in C
// order.
struct SparseSelection {
  const Tensor& self;
  const Tensor& mask;
  Tensor& out;
  Shape shape = joint_shape(self, mask);
  Strides strides = broadcast_strides(self, shape);
  ptrdiff_t done = 0;

  void run(size_t* positions) {
    size_t* end = positions;
    Cursor flag(mask.shape(), mask.strides());
    for (size_t i = 0; i < mask.numel(); ++i, flag.advance(1)) {
      if (mask.data<uint8_t>()[flag.offset()] != 0) *end++ = i;
    }
    copy(0, 0, positions, end, mask.numel());
  }

  // The positions agree in the dimensions before `dim`, which leave `block` elements of the mask.
  void copy(int dim, ptrdiff_t offset, const size_t* first, const size_t* end, size_t block) {
    if (dim == shape.rank()) return convert(row_of(self, offset), mutable_row_of(out, done++), 1);
    const ptrdiff_t stride = strides[static_cast<size_t>(dim)];
    const int mask_dim = dim - (shape.rank() - mask.rank());
    if (mask_dim < 0 || mask.size(mask_dim) == 1) {
      for (ptrdiff_t i = 0; i < shape[dim]; ++i) copy(dim + 1, offset + i * stride, first, end, block);
      return;
    }
    const size_t inner = block / static_cast<size_t>(shape[dim]);
    while (first < end) {
      const size_t* next = std::lower_bound(first, end, (*first / inner + 1) * inner);
      copy(dim + 1, offset + static_cast<ptrdiff_t>(*first % block / inner) * stride, first, next, inner);
      first = next;
    }
  }
};

Status masked_select(Context& ctx, const Tensor& self, const Tensor& mask, Tensor& out) {
  WICK_TRY(check_masked(ctx, self, mask));
  WICK_TRY(check_dtype(ctx, "the output", out, self.dtype()));
  // The exporter bounds the result by `self` alone, so such a model would fail once the mask selects more.
  const int64_t planned = out.bounds().numel();
  WICK_CHECK(ctx, planned != self.bounds().numel() || joint_shape(self, mask).numel() <= planned, Unsupported,
             "a mask of shape {} can select more than the {} elements that the exporter planned for.\n"
             "Expand the tensor to the mask's shape in the model, and export it again.",
             mask.shape(), planned);
  const bool is_sparse =
      static_cast<size_t>(joint_shape(self, mask).numel()) > std::max(self.numel(), mask.numel());
  const auto positions = ctx.reserve<size_t>(is_sparse ? mask.numel() : 0);
  return ctx.then([&self, &mask, &out, is_sparse, positions](Context& run) {
    const Shape shape = joint_shape(self, mask);
    WICK_TRY(run.resize(out, {static_cast<int64_t>(count_selected(mask, shape))}));
    if (out.numel() == 0) return Status::Ok;
    if (is_sparse) {
      SparseSelection{self, mask, out}.run(run[positions]);
      return Status::Ok;
    }
    for_each_stretch(self, mask, shape, [&](ptrdiff_t offset, ptrdiff_t step, ptrdiff_t done, size_t count) {
      convert(row_of(self, offset, step), mutable_row_of(out, done), count);
    });
    return Status::Ok;
  });
}

Status masked_scatter(Context& ctx, const Tensor& self, const Tensor& mask, const Tensor& source,
                      Tensor& out) {
  WICK_TRY(check_masked(ctx, self, mask));
  WICK_TRY(check_dtype(ctx, "source", source, self.dtype()));
  WICK_TRY(set_output(ctx, out, self.dtype(), joint_shape(self, mask)));
  return ctx.then([&self, &mask, &source, &out](Context& run) {
    const Shape shape = out.shape();
    const size_t needed = count_selected(mask, shape);
    WICK_CHECK(run, needed <= source.numel(), InvalidArgument,
               "the mask selects {} places, but source has {} elements", needed, source.numel());
    copy_tensor(run, self, out);
    for_each_stretch(out, mask, shape, [&](ptrdiff_t offset, ptrdiff_t step, ptrdiff_t done, size_t count) {
      convert(row_of(source, done), mutable_row_of(out, offset, step), count);
    });
    return Status::Ok;
  });
}

// Counts the elements that are not zero, and writes the positions of the first `limit` of them.
size_t list_nonzero(const Context& ctx, const Tensor& self, int64_t* positions, size_t limit) {
  uint8_t flags[kBlockBytes];
  size_t found = 0;
  for (size_t begin = 0; begin < self.numel(); begin += kBlockBytes) {
    const size_t count = std::min(kBlockBytes, self.numel() - begin);
    convert(row_of(self, static_cast<ptrdiff_t>(begin)), {DType::Bool, flags}, count, ctx.fast_loops());
    for (size_t i = 0; i < count; ++i) {
      if (flags[i] == 0 || found++ >= limit) continue;
      size_t rest = begin + i;
      for (int dim = self.rank() - 1; dim >= 0; --dim) {
        const auto size = static_cast<size_t>(self.size(dim));
        positions[dim] = static_cast<int64_t>(rest % size);
        rest /= size;
      }
      positions += self.rank();
    }
  }
  return found;
}

Status nonzero(Context& ctx, const Tensor& self, Tensor& out) {
  WICK_TRY(check_numeric(ctx, self.dtype()));
  WICK_TRY(check_dtype(ctx, "the output", out, DType::Int64));
  return ctx.then([&self, &out](Context& run) {
    const size_t count = list_nonzero(run, self, nullptr, 0);
    WICK_TRY(run.resize(out, {static_cast<int64_t>(count), self.rank()}));
    list_nonzero(run, self, out.mutable_data<int64_t>(), count);
    return Status::Ok;
  });
}

Status nonzero_static(Context& ctx, const Tensor& self, int64_t size, int64_t fill_value, Tensor& out) {
  WICK_TRY(check_numeric(ctx, self.dtype()));
  WICK_TRY(set_output(ctx, out, DType::Int64, {size, self.rank()}));
  return ctx.then([&self, fill_value, &out](Context& run) {
    std::fill_n(out.mutable_data<int64_t>(), out.numel(), fill_value);
    list_nonzero(run, self, out.mutable_data<int64_t>(), static_cast<size_t>(out.size(0)));
  });
}

Status repeat_interleave(Context& ctx, const Tensor& repeats, std::optional<int64_t> output_size,
                         Tensor& out) {
  WICK_TRY(check_rank(ctx, "repeats", repeats, 1, 1));
  WICK_TRY(check_index_dtype(ctx, "repeats", repeats));
  WICK_TRY(check_index_dtype(ctx, "the output", out));
  if (output_size) WICK_TRY(ctx.resize(out, {*output_size}));
  return ctx.then([input = InputAs<int64_t>(ctx, repeats), output_size, &out](Context& run) {
    const Span<const int64_t> counts(input.read(run), input.tensor().numel());
    int64_t total = 0;
    for (const int64_t count : counts) {
      WICK_CHECK(run, count >= 0 && count <= INT32_MAX, InvalidArgument, "cannot repeat an element {} times",
                 count);
      total += count;
    }
    WICK_CHECK(run, total == output_size.value_or(total), InvalidArgument,
               "the repeats add up to {}, but output_size is {}", total, *output_size);
    WICK_TRY(run.resize(out, {total}));
    ptrdiff_t done = 0;
    for (size_t i = 0; i < counts.size(); ++i) {
      fill(i, mutable_row_of(out, done), static_cast<size_t>(counts[i]));
      done += static_cast<ptrdiff_t>(counts[i]);
    }
    return Status::Ok;
  });
}

}  // namespace

extern constexpr Op kMaskedSelectOut =
    op<masked_select>("aten::masked_select.out", kAnyDimOrder | kDataDependent);
extern constexpr Op kMaskedScatterOut = op<masked_scatter>("aten::masked_scatter.out");
extern constexpr Op kNonzeroOut = op<nonzero>("aten::nonzero.out", kDataDependent);
extern constexpr Op kNonzeroStaticOut = op<nonzero_static>("aten::nonzero_static.out");
extern constexpr Op kRepeatInterleaveTensorOut =
    op<repeat_interleave>("aten::repeat_interleave.Tensor_out", kDataDependent);

}  // namespace wick::ops
