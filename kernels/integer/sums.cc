// Sums of 8-bit activations, and the change of scale, which is a sum of one term.
#include "kernels/core/blocks.h"
#include "kernels/core/cursor.h"
#include "kernels/core/fast_loops.h"
#include "kernels/core/parallel.h"
#include "kernels/core/strided_copy.h"
#include "kernels/integer/fixed_point.h"
#include "kernels/reduction/fast_rows.h"

namespace wick::ops {
namespace {

constexpr int kFractionBits = 32;

struct Term {
  const Tensor* tensor = nullptr;
  integer::Decoder decode;
  int64_t scale = 0;  // In fixed point.

  Status prepare(Context& ctx, const char* name, const Tensor& given, int64_t zero_point,
                 double given_scale) {
    WICK_TRY(integer::check_scale(ctx, "a scale", given_scale));
    tensor = &given;
    scale = static_cast<int64_t>(given_scale * static_cast<double>(int64_t{1} << kFractionBits));
    return decode.prepare(ctx, name, given, zero_point);
  }
  Cursor walk_like(const Tensor& out) const {
    return {out.shape(), broadcast_strides(*tensor, out.shape()), out.dim_order()};
  }
  bool lies_like(const Tensor& out) const {
    return tensor->shape() == out.shape() && same_layout(out.shape(), tensor->dim_order(), out.dim_order());
  }
  // float32 holds a sum to a small share of a step, unless a scale is huge.
  bool suits_floats() const { return scale <= int64_t{16} << kFractionBits; }
  // Its bytes in the order of `out`, which are copied to `staged` if they are not so already.
  LevelTerm levels_like(const Context& ctx, const Tensor& out, uint8_t* staged) const {
    if (!lies_like(out)) {
      copy_strided(ctx, out.shape(), {DType::UInt8, tensor->data(), broadcast_strides(*tensor, out.shape())},
                   {DType::UInt8, staged, out.strides()});
    }
    return {lies_like(out) ? tensor->data<uint8_t>() : staged, decode.flip(), decode.zero(),
            static_cast<float>(scale) * 0x1p-32F};
  }
  int64_t next(Cursor& cursor) const {
    const uint8_t byte = tensor->data<uint8_t>()[cursor.offset()];
    cursor.advance(1);
    return decode(byte) * scale;
  }
};

[[maybe_unused]] Status sum_in_vectors(Context& ctx, const Term& first, const Term& second,
                                       integer::Encoder encode, Tensor& out) {
  const size_t gap = first.lies_like(out) ? 0 : out.numel();
  const auto staged = ctx.reserve<uint8_t>(uint64_t{gap} + (second.lies_like(out) ? 0 : out.numel()));
  return ctx.then([first, second, encode, &out, staged, gap](Context& run) {
    const Rounding<float> rounding{1, 0, static_cast<float>(encode.zero_point()),
                                   static_cast<float>(encode.low()), static_cast<float>(encode.high())};
    const LevelTerm terms[] = {first.levels_like(run, out, run[staged]),
                               second.levels_like(run, out, run[staged] + gap)};
    parallel_for(run, out.numel(), 1, [&](size_t begin, size_t end, size_t /*thread*/) {
      const auto part = [&](LevelTerm term) { return term.bytes += begin, term; };
      run.fast_loops()->rows->add_levels(part(terms[0]), part(terms[1]), rounding,
                                         out.mutable_data<uint8_t>() + begin, end - begin);
    });
  });
}

// `second` may have no tensor.
Status sum(Context& ctx, const Term& first, const Term& second, int64_t out_zero_point, int64_t out_min,
           int64_t out_max, Tensor& out) {
  integer::Encoder encode;
  WICK_TRY(encode.prepare(ctx, out, out_zero_point, out_min, out_max));
  Shape shape = first.tensor->shape();
  if (second.tensor != nullptr) WICK_TRY(broadcast_with(ctx, shape, second.tensor->shape()));
  WICK_TRY(ctx.resize(out, shape));
  if constexpr (!kSmallBlocks) {
    const Term other = second.tensor != nullptr ? second : Term{first.tensor, {}, 0};
    if (ctx.fast_loops() != nullptr && out.numel() > 0 && first.suits_floats() && other.suits_floats())
      return sum_in_vectors(ctx, first, other, encode, out);
  }
  return ctx.then([first, second, encode, &out](Context& /*run*/) {
    if (out.numel() == 0) return;
    const bool has_second = second.tensor != nullptr;
    Cursor in_first = first.walk_like(out);
    Cursor in_second = (has_second ? second : first).walk_like(out);
    for (size_t i = 0; i < out.numel(); ++i) {
      const int64_t total = first.next(in_first) + (has_second ? second.next(in_second) : 0);
      out.mutable_data<uint8_t>()[i] = encode(integer::shift_and_round(total, kFractionBits));
    }
  });
}

Status add(Context& ctx, const Tensor& input, int64_t zero_point, const Tensor& other,
           int64_t other_zero_point, double scale, double other_scale, int64_t out_zero_point,
           int64_t out_min, int64_t out_max, Tensor& out) {
  Term first;
  Term second;
  WICK_TRY(first.prepare(ctx, "input", input, zero_point, scale));
  WICK_TRY(second.prepare(ctx, "other", other, other_zero_point, other_scale));
  return sum(ctx, first, second, out_zero_point, out_min, out_max, out);
}

Status rescale(Context& ctx, const Tensor& input, int64_t zero_point, double scale, int64_t out_zero_point,
               int64_t out_min, int64_t out_max, Tensor& out) {
  Term term;
  WICK_TRY(term.prepare(ctx, "input", input, zero_point, scale));
  return sum(ctx, term, {}, out_zero_point, out_min, out_max, out);
}

}  // namespace

extern constexpr Op kIntegerAddOut = op<add>("wick::integer_add.out", kElementwise);
extern constexpr Op kIntegerRescaleOut = op<rescale>("wick::integer_rescale.out", kElementwise);

}  // namespace wick::ops
