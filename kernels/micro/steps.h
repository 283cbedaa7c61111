// The steps of a compiled int8 method. `wick embed` works out all that is constant, and lays it out as these
// structs, each followed by its arrays. They are the same for every core, and give the same bits on each.
//
// A place is an offset in the arena. A step may read, but never use, up to kOverread bytes past a tensor.
#pragma once

#include <cstddef>
#include <cstdint>

namespace wick::micro {

inline constexpr int32_t kOverread = 16;

/// A convolution's weights are [columns / kColumns, terms / kTerms, kColumns, kTerms], filled up with zeros.
inline constexpr int32_t kColumns = 4, kTerms = 16;
/// A depthwise one's are [channels / kStrip, taps, kStrip].
inline constexpr int32_t kStrip = 8;
/// Where a depthwise convolution has a channel's bias and scale: the even channels of each strip come first.
constexpr int32_t split_place(int32_t channel) {
  return (channel & -kStrip) + (channel & 1) * 4 + (channel & 7) / 2;
}
/// The DSP extension multiplies this many patches at once, as 16-bit numbers.
inline constexpr int32_t kPatches = 4;

constexpr int32_t padded(int32_t count, int32_t unit) { return (count + unit - 1) / unit * unit; }

/// A scale is `word` * 2^(shift - 32), where the shift is the word's low byte, as an int8. That is how Helium
/// reads a shift. For a scale below 1/4 it is negative, and the upper half of the product is enough.
using Scale = int32_t;

/// Ties go up.
inline int64_t scaled(int64_t number, Scale scale) {
  return ((number * scale >> (31 - static_cast<int8_t>(scale))) + 1) >> 1;
}

struct Levels {
  int32_t zero_point, low, high;
};

/// Channels-last.
struct Images {
  int32_t at, height, width, channels;
  int32_t pixel;  ///< From one to the next. It is more than the channels in a grouped convolution.
};

struct Axis {
  int32_t taps, stride, dilation, pad_before;
};

struct Window {
  int32_t count;  ///< Of the images.
  Images in, out;
  Axis y, x;
  int32_t in_zero_point;
  Levels levels;
  int32_t scratch;
};

/// Its arrays are an int32 bias for each channel, with the input's zero point folded in, a Scale for each,
/// and the weights. The channels are filled up to a multiple of kStrip.
struct Filter : Window {
  int32_t terms;    ///< A multiple of kTerms, or in a depthwise convolution the taps.
  int32_t patches;  ///< The place of kPatches patches of 16 bits. Negative if there is none.
  int32_t arrays;   ///< In bytes from this struct, as the steps for the bands of one layer share them.

  const int32_t* biases() const {
    return reinterpret_cast<const int32_t*>(reinterpret_cast<const uint8_t*>(this) + arrays);
  }
  const Scale* scales() const { return biases() + padded(out.channels, kStrip); }
  const int8_t* weights() const {
    return reinterpret_cast<const int8_t*>(scales() + padded(out.channels, kStrip));
  }
};

struct Average : Window {
  Scale scale;
  int32_t pad_below, pad_right;  ///< Negative if padding does not count.
};

/// `second` has `period` elements, and is repeated.
struct Binary {
  int32_t first, second, out, count, period;
  Levels levels;
};

/// out = (first * first_factor + second * second_factor + start) >> shift
struct Sum : Binary {
  int32_t first_factor, second_factor, start, shift;
};

/// A layer with a residual, which is the sum's second operand. The first is scratch for the layer's own
/// results at one pixel, or at kPatches if it has patches.
struct FilterAndSum : Filter {
  Sum sum;
};

struct Product : Binary {
  int32_t first_zero_point, second_zero_point;
  Scale scale;
};

/// Followed by the result for each byte, read as a uint8.
struct Table {
  int32_t in, out, count;
};

/// Followed by 256 uint32: 2^31 * exp(-i * step), for each distance from a row's largest level.
struct Softmax {
  int32_t in, out, rows, length;
  float step;
  float out_factor;  ///< One over an int8 result's scale.
  Levels levels;
};

struct Copy {
  int32_t in, out;
  int32_t sizes[4], in_strides[4], out_strides[4];

  /// It goes forwards, so the bytes can be moved to an earlier place that overlaps them.
  static constexpr Copy of_bytes(int32_t count) {
    return {0, 0, {1, 1, 1, count}, {0, 0, 0, 1}, {0, 0, 0, 1}};
  }
};

/// For restore(), the levels follow it.
struct Fill {
  int32_t out, count, level;
};

/// Of an input. The caller's tensor takes the place of `in`.
struct Quantize : Copy {
  float factor;
  Levels levels;
};

using StepFunction = void(const uint8_t* constants, uint8_t* arena);
using InputFunction = void(const uint8_t* constants, const void* elements, const int32_t* strides,
                           uint8_t* arena);

// The `any_scale` ones take scales of 1/4 and more too.
StepFunction convolve, convolve_any_scale, convolve_and_add, depthwise, depthwise_any_scale,
    depthwise_and_add, average_pool, max_pool, add, multiply, look_up, look_up_floats, softmax,
    softmax_to_floats, log_softmax_to_floats, copy, fill, restore;
InputFunction store_levels, quantize_floats;

template <class Step>
const Step& step_at(const uint8_t* constants) {
  return *reinterpret_cast<const Step*>(constants);
}

inline int8_t* levels_at(uint8_t* arena, int32_t place) { return reinterpret_cast<int8_t*>(arena + place); }

}  // namespace wick::micro
