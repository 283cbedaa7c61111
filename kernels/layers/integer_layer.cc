#include "kernels/layers/integer_layer.h"

#include "kernels/dot/depthwise.h"
#include "kernels/dot/weights.h"
#include "kernels/integer/fixed_point.h"
#include "kernels/layers/images.h"

namespace wick::layers {
namespace {

// All of `out`, with the members of a Slot.
class WholeResult {
 public:
  WholeResult(Context& ctx, Tensor& out, linear::Layout layout)
      : output_(ctx, out, {out.dtype(), layout}), layout_(layout) {}

  Shape product_shape() const { return output_.tensor().shape(); }
  static size_t pitch() { return 0; }
  void* open(const Context& ctx) const { return output_.data(ctx); }
  void commit(const Context& ctx) const { output_.commit(ctx, {output_.tensor().dtype(), layout_}); }

 private:
  linear::DenseOutput output_;
  linear::Layout layout_;
};

template <class Result>
struct Run {
  linear::DenseInput input;
  Result result;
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

  ImageSize size(const Shape& shape) const {
    if (is_column) return size_of({shape[0], shape[1], shape[2]});
    if (layout == linear::Layout::ChannelsLast) return size_of(shape);
    const auto features = static_cast<size_t>(shape[shape.rank() - 1]);
    return ImageSize::of_rows(static_cast<size_t>(shape.numel()) / features, features);
  }

  // It looks the kernel up again, as a closure with a Slot has no room for it.
  dot::Layer layer(const Context& ctx) const {
    dot::Layer sized{*dot::fast_kernel(ctx.fast_loops(), dot::Element::Int8),
                     weights,
                     size(input.tensor().shape()),
                     size(result.product_shape()),
                     window,
                     groups};
    sized.epilogue.bias = bias;
    sized.epilogue.scales = scales.data<float>();
    sized.epilogue.scale_step = scales.numel() > 1 ? 1 : 0;
    sized.epilogue.zero_point = zero_point;  // NOLINT(bugprone-signed-char-misuse): It is a number.
    sized.epilogue.out = levels;
    sized.flip = input.tensor().dtype() == DType::UInt8 ? 0x80 : 0;
    sized.wider_out = result.pitch();
    return sized;
  }

  void operator()(const Context& ctx) const {
    const dot::Layer whole = layer(ctx);
    const void* in = input.read(ctx, {input.tensor().dtype(), layout});
    void* out = result.open(ctx);
    is_depthwise ? dot::IntegerDepthwise(whole).run(ctx, in, out, scratch) : whole.run(ctx, in, out, scratch);
    result.commit(ctx);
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
  // The depthwise loops write dense images.
  const bool is_depthwise =
      slot == nullptr && groups > 1 && weight.size(1) == 1 && weight.size(0) == as_offset(groups);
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
  const auto plan_with = [&](auto result) {
    Run<decltype(result)> run{{ctx, &input, {input.dtype(), layout}},
                              result,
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
    const dot::Layer layer = run.layer(ctx);
    run.scratch = {ctx,
                   is_depthwise ? dot::IntegerDepthwise(layer).scratch_bytes() : layer.scratch_bytes(ctx)};
    return ctx.then(run);
  };
  return slot != nullptr ? plan_with(*slot) : plan_with(WholeResult(ctx, out, layout));
}

}  // namespace wick::layers
