// The loops of a row with integer weights. One sums a block of the result into a buffer in the first-level
// cache, and another finishes it from there, so no tile meets an edge or an epilogue.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/dot/kernel.h"
#include "kernels/dot/window.h"

namespace wick::dot {

/// The loops over 4-bit weights take this many terms at once. A group is a multiple of it.
inline constexpr size_t kNibbleBlock = 32;
inline constexpr size_t kWidestStrip = 4 * kPanel;

/// How a row wants its input stored.
struct Levels {
  uint8_t bytes;   ///< Of one.
  uint8_t offset;  ///< Added to each, for instructions that multiply unsigned by signed bytes.
  /// If not 0, two rows take turns with this many bytes each.
  uint8_t turn;
  /// Stores `count` bytes, which are int8 once `flip` is applied.
  void (*store)(const uint8_t* from, size_t count, uint8_t flip, uint8_t* to);
};

/// Goes through the rows of a product, line after line. Past the end it repeats the last.
class RowWalk {
 public:
  explicit RowWalk(const Product& p)
      : next_(p.a.data),
        stride_(p.a.stride),
        to_next_line_(p.a.line_stride - (p.rows - 1) * p.a.stride),
        length_(p.rows),
        left_in_line_(p.rows),
        lines_left_(p.lines) {}

  [[gnu::always_inline]] const uint8_t* next() {
    const uint8_t* row = next_;
    if (__builtin_expect(left_in_line_ > 1, 1)) {
      --left_in_line_;
      next_ += stride_;
    } else if (lines_left_ > 1) {
      --lines_left_;
      left_in_line_ = length_;
      next_ += to_next_line_;
    }
    return row;
  }

 private:
  const uint8_t* next_;
  size_t stride_, to_next_line_, length_, left_in_line_, lines_left_;
};

/// The next rows of one strip.
struct SumBlock {
  const Product& p;
  RowWalk walk;
  size_t rows, columns;
  const uint8_t* weights;
  const int32_t* starts;  ///< For Int8: what each column's sum starts from.
  /// A whole strip for each row, and room for whole tiles. They are int32, or for Int4 float.
  void* sums;
  /// The next strip's weights, and how far to move through them for each cache line of these.
  uintptr_t fetch;
  size_t fetch_step;
};

/// Sums, and where their results go. The arrays that go by column are readable for whole panels.
struct Finish {
  const void* sums;
  size_t sum_stride, rows, columns;
  const float* scales;
  uint8_t* out;
  size_t out_stride;  ///< In bytes.
};

/// What a float result needs besides.
struct FloatFinish {
  const float *totals, *biases;  ///< The sum of each column's weights, and its bias.
  const RowEncoding* encodings;
  float level_offset;
  const uint8_t* addend;
  float min, max;
};

/// One strip of channels of a depthwise convolution, in an area of its result.
struct DepthwiseSums {
  const uint8_t* image;  ///< At the first of those channels.
  ImageSize in;
  size_t channels;
  Window window;
  Area area;
  uint8_t flip;     ///< Turns the input into the levels that the loop takes.
  uint8_t padding;  ///< The input's zero point, as the input has it.
  const uint8_t* weights;
  const int32_t* starts;
  uint8_t* quads;  ///< Scratch.
  int32_t* sums;   ///< A whole strip for each pixel.
};

/// One instruction multiplies four lines of a channel by four weights, so lines are interleaved in fours. Two
/// lines of the result share those where they can, and the second has its weights one line further down.
struct DepthwiseQuads {
  /// The loop makes whole groups of this many pixels, so its buffers have room for them.
  static constexpr size_t kPixels = 4;

  explicit DepthwiseQuads(const Axis& y)
      : count(divide_up(y.taps, 4)), results(y.stride == 1 && y.dilation == 1 && y.taps % 4 != 0 ? 2 : 1) {}

  size_t count, results;
};

struct IntegerLoops {
  Levels levels;
  /// The rest is missing from the portable rows.
  void (*sum)(SumBlock& block) = nullptr;
  /// How many times too large the sums are.
  uint8_t excess = 1;
  void (*to_floats)(const Finish& finish, const FloatFinish& floats) = nullptr;

  // For Int8 alone.
  void (*to_levels)(const Finish& finish, OutputLevels out) = nullptr;
  void (*sum_depthwise)(const DepthwiseSums& block) = nullptr;
  uint8_t depthwise_strip = 0;
  uint8_t depthwise_offset = 0;  ///< As Levels::offset.
};

/// Kernel::run for a row with all those loops.
void multiply_in_blocks(const Kernel& kernel, const Product& product);

/// What the columns of a strip need to make 8-bit results.
class Requantizer {
 public:
  /// `totals` are the sums of the columns' weights, in panels that lie `panel_stride` bytes apart.
  Requantizer(const Epilogue& epilogue, size_t columns, size_t terms, int32_t level_offset,
              const uint8_t* totals, size_t panel_stride);

  const int32_t* starts() const { return starts_; }
  void finish(const IntegerLoops& loops, const int32_t* sums, size_t sum_stride, size_t rows, uint8_t* out,
              size_t out_stride) const;

 private:
  alignas(kCacheLine) int32_t starts_[kWidestStrip];
  alignas(kCacheLine) float scales_[kWidestStrip];
  const int32_t* bias_;
  size_t columns_;
  OutputLevels out_;
  uint64_t oversized_ = 0;  // A bit for each column whose bias could make an int32 sum overflow.
};

}  // namespace wick::dot
