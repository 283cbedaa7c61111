// Any function of one 8-bit activation.
#include <cstring>

#include "kernels/core/checks.h"
#include "kernels/core/cursor.h"
#include "kernels/core/parallel.h"
#include "kernels/integer/fixed_point.h"

namespace wick::ops {
namespace {

// A word at a time, which saves most loads and stores.
void look_up(const uint8_t* table, const uint8_t* in, uint8_t* out, size_t count) {
  size_t i = 0;
  for (; i + sizeof(size_t) <= count; i += sizeof(size_t)) {
    size_t word = 0;
    size_t found = 0;
    std::memcpy(&word, in + i, sizeof(word));
#pragma GCC unroll 8
    for (size_t bit = 0; bit < 8 * sizeof(word); bit += 8) found |= size_t{table[word >> bit & 0xFF]} << bit;
    std::memcpy(out + i, &found, sizeof(found));
  }
  for (; i < count; ++i) out[i] = table[in[i]];
}

// The table has the result for each byte of the input, read as a uint8.
Status integer_table(Context& ctx, const Tensor& input, const Tensor& table, Tensor& out) {
  WICK_TRY(integer::check_bytes(ctx, "input", input));
  WICK_TRY(integer::check_bytes(ctx, "table", table));
  WICK_TRY(check_shape(ctx, "table", table, {256}));
  WICK_TRY(check_dtype(ctx, "out", out, table.dtype()));
  WICK_TRY(ctx.resize(out, input.shape()));
  return ctx.then([&input, &table, &out](Context& run) {
    const auto* from = input.data<uint8_t>();
    auto* to = out.mutable_data<uint8_t>();
    if (same_layout(out.shape(), input.dim_order(), out.dim_order())) {
      return parallel_for(run, out.numel(), 1, [&](size_t begin, size_t end, size_t /*thread*/) {
        look_up(table.data<uint8_t>(), from + begin, to + begin, end - begin);
      });
    }
    Cursor in(out.shape(), input.strides(), out.dim_order());
    for (size_t i = 0; i < out.numel(); ++i, in.advance(1)) to[i] = table.data<uint8_t>()[from[in.offset()]];
  });
}

}  // namespace

extern constexpr Op kIntegerTableOut = op<integer_table>("wick::integer_table.out", kAnyDimOrder);

}  // namespace wick::ops
