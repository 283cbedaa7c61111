// Maxima and averages of 8-bit activations.
#include "kernels/core/blocks.h"
#include "kernels/core/parallel.h"
#include "kernels/integer/fixed_point.h"
#include "kernels/integer/windows.h"

namespace wick::ops {
namespace {

using integer::kHeight;
using integer::Reach;

Status slide(Context& ctx, const Tensor& input, IntList kernel_size, IntList stride, IntList padding,
             bool ceil_mode, Sliding& window, Tensor& out) {
  WICK_TRY(read_pooling_window(ctx, input, 2, kernel_size, stride, padding, window));
  Shape shape = input.shape();
  WICK_TRY(integer::place_windows(ctx, input, 2, window, ceil_mode, shape));
  return ctx.resize(out, shape);
}

// For channels-last images. A constant number of neighbouring channels makes loops that compilers vectorize.
template <class Total, size_t kLanes, class Fold, class Finish>
void pool_line(const Tensor& input, const Sliding& window, Tensor& out, size_t line, Fold fold,
               Finish finish) {
  const Volume from(input, 2);
  const Volume to(out, 2);
  const ptrdiff_t n = as_offset(line) / to.sizes[kHeight];
  const ptrdiff_t y = as_offset(line) % to.sizes[kHeight];
  const Reach rows(window, from, kHeight, y);
  for (ptrdiff_t x = 0; x < to.sizes[kWidth]; ++x) {
    const Reach columns(window, from, kWidth, x);
    const auto to_byte = finish(rows.count * columns.count, y, x);
    for (ptrdiff_t next = 0; next < to.channels; next += kLanes) {
      const ptrdiff_t c = std::min(next, to.channels - as_offset(kLanes));
      const uint8_t* corner = input.data<uint8_t>() + from.offset(n, c, 0, 0) + rows.offset + columns.offset;
      Total totals[kLanes] = {};
      for (ptrdiff_t i = 0; i < rows.count; ++i) {
        for (ptrdiff_t j = 0; j < columns.count; ++j) {
          const uint8_t* bytes = corner + i * rows.step + j * columns.step;
          for (size_t lane = 0; lane < kLanes; ++lane) totals[lane] = fold(totals[lane], bytes[lane]);
        }
      }
      std::transform(totals, totals + kLanes, out.mutable_data<uint8_t>() + to.offset(n, c, 0, y, x),
                     to_byte);
    }
  }
}

// Writes `finish(taps, y, x)(total)` for each window, where the total is `fold` over its bytes.
template <class Total, class Fold, class Finish>
void pool([[maybe_unused]] const Context& ctx, const Tensor& input, const Sliding& window, Tensor& out,
          const Fold& fold, const Finish& finish) {
  const Volume from(input, 2);
  const Volume to(out, 2);
  if constexpr (!kSmallBlocks) {
    if (from.has_dense_channels() && to.has_dense_channels() && to.channels >= 16) {
      const auto loop =
          to.channels >= 64 ? pool_line<Total, 64, Fold, Finish> : pool_line<Total, 16, Fold, Finish>;
      const auto lines = static_cast<size_t>(to.batch * to.sizes[kHeight]);
      return parallel_for(ctx, lines, input.numel() / lines,
                          [&](size_t begin, size_t end, size_t /*thread*/) {
                            for (size_t line = begin; line < end; ++line)
                              loop(input, window, out, line, fold, finish);
                          });
    }
  }
  for (ptrdiff_t plane = 0; plane < to.batch * to.channels; ++plane) {
    const ptrdiff_t n = plane / to.channels;
    const ptrdiff_t c = plane % to.channels;
    const auto result = [&](const Reach& rows, const Reach& columns, ptrdiff_t y, ptrdiff_t x) {
      const uint8_t* corner = input.data<uint8_t>() + from.offset(n, c, 0, 0) + rows.offset + columns.offset;
      Total total = 0;
      for (ptrdiff_t i = 0; i < rows.count; ++i) {
        for (ptrdiff_t j = 0; j < columns.count; ++j)
          total = fold(total, corner[i * rows.step + j * columns.step]);
      }
      return finish(rows.count * columns.count, y, x)(total);
    };
    integer::fill_plane(window, from, to, out.mutable_data<uint8_t>() + to.offset(n, c, 0, 0), result);
  }
}

Status max_pool2d(Context& ctx, const Tensor& input, IntList kernel_size, IntList stride, IntList padding,
                  IntList dilation, bool ceil_mode, Tensor& out) {
  WICK_TRY(integer::check_bytes(ctx, "input", input));
  WICK_TRY(check_dtype(ctx, "out", out, input.dtype()));
  Sliding window;
  WICK_TRY(read_per_axis(ctx, "dilation", dilation, 2, 1, true, window.dilation));
  WICK_TRY(slide(ctx, input, kernel_size, stride, padding, ceil_mode, window, out));
  return ctx.then([&input, &out, window](Context& run) {
    const uint8_t flip = integer::sign_flip(input);
    pool<uint8_t>(
        run, input, window, out,
        [flip](uint8_t best, uint8_t byte) { return std::max<uint8_t>(best, byte ^ flip); },
        [flip](ptrdiff_t /*taps*/, ptrdiff_t /*y*/, ptrdiff_t /*x*/) {
          return [flip](uint8_t best) { return static_cast<uint8_t>(best ^ flip); };
        });
  });
}

struct Average {
  integer::Decoder decode;
  integer::Encoder encode;
  float scale = 0;

  Status prepare(Context& ctx, const Tensor& input, int64_t zero_point, double given_scale, const Tensor& out,
                 int64_t out_zero_point, int64_t out_min, int64_t out_max) {
    WICK_TRY(decode.prepare(ctx, "input", input, zero_point));
    WICK_TRY(integer::check_scale(ctx, "scale", given_scale));
    scale = static_cast<float>(given_scale);
    return encode.prepare(ctx, out, out_zero_point, out_min, out_max);
  }
  static Status check_count(Context& ctx, int64_t count) {
    WICK_CHECK(ctx, count <= INT32_MAX, InvalidArgument, "it averages {} elements, over {}", count,
               INT32_MAX);
    return Status::Ok;
  }
  // That of no elements is the zero point.
  auto of(ptrdiff_t count) const {
    return [to_byte = encode,
            scaled = integer::Multiplier(scale / static_cast<float>(std::max<ptrdiff_t>(count, 1)))](
               int64_t sum) { return to_byte(scaled(sum)); };
  }
};

Status avg_pool2d(Context& ctx, const Tensor& input, int64_t zero_point, IntList kernel_size, IntList stride,
                  IntList padding, bool ceil_mode, bool count_include_pad, double scale,
                  int64_t out_zero_point, int64_t out_min, int64_t out_max, Tensor& out) {
  Average average;
  WICK_TRY(average.prepare(ctx, input, zero_point, scale, out, out_zero_point, out_min, out_max));
  Sliding window;
  WICK_TRY(slide(ctx, input, kernel_size, stride, padding, ceil_mode, window, out));
  WICK_TRY(Average::check_count(ctx, int64_t{window.kernel[kHeight]} * window.kernel[kWidth]));
  return ctx.then([&input, &out, window, average, count_include_pad](Context& run) {
    // With ceil_mode a window can pass the padding, and that part never counts.
    const auto padded_taps = [&](int axis, ptrdiff_t place) {
      const int64_t end = input.size(input.rank() - kAxes + axis) + window.padding[axis];
      return static_cast<ptrdiff_t>(std::min<int64_t>(window.kernel[axis], end - window.start(axis, place)));
    };
    pool<int64_t>(
        run, input, window, out,
        [decode = average.decode](int64_t sum, uint8_t byte) { return sum + decode(byte); },
        [&](ptrdiff_t taps, ptrdiff_t y, ptrdiff_t x) {
          return average.of(count_include_pad ? padded_taps(kHeight, y) * padded_taps(kWidth, x) : taps);
        });
  });
}

Status mean(Context& ctx, const Tensor& input, int64_t zero_point, IntList dims, bool keepdim, double scale,
            int64_t out_zero_point, int64_t out_min, int64_t out_max, Tensor& out) {
  Average average;
  WICK_TRY(average.prepare(ctx, input, zero_point, scale, out, out_zero_point, out_min, out_max));
  WICK_TRY(check_rank(ctx, "input", input, 1, kMaxRank));
  uint32_t mask = 0;
  WICK_TRY(wrap_dims(ctx, dims, input.rank(), mask));
  const uint32_t lowest_bit = mask & (0U - mask);
  WICK_CHECK(ctx, mask != 0 && ((mask + lowest_bit) & mask) == 0, Unsupported,
             "dim is {}, expected neighbouring dimensions", shape_from(dims));
  Shape shape;
  int64_t count = 1;
  int last = 0;
  for (int dim = 0; dim < input.rank(); ++dim) {
    const bool is_reduced = (mask >> dim & 1U) != 0;
    if (!is_reduced || keepdim) shape.push_back(is_reduced ? 1 : input.size(dim));
    if (!is_reduced) continue;
    count *= input.size(dim);
    WICK_TRY(Average::check_count(ctx, count));
    last = dim;
  }
  WICK_TRY(ctx.resize(out, shape));
  const size_t inner = Around(input, last).inner;
  return ctx.then([&input, &out, average, inner, size = static_cast<size_t>(count)](Context& /*run*/) {
    for (size_t i = 0; i < out.numel(); ++i) {
      const size_t first = i / inner * size * inner + i % inner;
      int64_t sum = 0;
      for (size_t k = 0; k < size; ++k) sum += average.decode(input.data<uint8_t>()[first + k * inner]);
      out.mutable_data<uint8_t>()[i] = average.of(static_cast<ptrdiff_t>(size))(sum);
    }
  });
}

}  // namespace

extern constexpr Op kIntegerMaxPool2dOut = op<max_pool2d>("wick::integer_max_pool2d.out", kAnyDimOrder);
extern constexpr Op kIntegerAvgPool2dOut = op<avg_pool2d>("wick::integer_avg_pool2d.out", kAnyDimOrder);
extern constexpr Op kIntegerMeanOut = op<mean>("wick::integer_mean.out");

}  // namespace wick::ops
