#include "kernels/dot/integer_loops.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "kernels/core/half.h"
#include "kernels/integer/fixed_point.h"

namespace wick::dot {
namespace {

// Whole tiles for every row of the table.
constexpr size_t kMostSums = 48 * kWidestStrip;

void prefetch(uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // NOLINT(performance-no-int-to-ptr)
}

// Four bytes for each column, which are the last cache line of its panel.
void copy_totals(const uint8_t* first, size_t panel_stride, size_t columns, void* to) {
  for (size_t panel = 0; panel * kPanel < columns; ++panel)
    std::memcpy(static_cast<uint8_t*>(to) + panel * kCacheLine, first + panel * panel_stride, kCacheLine);
}

// Up to a whole panel, the last one is repeated.
void copy_scales(const Epilogue& epilogue, size_t columns, float* to) {
  const size_t own = epilogue.scale_step != 0 ? columns : 1;
  epilogue.scales != nullptr ? std::copy_n(epilogue.scales, own, to) : std::fill_n(to, own, 1.0F);
  std::fill(to + own, to + round_up(columns, kPanel), to[own - 1]);
}

// What the columns of a strip need to make float results.
class Dequantizer {
 public:
  Dequantizer(const Kernel& kernel, const Epilogue& epilogue, size_t columns, const uint8_t* totals,
              size_t panel_stride) {
    const size_t padded = round_up(columns, kPanel);
    const auto excess = static_cast<float>(kernel.integers->excess);
    copy_totals(totals, panel_stride, columns, totals_);
    copy_scales(epilogue, columns, scales_);
    for (size_t j = 0; j < padded; ++j) {
      scales_[j] /= excess;
      totals_[j] = kernel.weights == Element::Int4 ? totals_[j] * excess
                                                   : static_cast<float>(bit_cast<int32_t>(totals_[j]));
    }
    std::fill_n(biases_, padded, 0.0F);
    if (epilogue.bias != nullptr) std::copy_n(static_cast<const float*>(epilogue.bias), columns, biases_);
  }

  void finish(const IntegerLoops& loops, Finish sums, const Epilogue& epilogue) const {
    sums.scales = scales_;
    loops.to_floats(sums, {totals_, biases_, epilogue.encodings, static_cast<float>(loops.levels.offset),
                           epilogue.addend, epilogue.activation.min, epilogue.activation.max});
    epilogue.apply_curve(reinterpret_cast<float*>(sums.out), sums.rows, sums.out_stride / sizeof(float), 0,
                         sums.columns);
  }

 private:
  alignas(kCacheLine) float scales_[kWidestStrip], totals_[kWidestStrip], biases_[kWidestStrip];
};

}  // namespace

Requantizer::Requantizer(const Epilogue& epilogue, size_t columns, size_t terms, int32_t level_offset,
                         const uint8_t* totals, size_t panel_stride)
    : bias_(static_cast<const int32_t*>(epilogue.bias)), columns_(columns), out_(epilogue.out) {
  copy_totals(totals, panel_stride, columns, starts_);
  copy_scales(epilogue, columns, scales_);
  // The loops wrap, so only the whole sum has to fit.
  const auto zero = static_cast<uint32_t>(epilogue.zero_point + level_offset);
  const auto limit = static_cast<uint32_t>(INT32_MAX - terms * UINT8_MAX * -INT8_MIN);
  const auto is_oversized = [&](size_t j) { return static_cast<uint32_t>(bias_[j]) + limit > 2 * limit; };
  uint32_t oversized = 0;
  for (size_t j = 0; j < columns; ++j)
    starts_[j] = static_cast<int32_t>(0U - zero * static_cast<uint32_t>(starts_[j]));
  for (size_t j = 0; j < (bias_ != nullptr ? columns : 0); ++j) {
    oversized |= is_oversized(j) ? 1 : 0;
    starts_[j] = static_cast<int32_t>(static_cast<uint32_t>(starts_[j]) +
                                      (is_oversized(j) ? 0 : static_cast<uint32_t>(bias_[j])));
  }
  for (size_t j = 0; j < columns && oversized != 0; ++j) oversized_ |= uint64_t{is_oversized(j)} << j;
}

void Requantizer::finish(const IntegerLoops& loops, const int32_t* sums, size_t sum_stride, size_t rows,
                         uint8_t* out, size_t out_stride) const {
  loops.to_levels({sums, sum_stride, rows, columns_, scales_, out, out_stride}, out_);
  for (uint64_t left = oversized_; left != 0; left &= left - 1) {
    const auto j = static_cast<size_t>(__builtin_ctzll(left));
    const integer::Multiplier scaled(scales_[j]);
    for (size_t i = 0; i < rows; ++i) {
      const int64_t level = scaled(int64_t{sums[i * sum_stride + j]} + bias_[j]) + out_.zero_point;
      out[i * out_stride + j] =
          static_cast<uint8_t>(std::clamp<int64_t>(level, out_.low, out_.high) ^ out_.flip);
    }
  }
}

void multiply_in_blocks(const Kernel& kernel, const Product& p) {
  static constexpr int32_t kZeros[kWidestStrip] = {};
  const IntegerLoops& loops = *kernel.integers;
  const size_t strip = kernel.tile.columns;
  const size_t rows = p.lines * p.rows;
  const size_t most_rows = kMostSums / strip;
  const size_t fetch_step = divide_up(kCacheLine, divide_up(rows, kernel.tile.rows));
  alignas(kCacheLine) int32_t sums[kMostSums];

  for (size_t first = 0; first < p.columns; first += strip) {
    const size_t columns = std::min(strip, p.columns - first);
    const uint8_t* weights = p.weights + first / kPanel * p.panel_stride;
    const uint8_t* totals = weights + p.panel_stride - kCacheLine;
    const size_t panels = divide_up(columns, kPanel);
    const uintptr_t next = reinterpret_cast<uintptr_t>(weights) + panels * p.panel_stride;
    SumBlock block{p, RowWalk(p), 0, columns, weights, kZeros, sums, next, fetch_step};
    // The loops fetch the rest of the next strip.
    for (size_t panel = 0; panel < panels; ++panel)
      prefetch(next + (panel + 1) * p.panel_stride - kCacheLine);
    const auto for_each_block = [&](const auto& finish) {
      for (size_t row = 0; row < rows; row += most_rows) {
        block.rows = std::min(most_rows, rows - row);
        loops.sum(block);
        finish(row);
      }
    };
    const Epilogue epilogue = p.epilogue.from(0, first, 0);
    if (epilogue.encodings == nullptr) {
      const Requantizer levels(epilogue, columns, p.terms(), loops.levels.offset, totals, p.panel_stride);
      block.starts = levels.starts();
      for_each_block([&](size_t row) {
        levels.finish(loops, sums, strip, block.rows, p.c.at(0, row) + first, p.c.stride);
      });
    } else {
      const Dequantizer floats(kernel, epilogue, columns, totals, p.panel_stride);
      for_each_block([&](size_t row) {
        const size_t offset = row * p.c.stride + first * sizeof(float);
        floats.finish(loops, {sums, strip, block.rows, columns, nullptr, p.c.data + offset, p.c.stride},
                      epilogue.from(row, 0, offset));
      });
    }
  }
}

}  // namespace wick::dot
