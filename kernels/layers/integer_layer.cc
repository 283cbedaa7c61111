#include "kernels/layers/integer_layer.h"

#include "kernels/dot/depthwise.h"
#include "kernels/dot/weights.h"
#include "kernels/integer/fixed_point.h"
#include "kernels/layers/images.h"

namespace wick::layers {
namespace {

struct Run {
  linear::DenseInput input;
  linear::DenseOutput output;
  const dot::Kernel& kernel;
  const uint8_t* weights;
  const void* bias;
  const Tensor& scales;
  dot::ThreadScratch scratch;
  dot::Window window;
  uint32_t groups;
  dot::OutputLevels levels;
  int8_t zero_point;
  linear::Layout layout;
  bool is_depthwise, is_column;

  ImageSize size(const Tensor& tensor) const {
    if (is_column) return size_of({tensor.size(0), tensor.size(1), tensor.size(2)});
    if (layout == linear::Layout::ChannelsLast) return size_of(tensor.shape());
    const auto features = static_cast<size_t>(tensor.size(tensor.rank() - 1));
    return ImageSize::of_rows(tensor.numel() / features, features);
  }

  dot::Layer layer() const {
    dot::Layer result{kernel, weights, size(input.tensor()), size(output.tensor()), window, groups};
    result.epilogue.bias = bias;
    result.epilogue.scales = scales.data<float>();
    result.epilogue.scale_step = scales.numel() > 1 ? 1 : 0;
    result.epilogue.zero_point = zero_point;  // NOLINT(bugprone-signed-char-misuse): It is a number.
    result.epilogue.out = levels;
    result.flip = input.tensor().dtype() == DType::UInt8 ? 0x80 : 0;
    return result;
  }

  void operator()(const Context& ctx) const {
    const dot::Layer whole = layer();
    const void* in = input.read(ctx, {input.tensor().dtype(), layout});
    is_depthwise ? dot::IntegerDepthwise(whole).run(ctx, in, output.data(ctx), scratch)
                 : whole.run(ctx, in, output.data(ctx), scratch);
    output.commit(ctx, {output.tensor().dtype(), layout});
  }
};

}  // namespace

bool IntegerLayer::suits_table(const Context& ctx) const {
  // Padding far beyond the image would be copied for nothing.
  const auto is_modest = [](const dot::Axis& axis) {
    return axis.pad_before <= kMaxWindow && axis.stride <= kMaxWindow;
  };
  return dot::fast_kernel(ctx.fast_loops(), dot::Element::Int8) != nullptr && dot::can_pack(ctx, weight) &&
         dot::can_pack(ctx, scales) && (bias == nullptr || dot::can_pack(ctx, *bias)) && input.numel() > 0 &&
         is_modest(window.y) && is_modest(window.x);
}

Status IntegerLayer::plan(Context& ctx) const {
  for (size_t i = 0; i < scales.numel(); ++i)
    WICK_TRY(integer::check_scale(ctx, "a scale", scales.data<float>()[i]));
  const dot::Kernel& kernel = *dot::fast_kernel(ctx.fast_loops(), dot::Element::Int8);
  const bool is_depthwise = groups > 1 && weight.size(1) == 1 && weight.size(0) == as_offset(groups);
  dot::Weights plain = dot::Weights::of(weight, is_depthwise ? 1 : groups);
  // XNNPACK's exporter makes a column of a signal. It lies in memory as a line does, and lines are faster.
  const bool is_column = weight.rank() == 4 && input.bounds()[3] == 1 && window.x.taps == 1 &&
                         out.size(3) == 1 && window.x.pad_before == 0;
  const dot::Window turned = is_column ? dot::Window{{}, window.y} : window;
  if (is_column) {
    std::swap(plain.height, plain.width);
    std::swap(plain.y_stride, plain.x_stride);
  }
  plain.segment_taps = dot::joins_taps(turned.x, groups) ? plain.width : 1;
  const uint8_t* packed = nullptr;
  WICK_TRY(is_depthwise ? dot::pack_depthwise(ctx, kernel, weight, plain, turned.y, packed)
                        : dot::pack_integers(ctx, kernel, weight, plain, packed));

  const linear::Layout layout = weight.rank() == 2 ? linear::Layout::Planar : linear::Layout::ChannelsLast;
  Run run{{ctx, &input, {input.dtype(), layout}},
          {ctx, out, {out.dtype(), layout}},
          kernel,
          packed,
          bias != nullptr ? bias->data() : nullptr,
          scales,
          {},
          turned,
          static_cast<uint32_t>(groups),
          levels,
          static_cast<int8_t>(zero_point),
          layout,
          is_depthwise,
          is_column};
  const dot::Layer layer = run.layer();
  run.scratch = {ctx, is_depthwise ? dot::IntegerDepthwise(layer).scratch_bytes() : layer.scratch_bytes(ctx)};
  return ctx.then(run);
}

}  // namespace wick::layers
