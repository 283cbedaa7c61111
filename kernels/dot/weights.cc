#include "kernels/dot/weights.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "kernels/core/half.h"
#include "kernels/core/strided_copy.h"
#include "runtime/pack.h"

namespace wick::dot {
namespace {

static_assert(std::has_unique_object_representations_v<Weights>);

using Write = void(const Context& ctx, const Weights& weights, uint8_t* to);

template <Write* kWrite>
Status request(Context& ctx, const Tensor& source, const Weights& weights, uint64_t bytes,
               const uint8_t*& packed) {
  const auto fill = [](const Context& loader, Bytes recipe, uint8_t* to) {
    Weights copy;
    std::memcpy(&copy, recipe.data(), sizeof(copy));
    kWrite(loader, copy, to);
  };
  return ctx.packs()->find({{reinterpret_cast<const uint8_t*>(&weights), sizeof(weights)},
                            fill,
                            bytes,
                            {source.data<uint8_t>(), source.nbytes()}},
                           packed, diagnostic_of(ctx));
}

void write_copy(const Context& /*ctx*/, const Weights& w, uint8_t* to) { std::memcpy(to, w.data, w.columns); }

uint64_t panel_count(const Weights& w) { return uint64_t{w.groups} * divide_up(w.columns, kPanel); }

// Calls `write(offset, columns, panel)` for each panel. The offset is that of its first column's weights.
template <class WritePanel>
void for_each_panel(const Weights& w, size_t bytes, uint8_t* to, const WritePanel& write) {
  for (size_t group = 0; group < w.groups; ++group) {
    for (size_t first = 0; first < w.columns; first += kPanel, to += bytes)
      write(group * w.group_stride + first * w.column_stride, std::min(kPanel, w.columns - first), to);
  }
}

size_t byte_panel_bytes(size_t segments, size_t depth, size_t step) {
  return round_up(segments * round_up(depth, step) * kPanel, kCacheLine) + kCacheLine;
}

size_t nibble_panel_bytes(size_t terms, size_t group) {
  return terms / 2 * kPanel + round_up(terms / group * kPanel * sizeof(uint16_t), kCacheLine) + kCacheLine;
}

// From a column's terms, side by side, to its place in each step. The count is whole steps.
template <size_t kStep>
void spread(const uint8_t* from, size_t count, uint8_t flip, uint8_t* to) {
  for (size_t i = 0; i < count; i += kStep) {
    uint8_t step[kStep];
    for (size_t j = 0; j < kStep; ++j) step[j] = from[i + j] ^ flip;
    std::memcpy(to + i * kPanel, step, kStep);
  }
}

void spread(size_t step, const uint8_t* from, size_t count, uint8_t flip, uint8_t* to) {
  (step == 8 ? spread<8> : step == 4 ? spread<4> : step == 2 ? spread<2> : spread<1>)(from, count, flip, to);
}

// Returns the column's total.
int32_t write_byte_column(const Weights& w, const int8_t* from, uint8_t* to) {
  const size_t segment_bytes = round_up(w.segment_taps * w.inputs, w.step) * kPanel;
  const bool is_dense = w.input_stride == 1 && w.inputs % w.step == 0;
  const size_t in_step = w.step - 1;
  int32_t total = 0;
  for (size_t tap = 0; tap < w.height * w.width; ++tap) {
    const int8_t* inputs = from + tap / w.width * w.y_stride + tap % w.width * w.x_stride;
    uint8_t* segment = to + tap / w.segment_taps * segment_bytes;
    const size_t first = tap % w.segment_taps * w.inputs;
    if (is_dense) {
      spread(w.step, reinterpret_cast<const uint8_t*>(inputs), w.inputs, 0, segment + first * kPanel);
      total = std::accumulate(inputs, inputs + w.inputs, total);
      continue;
    }
    for (size_t i = 0, count = w.inputs, stride = w.input_stride; i < count; ++i) {
      const int8_t weight = inputs[i * stride];
      segment[((first + i) & ~in_step) * kPanel + ((first + i) & in_step)] = static_cast<uint8_t>(weight);
      total += weight;
    }
  }
  return total;
}

size_t byte_panel_bytes(const Weights& w) {
  return byte_panel_bytes(w.height * w.width / w.segment_taps, w.segment_taps * w.inputs, w.step);
}

void write_bytes(const Context& /*ctx*/, const Weights& w, uint8_t* to) {
  const size_t bytes = byte_panel_bytes(w);
  for_each_panel(w, bytes, to, [&](size_t offset, size_t columns, uint8_t* panel) {
    std::memset(panel, 0, bytes);
    int32_t totals[kPanel] = {};
    for (size_t j = 0; j < columns; ++j) {
      totals[j] = write_byte_column(w, static_cast<const int8_t*>(w.data) + offset + j * w.column_stride,
                                    panel + j * w.step);
    }
    std::memcpy(panel + bytes - kCacheLine, totals, sizeof(totals));
  });
}

// Of a multiple of 16 weights, which are stored as value + 8.
int64_t sum_of_nibbles(const uint8_t* bytes, size_t count) {
  constexpr uint64_t kLow = 0x0F0F0F0F0F0F0F0F;
  constexpr uint64_t kEachByte = 0x0101010101010101;
  uint64_t sum = 0;
  for (size_t i = 0; i < count / 2; i += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, bytes + i, sizeof(word));
    sum += ((word & kLow) + (word >> 4 & kLow)) * kEachByte >> 56;  // At most 240, so no byte carries.
  }
  return static_cast<int64_t>(sum) - 8 * static_cast<int64_t>(count);
}

void write_nibbles(const Context& /*ctx*/, const Weights& w, uint8_t* to) {
  constexpr uint8_t kToTwosComplement = 0x88;
  const size_t row = w.inputs;  // In bytes.
  const size_t groups = 2 * row / w.group;
  const size_t bytes = nibble_panel_bytes(2 * row, w.group);
  for_each_panel(w, bytes, to, [&](size_t offset, size_t columns, uint8_t* panel) {
    std::memset(panel, 0, bytes);
    auto* scales = reinterpret_cast<uint16_t*>(panel + row * kPanel);
    float totals[kPanel] = {};
    for (size_t j = 0; j < columns; ++j) {
      const uint8_t* from = static_cast<const uint8_t*>(w.data) + offset + j * row;
      spread(w.step, from, row, kToTwosComplement, panel + j * w.step);
      const uint16_t* own =
          w.group_scales != nullptr ? w.group_scales + (offset / row + j) * groups : nullptr;
      double total = 0;
      for (size_t group = 0; group < groups; ++group) {
        const BFloat16 scale = own != nullptr ? BFloat16{own[group]} : BFloat16::from(1);
        scales[group * kPanel + j] = scale.bits;
        total += static_cast<double>(sum_of_nibbles(from + group * w.group / 2, w.group)) * scale.to_float();
      }
      totals[j] = static_cast<float>(total);
    }
    std::memcpy(panel + bytes - kCacheLine, totals, sizeof(totals));
  });
}

void write_depthwise(const Context& /*ctx*/, const Weights& w, uint8_t* to) {
  DepthwiseQuads quads(Axis{w.height});
  quads.results = w.depthwise_results;
  const size_t strip = w.depthwise_strip;
  const size_t bytes = depthwise_bytes(quads, w.width, strip);
  std::memset(to, 0, divide_up(w.columns, strip) * bytes);
  for (size_t channel = 0; channel < w.columns; ++channel) {
    uint8_t* lane = to + channel / strip * bytes + channel % strip * 4;
    int32_t total = 0;
    for (size_t y = 0; y < w.height; ++y) {
      for (size_t x = 0; x < w.width; ++x) {
        const int8_t weight =
            static_cast<const int8_t*>(w.data)[channel * w.column_stride + y * w.y_stride + x * w.x_stride];
        total += weight;
        for (size_t result = 0; result < quads.results; ++result) {
          const size_t line = y + result;
          lane[((result * quads.count + line / 4) * w.width + x) * strip * 4 + line % 4] =
              static_cast<uint8_t>(weight);
        }
      }
    }
    std::memcpy(lane + bytes - strip * 4, &total, sizeof(total));
  }
}

// The taps of one phase along one axis, in the order in which they are packed.
struct TapRun {
  TapRun(size_t taps, size_t phases, size_t phase, size_t stride)
      : count(phases > 0 ? PhaseTaps(taps, phases, phase).count : taps),
        first(phases > 0 ? (phase + (count - 1) * phases) * stride : 0),
        step(phases > 0 ? -as_offset(phases * stride) : as_offset(stride)) {}

  size_t count, first;
  ptrdiff_t step;
};

}  // namespace

Weights Weights::of(const Tensor& tensor, size_t groups, bool is_transposed) {
  const Strides strides = tensor.strides();
  const auto size = [&](int dim) { return static_cast<size_t>(tensor.size(dim)); };
  const auto stride = [&](int dim) {
    return size(dim) > 1 ? static_cast<size_t>(strides[static_cast<size_t>(dim)]) : 1;
  };
  Weights w;
  w.data = tensor.data();
  w.element_bytes = tensor.element_bytes();
  w.groups = groups;
  w.group_stride = size(0) / groups * stride(0);
  w.columns = is_transposed ? size(1) : size(0) / groups;
  w.inputs = is_transposed ? size(0) / groups : size(1);
  w.column_stride = stride(is_transposed ? 1 : 0);
  w.input_stride = stride(is_transposed ? 0 : 1);
  if (const int last = tensor.rank() - 1; last > 1) {
    w.width = size(last);
    w.x_stride = stride(last);
  }
  if (tensor.rank() == 4) {
    w.height = size(2);
    w.y_stride = stride(2);
  }
  return w;
}

size_t panel_bytes(const Kernel& kernel, size_t segments, size_t depth, size_t group) {
  const size_t weights = segments * depth * kPanel;
  if (kernel.integers == nullptr) return weights * (kernel.weights == Element::Float32 ? 4 : 2);
  const bool is_packed = kernel.integers->sum != nullptr;
  if (kernel.weights == Element::Int4) return is_packed ? nibble_panel_bytes(depth, group) : weights / 2;
  return is_packed ? byte_panel_bytes(segments, depth, kernel.tile.terms) : weights;
}

uint64_t float_panels_bytes(const Weights& w) {
  return panel_count(w) * w.terms() * kPanel * w.element_bytes;
}

void write_float_panels(const Context& ctx, const Weights& w, uint8_t* to) {
  const DType bits = w.element_bytes == sizeof(float) ? DType::Float32 : DType::Float16;
  const size_t term_bytes = kPanel * w.element_bytes;
  for_each_panel(w, w.terms() * term_bytes, to, [&](size_t offset, size_t columns, uint8_t* panel) {
    if (columns < kPanel) std::memset(panel, 0, w.terms() * term_bytes);
    for (size_t row = 0; row < std::clamp<size_t>(w.y_phases, 1, w.height); ++row) {
      for (size_t column = 0; column < std::clamp<size_t>(w.x_phases, 1, w.width); ++column) {
        const TapRun y(w.height, w.y_phases, row, w.y_stride);
        const TapRun x(w.width, w.x_phases, column, w.x_stride);
        Shape shape{as_offset(y.count), as_offset(x.count), as_offset(w.inputs), kPanel};
        const Strides dense = dense_strides(shape);
        shape[3] = as_offset(columns);
        copy_strided(ctx, shape,
                     {bits,
                      element_at(w.data, bits, as_offset(offset + y.first + x.first)),
                      {y.step, x.step, as_offset(w.input_stride), as_offset(w.column_stride)}},
                     {bits, panel, dense});
        panel += y.count * x.count * w.inputs * term_bytes;
      }
    }
  });
}

Status pack_copy(Context& ctx, const Tensor& source, const uint8_t*& packed) {
  Weights bytes;
  bytes.data = source.data();
  bytes.columns = source.nbytes();
  return request<write_copy>(ctx, source, bytes, bytes.columns, packed);
}

Status pack_floats(Context& ctx, const Tensor& source, const Weights& weights, const uint8_t*& packed) {
  return request<write_float_panels>(ctx, source, weights, float_panels_bytes(weights), packed);
}

Status pack_integers(Context& ctx, const Kernel& kernel, const Tensor& source, Weights weights,
                     const uint8_t*& packed) {
  weights.step = kernel.tile.terms;
  if (kernel.weights == Element::Int8)
    return request<write_bytes>(ctx, source, weights, panel_count(weights) * byte_panel_bytes(weights),
                                packed);
  const uint64_t bytes = panel_count(weights) * nibble_panel_bytes(2 * weights.inputs, weights.group);
  return request<write_nibbles>(ctx, source, weights, bytes, packed);
}

Status pack_depthwise(Context& ctx, const Kernel& kernel, const Tensor& source, Weights weights,
                      const Axis& y, const uint8_t*& packed) {
  const DepthwiseQuads quads(y);
  const size_t strip = weights.depthwise_strip = kernel.integers->depthwise_strip;
  weights.depthwise_results = quads.results;
  const uint64_t bytes =
      uint64_t{divide_up(weights.columns, strip)} * depthwise_bytes(quads, weights.width, strip);
  return request<write_depthwise>(ctx, source, weights, bytes, packed);
}

}  // namespace wick::dot
