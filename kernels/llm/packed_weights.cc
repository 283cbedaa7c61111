// A matrix is a header, and then a strip for each 8 columns. A strip has a stretch for each group of terms:
// a chunk for each 16 terms, then 8 float32 scales, then 8 sums that only integer arithmetic needs.
//
// A chunk has the first 8 terms of each column in turn, and then their other 8. With 4 bits, each 16 bytes
// hold 16 such values in their low nibbles and the next 16 in their high ones, and each is stored plus 8.
#include "kernels/llm/packed_weights.h"

#include <algorithm>
#include <cstring>

#include "kernels/core/checks.h"
#include "kernels/core/parallel.h"

namespace wick::llm {
namespace {

constexpr size_t kHeaderBytes = 64;
constexpr size_t kStripColumns = 8;
constexpr size_t kChunkTerms = 16;
constexpr size_t kHalfTerms = kChunkTerms / 2;
constexpr size_t kChunkValues = kStripColumns * kChunkTerms;
constexpr size_t kGroupTailBytes = kStripColumns * (sizeof(float) + sizeof(int32_t));

// As floats, a block fills a part of the first-level cache.
constexpr size_t kBlockColumns = kSmallBlocks ? 8 : 32;
constexpr size_t kBlockTerms = kSmallBlocks ? 32 : 128;

size_t chunk_bytes(const PackedLayout& layout) { return kChunkValues * layout.bits / 8; }

uint64_t group_bytes(const PackedLayout& layout) {
  return uint64_t{layout.group / kChunkTerms} * chunk_bytes(layout) + kGroupTailBytes;
}

uint64_t strip_bytes(const PackedLayout& layout) { return layout.terms / layout.group * group_bytes(layout); }

void widen_nibbles(const uint8_t* __restrict chunk, int8_t* __restrict values) {
  for (size_t first = 0; first < kChunkValues / 2; first += 16) {
    for (size_t i = 0; i < 16; ++i) {
      values[2 * first + i] = static_cast<int8_t>((chunk[first + i] & 15) - 8);
      values[2 * first + 16 + i] = static_cast<int8_t>((chunk[first + i] >> 4) - 8);
    }
  }
}

/// Writes a row of `to` for each column.
void dequantize_chunk(const int8_t* __restrict values, const float* __restrict scales, float* __restrict to) {
  for (size_t column = 0; column < kStripColumns; ++column) {
    int8_t terms[kChunkTerms];
    std::memcpy(terms, values + column * kHalfTerms, kHalfTerms);
    std::memcpy(terms + kHalfTerms, values + (kStripColumns + column) * kHalfTerms, kHalfTerms);
    for (size_t i = 0; i < kChunkTerms; ++i)
      to[column * kBlockTerms + i] = static_cast<float>(terms[i]) * scales[column];
  }
}

/// Makes floats of `count` terms of a strip, starting at `first`.
void dequantize_strip(const uint8_t* strip, const PackedLayout& layout, size_t first, size_t count,
                      float* to) {
  const auto stride = static_cast<size_t>(group_bytes(layout));
  const uint8_t* group = strip + first / layout.group * stride;
  const uint8_t* chunk = group + first % layout.group / kChunkTerms * chunk_bytes(layout);
  for (size_t term = 0; term < count; term += kChunkTerms, chunk += chunk_bytes(layout)) {
    if (chunk == group + stride - kGroupTailBytes) chunk = group += stride;
    float scales[kStripColumns];
    std::memcpy(scales, group + stride - kGroupTailBytes, sizeof(scales));
    int8_t widened[kChunkValues];
    if (layout.bits == 4) widen_nibbles(chunk, widened);
    dequantize_chunk(layout.bits == 4 ? widened : reinterpret_cast<const int8_t*>(chunk), scales, to + term);
  }
}

}  // namespace

Status check_packed_size(Context& ctx, const char* name, const Tensor& matrices, const PackedLayout& layout) {
  WICK_TRY(check_dtype(ctx, name, matrices, DType::UInt8));
  WICK_CHECK(ctx, layout.group % kChunkTerms == 0 && layout.terms % layout.group == 0, InvalidArgument,
             "group_size is {}, but must be a multiple of {} that divides the {} terms of {}", layout.group,
             kChunkTerms, layout.terms, name);
  const uint64_t needed = kHeaderBytes + divide_up(layout.columns, kStripColumns) * strip_bytes(layout);
  WICK_CHECK(ctx, static_cast<uint64_t>(matrices.size(1)) >= needed, InvalidArgument,
             "{} has {} bytes for each matrix, but {} x {} weights of {} bits in groups of {} take {}", name,
             matrices.size(1), layout.columns, layout.terms, layout.bits, layout.group, needed);
  return Status::Ok;
}

Status check_packed_headers(Context& ctx, const char* name, const Tensor& matrices,
                            const PackedLayout& layout) {
  // A magic number, the universal kind, the bits, no zero points, no bias, and the shape of a chunk.
  const uint32_t expected[] = {6712, 1, layout.bits, 0, 0, kStripColumns, kChunkTerms, 2};
  for (int64_t i = 0; i < matrices.size(0); ++i) {
    const uint8_t* header = matrices.data<uint8_t>() + static_cast<size_t>(i * matrices.size(1));
    WICK_CHECK(
        ctx, std::memcmp(header, expected, sizeof(expected)) == 0, Unsupported,
        "matrix {} of {} is not in torchao's universal layout for {} bits, without zero points or a bias.\n"
        "Export it again with ExecuTorch's replace_moe_with_quantized_op().",
        i, name, layout.bits);
  }
  return Status::Ok;
}

PackedProduct::PackedProduct(Context& ctx)
    : gemm_(ctx, DType::Float32, kBlockColumns, kBlockTerms, {false, false}),
      blocks_(ctx.reserve<float>(kBlockColumns * kBlockTerms, ctx.thread_count())) {}

void PackedProduct::run(const Context& ctx, const dot::Matrix& a, size_t rows, const uint8_t* matrix,
                        const PackedLayout& layout, float* c) const {
  const auto stride = static_cast<size_t>(strip_bytes(layout));
  const auto multiply_columns = [&](size_t first, size_t thread) {
    float* block = ctx[blocks_] + thread * kBlockColumns * kBlockTerms;
    const uint8_t* strips = matrix + kHeaderBytes + first / kStripColumns * stride;
    dot::GemmTask task{{rows,
                        std::min<size_t>(kBlockColumns, layout.columns - first),
                        0,
                        {},
                        {DType::Float32, block, 1, kBlockTerms},
                        {},
                        c + first,
                        as_offset(layout.columns)}};
    for (size_t term = 0; term < layout.terms; term += kBlockTerms) {
      task.k = std::min<size_t>(kBlockTerms, layout.terms - term);
      task.a = a.from(0, term);
      for (size_t column = 0; column < task.n; column += kStripColumns)
        dequantize_strip(strips + column / kStripColumns * stride, layout, term, task.k,
                         block + column * kBlockTerms);
      gemm_.run_here(ctx, task, thread);
      task.addend = {DType::Float32, task.c, task.c_stride, 1};
    }
  };
  const size_t work = std::min<size_t>(layout.terms, kWorkPerTask) * kBlockColumns;
  parallel_for(ctx, divide_up(layout.columns, kBlockColumns), work,
               [&](size_t begin, size_t end, size_t thread) {
                 for (size_t i = begin; i < end; ++i) multiply_columns(i * kBlockColumns, thread);
               });
}

}  // namespace wick::llm
