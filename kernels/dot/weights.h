// The pack step of the kernel table. A panel has 16 columns, and their terms by tap and then by input
// channel.
//
//   floats: [terms, 16], which suits every CPU, so a saved file has them so
//   Int8:   [steps, 16, Tile::terms], with each segment filled up to whole steps; then the columns' totals
//   Int4:   the same with two terms in a byte, the even one low; then [groups, 16] scales; then the totals
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/dot/integer_loops.h"

namespace wick::dot {

/// Where the weights of a layer lie, and what is to become of them. It is the recipe of a PackRequest, so it
/// has no padding between its members.
struct Weights {
  const void* data = nullptr;
  /// Of Int4: a bfloat16 for each column and `group` terms. Without them, every scale is 1.
  const uint16_t* group_scales = nullptr;
  size_t group = 0;
  size_t element_bytes = 0;

  /// The columns and the inputs are those of one group.
  size_t groups = 1, columns = 0, inputs = 0, height = 1, width = 1;
  /// In elements.
  size_t group_stride = 0, column_stride = 0, input_stride = 0, y_stride = 0, x_stride = 0;
  /// Of a transposed convolution, its strides. Its taps then go by phase, and within that backwards.
  size_t y_phases = 0, x_phases = 0;

  /// Of integers: the taps in one segment, and Tile::terms.
  size_t segment_taps = 1, step = 1;
  /// Of integers for a depthwise loop: its strip, and DepthwiseQuads::results.
  size_t depthwise_strip = 0, depthwise_results = 0;

  /// For a tensor of [outputs, inputs, ...], or if transposed of [inputs, outputs, ...].
  static Weights of(const Tensor& tensor, size_t groups = 1, bool is_transposed = false);

  size_t terms() const { return height * width * inputs; }
};

/// Whether the taps of a line are one segment, as their terms are neighbours in a channels-last image.
inline bool joins_taps(const Axis& x, size_t groups) { return groups == 1 && x.dilation == 1; }

/// From one panel to the next, also for a row that reads its weights where they lie.
size_t panel_bytes(const Kernel& kernel, size_t segments, size_t depth, size_t group = 0);

/// Those of one strip of a depthwise loop: [results, quads, width, strip, 4] weights, and then the totals.
inline size_t depthwise_bytes(const DepthwiseQuads& quads, size_t width, size_t strip) {
  return (quads.results * quads.count * width + 1) * strip * 4;
}

/// The size of the panels of floats, and the function that writes them.
uint64_t float_panels_bytes(const Weights& weights);
void write_float_panels(const Context& ctx, const Weights& weights, uint8_t* to);

/// Whether the model can keep a packed copy of a tensor.
inline bool can_pack(const Context& ctx, const Tensor& tensor) {
  return ctx.packs() != nullptr && tensor.storage().constant;
}

/// These ask for such a copy of `source`, in a prepare step.
/// For a bias: a copy among the panels, so that no run brings back the pages of the file around it.
Status pack_copy(Context& ctx, const Tensor& source, const uint8_t*& packed);
Status pack_floats(Context& ctx, const Tensor& source, const Weights& weights, const uint8_t*& packed);
Status pack_integers(Context& ctx, const Kernel& kernel, const Tensor& source, Weights weights,
                     const uint8_t*& packed);
Status pack_depthwise(Context& ctx, const Kernel& kernel, const Tensor& source, Weights weights,
                      const Axis& y, const uint8_t*& packed);

}  // namespace wick::dot
