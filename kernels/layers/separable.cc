// A depthwise convolution, with the pointwise ones that expand its input and project its result. The wide
// images between them are made a band of lines and a strip of channels at a time, and never leave the cache.
#include <algorithm>
#include <cstring>

#include "kernels/core/checks.h"
#include "kernels/layers/filter.h"
#include "kernels/layers/images.h"
#include "kernels/layers/loops.h"

namespace wick::layers {
namespace {

using dot::capped_product;

// A band of the depthwise result stays in the second-level cache, and a panel of its input in the first.
constexpr size_t kBandFloats = 40960;
constexpr size_t kPaddedPixels = 384;

struct Stages {
  Filter expansion, filters, projection;  ///< The outer two may have no panels.
  IntList window;
  uint32_t channels;  ///< Of the depthwise convolution.
  dot::Activation after_expansion, after_filters, after_projection;
  bool expands : 1;
  bool projects : 1;
};

class Separable {
 public:
  Separable(const Context& ctx, const Stages& stages, const Operands& operands)
      : stages_(stages),
        loops_(loops_of(ctx)),
        kernel_(kernel_for(ctx, DType::Float32)),
        expansion_(stages.expansion.epilogue(ctx, stages.after_expansion)),
        filtering_(stages.filters.epilogue(ctx, stages.after_filters)),
        projection_(stages.projection.epilogue(ctx, stages.after_projection)),
        in_(size_of(operands.input().shape())),
        out_(size_of(operands.product_shape())),
        window_(window_of(stages.window)),
        top_(static_cast<size_t>(y_.pad_before)),
        left_(static_cast<size_t>(x_.pad_before)),
        channels_(stages.channels),
        strip_(loops_.strip),
        strips_(divide_up(channels_, strip_)),
        padded_line_(std::max(x_.extent(round_up(out_.width, kDepthwiseGroup)), left_ + in_.width) * strip_),
        overlap_(std::max(y_.extent(1), y_.stride) - y_.stride),
        // Threads that divide the lines each read all weights, and a band reads them once more.
        by_lines_(out_.count * out_.height >= 2 * ctx.thread_count() &&
                  out_.pixels() > 2 * (stages.expands ? in_.channels : 0) +
                                      2 * (stages.projects ? out_.channels : 4 * kPanel)) {
    const size_t padded_lines = std::max(kPaddedPixels * strip_ / padded_line_, overlap_ + 4 * y_.stride);
    size_t band = (padded_lines - overlap_) / y_.stride;
    if (by_lines_) band = std::clamp<size_t>(kBandFloats / out_.width / channels_, 1, band);
    share_ = by_lines_ ? divide_up(out_.height, divide_up(ctx.thread_count(), out_.count)) : out_.height;
    band_ = divide_up(share_, divide_up(share_, band));
  }

  uint64_t thread_floats() const {
    return padded_floats() + capped_product(kept_floats(), by_lines_ ? strips_ : 1) +
           (projects_bands() ? uint64_t{band_} * out_.width * channels_ : 0);
  }
  uint64_t shared_floats() const {
    const bool is_shared = stages_.projects && !by_lines_;
    return is_shared ? capped_product(uint64_t{out_.count} * out_.pixels(), channels_) : 0;
  }

  dot::ThreadScratch reserve(Context& ctx) const {
    return {ctx, thread_floats() * sizeof(float), shared_floats() * sizeof(float)};
  }

  void run(const Context& ctx, const Operands& operands, const dot::ThreadScratch& scratch) {
    const auto floats_of = [&](size_t thread) {
      return reinterpret_cast<float*>(scratch.of(ctx, thread, thread_floats() * sizeof(float)));
    };
    const size_t parts = by_lines_ ? divide_up(out_.height, share_) : strips_;
    const uint64_t terms =
        taps() + (stages_.expands ? in_.channels : 0) + (projects_bands() ? out_.channels : 0);
    const size_t cost = dot::cost_of(uint64_t{share_} * out_.width, terms * (by_lines_ ? channels_ : strip_));
    operands.run(ctx, projection_, [&](const float* input, float* out) {
      float* const wide = stages_.projects ? floats_of(ctx.thread_count()) : out;
      parallel_for(ctx, out_.count * parts, cost, [&](size_t begin, size_t end, size_t thread) {
        float* padded = floats_of(thread);
        std::fill_n(padded, padded_floats(), 0.0F);
        for (size_t i = begin; i < end; ++i) run_part(input, i / parts, i % parts, padded, wide, out);
      });
      if (!stages_.projects || by_lines_) return;
      const size_t rows = out_.count * out_.pixels();
      dot::Layer layer{kernel_, stages_.projection.panels, ImageSize::of_rows(rows, channels_),
                       ImageSize::of_rows(rows, out_.channels)};
      layer.epilogue = projection_;
      layer.run(ctx, wide, out, {});
    });
  }

 private:
  size_t taps() const { return y_.taps * x_.taps; }
  bool projects_bands() const { return stages_.projects && by_lines_; }
  uint64_t padded_floats() const { return uint64_t{y_.extent(band_)} * padded_line_; }
  // The lines that a band shares with the next are kept if they were computed.
  uint64_t kept_floats() const { return stages_.expands ? uint64_t{overlap_} * padded_line_ : 0; }

  void run_part(const float* images, size_t image, size_t part, float* padded, float* wide,
                float* out) const {
    const size_t first_line = by_lines_ ? part * share_ : 0;
    const size_t end_line = std::min(first_line + share_, out_.height);
    const size_t first_strip = by_lines_ ? 0 : part;
    const size_t strips = by_lines_ ? strips_ : 1;
    const auto kept_size = static_cast<size_t>(kept_floats());
    float* const kept = padded + padded_floats();
    const float* input = images + image * in_.elements();

    for (size_t line = first_line; line < end_line; line += band_) {
      const size_t lines = std::min(band_, end_line - line);
      const size_t pixel = image * out_.pixels() + line * out_.width;
      float* filtered = projects_bands() ? kept + strips * kept_size : wide + pixel * channels_;
      for (size_t i = 0; i < strips; ++i) {
        const size_t channel = (first_strip + i) * strip_;
        const size_t known = line > first_line && kept_size > 0 ? overlap_ : 0;
        std::copy_n(kept + i * kept_size, known * padded_line_, padded);
        fill(input, channel, line * y_.stride + known, y_.extent(lines) - known,
             padded + known * padded_line_);
        if (line + lines < end_line)
          std::copy_n(padded + (y_.extent(lines) - overlap_) * padded_line_, kept_size, kept + i * kept_size);
        filter(padded, lines, channel, filtered);
      }
      if (projects_bands()) project(filtered, pixel, lines * out_.width, out);
    }
  }

  // Writes lines of one strip of the depthwise input. `first` counts the padding, and that at the sides
  // stays.
  void fill(const float* image, size_t channel, size_t first, size_t count, float* to) const {
    const size_t top = std::clamp(top_, first, first + count) - first;
    const size_t bottom = std::clamp(top_ + in_.height, first, first + count) - first;
    std::fill_n(to, top * padded_line_, 0.0F);
    std::fill(to + bottom * padded_line_, to + count * padded_line_, 0.0F);
    if (top == bottom) return;
    const Rows<const float> from{image + (first + top - top_) * in_.line(), in_.channels, in_.line()};
    const Rows<float> inside{to + top * padded_line_ + left_ * strip_, strip_, padded_line_};
    const size_t columns = std::min(strip_, channels_ - channel);
    if (!stages_.expands) {
      for (size_t y = 0; y < bottom - top; ++y)
        copy_pixels(from.at(y, 0) + channel, columns, inside.at(y, 0));
      return;
    }
    dot::Product product = product_with(stages_.expansion.panels, in_.channels, expansion_, channel, columns);
    product.lines = bottom - top;
    product.rows = in_.width;
    product.a = from.as<const uint8_t>();
    product.c = inside.as<uint8_t>();
    dot::multiply(kernel_, product);
  }

  void filter(const float* padded, size_t lines, size_t channel, float* filtered) const {
    const size_t count = std::min(strip_, channels_ - channel);
    float bias[2 * kPanel] = {};
    if (stages_.filters.bias != nullptr) std::copy_n(stages_.filters.bias + channel, count, bias);
    loops_.depthwise({lines,
                      out_.width,
                      count,
                      window_,
                      padded,
                      padded_line_,
                      reinterpret_cast<const float*>(stages_.filters.panels) + channel * taps(),
                      bias,
                      {filtered + channel, channels_, out_.width * channels_},
                      filtering_});
  }

  void copy_pixels(const float* from, size_t columns, float* to) const {
    const size_t from_step = in_.channels;
    const size_t to_step = strip_;
    const size_t width = in_.width;
    // A constant size needs no call.
    size_t done = 0;
    for (; done + kPanel <= columns; done += kPanel) {
      for (size_t x = 0; x < width; ++x)
        std::memcpy(to + x * to_step + done, from + x * from_step + done, kPanel * sizeof(float));
    }
    for (size_t x = 0; x < width && done < columns; ++x)
      std::copy_n(from + x * from_step + done, columns - done, to + x * to_step + done);
  }

  void project(const float* filtered, size_t pixel, size_t pixels, float* out) const {
    const size_t offset = pixel * out_.channels;
    dot::Product product = product_with(stages_.projection.panels, channels_,
                                        projection_.from(0, 0, offset * sizeof(float)), 0, out_.channels);
    product.rows = pixels;
    product.a = Rows<const float>{filtered, channels_}.as<const uint8_t>();
    product.c = Rows<float>{out + offset, out_.channels}.as<uint8_t>();
    dot::multiply(kernel_, product);
  }

  const Stages& stages_;
  const LayerLoops& loops_;
  const dot::Kernel& kernel_;
  dot::Epilogue expansion_, filtering_, projection_;
  ImageSize in_, out_;
  dot::Window window_;
  const dot::Axis& y_ = window_.y;
  const dot::Axis& x_ = window_.x;
  size_t top_, left_;  // The padding.
  size_t channels_, strip_, strips_, padded_line_, overlap_;
  bool by_lines_;
  size_t share_, band_;  // The lines of the result in one task, and in one band.
};

// `inputs` gets the number of channels that the stage takes.
Status read_stage(Context& ctx, const char* name, const Tensor* weights, const Tensor* bias,
                  const FilterShape& shape, const dot::Activation& activation, Filter& filter,
                  int64_t& inputs) {
  inputs = shape.channels;
  WICK_CHECK(
      ctx,
      weights != nullptr || (bias == nullptr && activation.curve == dot::Curve::None && !activation.clamps()),
      InvalidArgument, "it has no {}, but a bias or an activation for one", name);
  if (weights == nullptr) return Status::Ok;
  WICK_TRY(check_dtype(ctx, name, *weights, DType::Float32));
  return read_filter(ctx, name, *weights, bias, shape, filter, inputs);
}

Status fused_separable(Context& ctx, const Tensor& input, const Tensor* expansion,
                       const Tensor* expansion_bias, std::string_view expansion_curve, double expansion_min,
                       double expansion_max, const Tensor& filters, int64_t channels,
                       const Tensor* filter_bias, IntList window, std::string_view filter_curve,
                       double filter_min, double filter_max, const Tensor* projection, int64_t out_channels,
                       const Tensor* bias, const Tensor* residual, std::string_view curve, double min,
                       double max, Tensor& out) {
  WICK_TRY(check_window(ctx, window, kMaxDepthwiseWindow));
  dot::Activation after[3];
  WICK_TRY(dot::read_activation(ctx, expansion_curve, expansion_min, expansion_max, after[0]));
  WICK_TRY(dot::read_activation(ctx, filter_curve, filter_min, filter_max, after[1]));
  WICK_TRY(dot::read_activation(ctx, curve, min, max, after[2]));
  Filter stage[3];
  int64_t inputs[3] = {};
  WICK_TRY(
      read_stage(ctx, "expansion", expansion, expansion_bias, {channels, 4}, after[0], stage[0], inputs[0]));
  WICK_TRY(read_stage(ctx, "filter", &filters, filter_bias, filter_shape(channels, window_of(window)),
                      after[1], stage[1], inputs[1]));
  WICK_TRY(read_stage(ctx, "projection", projection, bias, {out_channels, 4}, after[2], stage[2], inputs[2]));
  WICK_CHECK(ctx, inputs[1] == 1, InvalidArgument, "the filter has {} inputs for each result, but takes 1",
             inputs[1]);
  WICK_CHECK(ctx, inputs[2] == channels, InvalidArgument,
             "the projection has {} inputs for each result, but takes {}", channels, inputs[2]);
  WICK_CHECK(ctx, residual == nullptr || projection != nullptr, InvalidArgument,
             "it has a residual, but no projection");
  Shape product;
  WICK_TRY(check_images(ctx, input, inputs[0], window, false, out_channels, residual, product, out));
  if (out.numel() == 0) return ctx.then([](Context& /*run*/) {});

  const Stages stages{stage[0],
                      stage[1],
                      stage[2],
                      window,
                      static_cast<uint32_t>(channels),
                      after[0],
                      after[1],
                      after[2],
                      expansion != nullptr,
                      projection != nullptr};
  const Operands operands(ctx, input, product, residual, out, linear::Layout::ChannelsLast);
  return ctx.then([operands, stages, scratch = Separable(ctx, stages, operands).reserve(ctx)](Context& run) {
    Separable(run, stages, operands).run(run, operands, scratch);
  });
}

}  // namespace
}  // namespace wick::layers

namespace wick::ops {

extern constexpr Op kFusedSeparableBiasOut =
    op<layers::fused_separable>("wick::fused_separable.bias_out", kAnyDimOrder);

}  // namespace wick::ops
