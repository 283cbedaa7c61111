#include "kernels/layers/filter.h"

#include "kernels/core/checks.h"
#include "kernels/layers/loops.h"

namespace wick::layers {
namespace {

Status read_panels(Context& ctx, const char* name, const Tensor& panels, const FilterShape& shape,
                   Filter& filter, int64_t& inputs) {
  constexpr int64_t kWidth = kPanel;
  WICK_CHECK(ctx, panels.is_contiguous(), InvalidArgument, "{} is not in C order", name);
  const int64_t taps = shape.height * shape.width;
  const bool fits = panels.size(0) == shape.groups * ((shape.channels / shape.groups - 1) / kWidth + 1) &&
                    panels.size(1) % taps == 0 && panels.size(2) == kWidth;
  WICK_CHECK(ctx, fits, InvalidArgument, "{} has shape {}, which is not that of the panels for {} channels",
             name, panels.shape(), shape.channels);
  inputs = panels.size(1) / taps * shape.groups;
  filter.panels = panels.data<uint8_t>();
  return Status::Ok;
}

}  // namespace

dot::Epilogue Filter::epilogue(const Context& ctx, const dot::Activation& activation,
                               const float* slopes) const {
  dot::Epilogue result;
  result.bias = bias;
  result.activation = activation;
  result.slopes = slopes;
  result.curve_loop = loops_of(ctx).curve;
  return result;
}

dot::Weights weights_of(const Tensor& weights, const FilterShape& shape) {
  dot::Weights plain = dot::Weights::of(weights, static_cast<size_t>(shape.groups), shape.y_phases > 0);
  plain.y_phases = static_cast<size_t>(shape.y_phases);
  plain.x_phases = static_cast<size_t>(shape.x_phases);
  return plain;
}

Status read_filter(Context& ctx, const char* name, const Tensor& weights, const Tensor* bias,
                   const FilterShape& shape, Filter& filter, int64_t& inputs) {
  const DType dtype = weights.dtype();
  WICK_CHECK(ctx, dtype == DType::Float32 || dtype == DType::Float16 || dtype == DType::BFloat16, Unsupported,
             "{} is {}, expected float32, float16 or bfloat16", name, dtype);
  WICK_CHECK(ctx,
             shape.groups > 0 && shape.channels > 0 && shape.channels <= INT32_MAX &&
                 shape.channels % shape.groups == 0,
             InvalidArgument, "it cannot make {} channels in {} groups", shape.channels, shape.groups);
  WICK_CHECK(ctx, weights.numel() > 0, InvalidArgument, "{} has shape {}, and so is empty", name,
             weights.shape());
  WICK_TRY(read_floats(ctx, "bias", bias, shape.channels, filter.bias));
  if (weights.rank() == 3) return read_panels(ctx, name, weights, shape, filter, inputs);

  WICK_TRY(check_rank(ctx, name, weights, shape.rank, shape.rank));
  const dot::Weights plain = weights_of(weights, shape);
  const auto is = [](uint64_t size, int64_t expected) { return size == static_cast<uint64_t>(expected); };
  const bool fits = weights.size(0) % shape.groups == 0 &&
                    is(uint64_t{plain.columns} * plain.groups, shape.channels) &&
                    is(plain.height, shape.height) && is(plain.width, shape.width);
  WICK_CHECK(ctx, fits, InvalidArgument, "{} has shape {}, which does not make {} channels with {} x {} taps",
             name, weights.shape(), shape.channels, shape.height, shape.width);
  inputs = static_cast<int64_t>(plain.inputs * plain.groups);
  // Without storage only shapes are asked for.
  if (weights.data() == nullptr) return Status::Ok;
  WICK_CHECK(ctx, dot::can_pack(ctx, weights), Unsupported,
             "{} is not in panels, and cannot be packed here.\nSave the model with `wick optimize`.", name);
  return dot::pack_floats(ctx, weights, plain, filter.panels);
}

Status read_floats(Context& ctx, const char* name, const Tensor* tensor, int64_t channels,
                   const float*& floats) {
  floats = nullptr;
  if (tensor == nullptr) return Status::Ok;
  WICK_TRY(check_dtype(ctx, name, *tensor, DType::Float32));
  WICK_TRY(check_shape(ctx, name, *tensor, {channels}));
  const auto* bytes = tensor->data<uint8_t>();
  if (channels > 0 && dot::can_pack(ctx, *tensor)) WICK_TRY(dot::pack_copy(ctx, *tensor, bytes));
  floats = reinterpret_cast<const float*>(bytes);
  return Status::Ok;
}

const dot::Kernel& kernel_for(const Context& ctx, DType weights) {
  return dot::best_kernel(ctx, weights == DType::Float32   ? dot::portable::kFloat32
                               : weights == DType::Float16 ? dot::portable::kFloat16
                                                           : dot::portable::kBFloat16);
}

dot::Product product_with(const uint8_t* panels, size_t terms, const dot::Epilogue& epilogue, size_t first,
                          size_t columns) {
  dot::Product product;
  product.columns = columns;
  product.depth = terms;
  product.panel_stride = terms * kPanel * sizeof(float);
  product.weights = panels + first / kPanel * product.panel_stride;
  product.epilogue = epilogue.from(0, first, 0);
  return product;
}

}  // namespace wick::layers
