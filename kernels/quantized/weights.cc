// Embeddings and matrix products whose weights stay quantized, and are decoded a block at a time.
#include "kernels/core/parallel.h"
#include "kernels/quantized/affine.h"

namespace wick::ops {
namespace {

using OptionalDType = std::optional<int64_t>;

constexpr size_t kBlock = kBlockLength<float>;

// A matrix whose rows are split into groups, each with a scale and a zero point.
struct Table {
  const Tensor* weight;
  const Tensor* scales;
  const Tensor* zero_points;  // May be null.
  unsigned bits = 8;

  size_t rows() const { return static_cast<size_t>(weight->size(0)); }
  size_t columns() const { return static_cast<size_t>(weight->size(1)) * (8 / bits); }
  size_t groups() const { return scales->rank() == 2 ? static_cast<size_t>(scales->size(1)) : 1; }

  Status check(Context& ctx) const {
    if (bits < 8 || weight->dtype() != DType::Int8)
      WICK_TRY(check_dtype(ctx, "weight", *weight, DType::UInt8));
    WICK_TRY(check_rank(ctx, "weight", *weight, 2, 2));
    WICK_TRY(check_floating(ctx, scales->dtype()));
    WICK_TRY(check_rank(ctx, "scales", *scales, 1, 2));
    WICK_CHECK(ctx, scales->size(0) == weight->size(0) && groups() > 0, InvalidArgument,
               "scales has shape {}, but each of the weight's {} rows needs one or more", scales->shape(),
               rows());
    return check_parameters(ctx, "zero points", zero_points, scales->numel());
  }

  // Nibbles start at the high end of a byte, and pairs of bits at the low end.
  void unpack(size_t row, size_t first, size_t count, int8_t* out) const {
    const uint8_t* bytes = weight->data<uint8_t>() + row * static_cast<size_t>(weight->size(1));
    for (size_t i = first; i < first + count; ++i) {
      *out++ = static_cast<int8_t>(bits == 4 ? (bytes[i / 2] >> (i % 2 == 0 ? 4 : 0) & 15) - 8
                                             : (bytes[i / 4] >> (i % 4 * 2) & 3) - 2);
    }
  }

  // At most kBlock values.
  void decode(const Context& ctx, size_t row, size_t first, size_t count, float* out) const {
    int8_t unpacked[kBlock];
    if (bits < 8) unpack(row, first, count, unpacked);
    const ConstRow values =
        bits < 8 ? ConstRow{DType::Int8, unpacked} : skip(row_of(*weight), row * columns() + first);
    const size_t group_size = (columns() + groups() - 1) / groups();
    for (size_t done = 0; done < count;) {
      const size_t n = std::min(count - done, group_size - (first + done) % group_size);
      const auto group = static_cast<ptrdiff_t>(row * groups() + (first + done) / group_size);
      dequantize(ctx, skip(values, done), parameters_at(*scales, zero_points, group), {},
                 {DType::Float32, out + done}, n);
      done += n;
    }
  }
};

Status look_up_rows(Context& ctx, const Table& table, const Tensor& indices, Tensor& out) {
  const auto index_at = [&](size_t i) { return load_one<int64_t>(skip(row_of(indices), i)); };
  for (size_t i = 0; i < indices.numel(); ++i) {
    WICK_CHECK(ctx, index_at(i) >= 0 && index_at(i) < table.weight->size(0), InvalidArgument,
               "index {} is out of range for a table of {} rows", index_at(i), table.rows());
  }
  const size_t columns = table.columns();
  parallel_for(ctx, indices.numel(), 4 * columns, [&](size_t begin, size_t end, size_t /*thread*/) {
    float block[kBlock];
    for (size_t i = begin; i < end; ++i) {
      for (size_t done = 0; done < columns; done += kBlock) {
        const size_t count = std::min(kBlock, columns - done);
        table.decode(ctx, static_cast<size_t>(index_at(i)), done, count, block);
        // PyTorch's product has the dtype of the scales.
        convert_via({DType::Float32, block}, table.scales->dtype(),
                    skip(mutable_row_of(out), i * columns + done), count, ctx.fast_loops());
      }
    }
  });
  return Status::Ok;
}

Status embed(Context& ctx, const Table& table, const Tensor& indices, OptionalDType dtype, Tensor& out) {
  WICK_TRY(table.check(ctx));
  WICK_CHECK(ctx, table.columns() % table.groups() == 0, InvalidArgument,
             "cannot split rows of {} values into {} groups", table.columns(), table.groups());
  if (indices.dtype() != DType::Int32) WICK_TRY(check_dtype(ctx, "indices", indices, DType::Int64));
  WICK_TRY(check_floating(ctx, out.dtype()));
  WICK_TRY(check_named_dtype(ctx, dtype, out));
  Shape shape = indices.shape();
  shape.push_back(table.weight->size(1) * (8 / table.bits));
  WICK_TRY(ctx.resize(out, shape));
  return ctx.then([table, &indices, &out](Context& run) { return look_up_rows(run, table, indices, out); });
}

template <unsigned kBits>
Status embedding_dtype(Context& ctx, const Tensor& weight, const Tensor& scales, const Tensor* zero_points,
                       int64_t /*low*/, int64_t /*high*/, const Tensor& indices, OptionalDType dtype,
                       Tensor& out) {
  return embed(ctx, {&weight, &scales, zero_points, kBits}, indices, dtype, out);
}

template <unsigned kBits>
Status embedding(Context& ctx, const Tensor& weight, const Tensor& scales, const Tensor* zero_points,
                 int64_t /*low*/, int64_t /*high*/, const Tensor& indices, Tensor& out) {
  return embed(ctx, {&weight, &scales, zero_points, kBits}, indices, std::nullopt, out);
}

// [rows, depth] times [depth, columns]. A thread adds the columns from `begin` to `end` to `out`.
struct Matrices {
  const float* in;
  float* out;
  size_t rows, depth, columns;
};
using AddColumns = void (*)(const Context& ctx, const Table& table, const Matrices& product, size_t begin,
                            size_t end);

void add_by_rows(const Context& ctx, const Table& table, const Matrices& product, size_t begin, size_t end) {
  float block[kBlock];
  for (; begin < end; begin += kBlock) {
    const size_t count = std::min(kBlock, end - begin);
    for (size_t k = 0; k < product.depth; ++k) {
      table.decode(ctx, k, begin, count, block);
      for (size_t row = 0; row < product.rows; ++row) {
        const float x = product.in[row * product.depth + k];
        float* sums = product.out + row * product.columns + begin;
        for (size_t i = 0; i < count; ++i) sums[i] += x * block[i];
      }
    }
  }
}

void add_transposed(const Context& ctx, const Table& table, const Matrices& product, size_t begin,
                    size_t end) {
  const Fold<float> sum = best_fold<Sum, float>(ctx);
  const float center = 0;
  float block[kBlock];
  float terms[kBlock];
  for (size_t column = begin; column < end; ++column) {
    for (size_t k = 0; k < product.depth; k += kBlock) {
      const size_t count = std::min(kBlock, product.depth - k);
      table.decode(ctx, column, k, count, block);
      for (size_t row = 0; row < product.rows; ++row) {
        const float* x = product.in + row * product.depth + k;
        for (size_t i = 0; i < count; ++i) terms[i] = x[i] * block[i];
        double total = 0;
        sum({terms, 1, count, count, 1}, &center, &total);
        product.out[row * product.columns + column] += static_cast<float>(total);
      }
    }
  }
}

Status multiply(Context& ctx, const Tensor& input, const Table& table, bool transposed, Tensor& out) {
  WICK_TRY(table.check(ctx));
  for (const DType dtype : {input.dtype(), out.dtype()}) {
    if (compute_dtype(dtype) != DType::Float32) return unsupported_dtype(ctx, dtype);
  }
  WICK_TRY(check_rank(ctx, "the input", input, 2, 2));
  WICK_CHECK(ctx, input.size(1) == table.weight->size(transposed ? 1 : 0), InvalidArgument,
             "cannot multiply {} by {}{}", input.shape(), transposed ? "the transpose of " : "",
             table.weight->shape());
  WICK_TRY(ctx.resize(out, {input.size(0), table.weight->size(transposed ? 0 : 1)}));
  if (out.numel() == 0) return Status::Ok;
  const AddColumns add = transposed ? add_transposed : add_by_rows;
  return ctx.then([table, add, in = InputAs<float>(ctx, input),
                   sums = OutputAs<float>(ctx, out)](Context& run) {
    const Around left(in.tensor(), 1);
    const Matrices product{in.read(run), sums.data(run), left.outer, left.size,
                           Around(sums.tensor(), 1).size};
    std::fill_n(product.out, sums.tensor().numel(), 0.0F);
    parallel_for(run, product.columns, in.tensor().numel(),
                 [&](size_t begin, size_t end, size_t /*thread*/) { add(run, table, product, begin, end); });
    sums.commit(run);
  });
}

Status mixed_mm(Context& ctx, const Tensor& input, const Tensor& weight, const Tensor& scales,
                const Tensor* zero_points, Tensor& out) {
  return multiply(ctx, input, {&weight, &scales, zero_points}, false, out);
}

Status mixed_linear(Context& ctx, const Tensor& input, const Tensor& weight, const Tensor& scales,
                    const Tensor* zero_points, OptionalDType dtype, Tensor& out) {
  WICK_TRY(check_named_dtype(ctx, dtype, out));
  return multiply(ctx, input, {&weight, &scales, zero_points}, true, out);
}

}  // namespace

extern constexpr Op kEmbeddingByteOut = op<embedding<8>>("quantized_decomposed::embedding_byte.out");
extern constexpr Op kEmbeddingByteDtypeOut =
    op<embedding_dtype<8>>("quantized_decomposed::embedding_byte.dtype_out");
extern constexpr Op kEmbedding4bitOut = op<embedding<4>>("quantized_decomposed::embedding_4bit.out");
extern constexpr Op kEmbedding4bitDtypeOut =
    op<embedding_dtype<4>>("quantized_decomposed::embedding_4bit.dtype_out");
extern constexpr Op kEmbedding2bitOut = op<embedding<2>>("quantized_decomposed::embedding_2bit.out");
extern constexpr Op kEmbedding2bitDtypeOut =
    op<embedding_dtype<2>>("quantized_decomposed::embedding_2bit.dtype_out");
extern constexpr Op kMixedMmOut = op<mixed_mm>("quantized_decomposed::mixed_mm.out");
extern constexpr Op kMixedLinearOut = op<mixed_linear>("quantized_decomposed::mixed_linear.out");

}  // namespace wick::ops
