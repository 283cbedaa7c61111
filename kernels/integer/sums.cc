// Sums of 8-bit activations, and the change of scale, which is a sum of one term.
#include "kernels/core/cursor.h"
#include "kernels/integer/fixed_point.h"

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
  int64_t next(Cursor& cursor) const {
    const uint8_t byte = tensor->data<uint8_t>()[cursor.offset()];
    cursor.advance(1);
    return decode(byte) * scale;
  }
};

// `second` may have no tensor.
Status sum(Context& ctx, const Term& first, const Term& second, int64_t out_zero_point, int64_t out_min,
           int64_t out_max, Tensor& out) {
  integer::Encoder encode;
  WICK_TRY(encode.prepare(ctx, out, out_zero_point, out_min, out_max));
  Shape shape = first.tensor->shape();
  if (second.tensor != nullptr) WICK_TRY(broadcast_with(ctx, shape, second.tensor->shape()));
  WICK_TRY(ctx.resize(out, shape));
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
