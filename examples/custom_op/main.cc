// Runs a model that calls an operator of our own. export.py has its PyTorch side.
#include <algorithm>
#include <cmath>
#include <cstdio>

#include <wick/custom_op.h>
#include <wick/module.h>

namespace {

using wick::Status;
using wick::Takes;

// example::median_filter.out(Tensor x, int width, *, Tensor(a!) out)
enum Argument { kX, kWidth, kOut };

// The arguments come from a file, so all that run() relies on is checked here.
Status prepare(wick::CustomCall& call) {
  const wick::TensorView x = call.tensor(kX);
  const int64_t width = call[kWidth].as_int();
  if (x.dtype() != wick::DType::Float32 || call.tensor(kOut).dtype() != x.dtype())
    return call.fail(Status::Unsupported, "it takes float32, not {} and {}", {x, call[kOut]});
  wick::Shape shape = x.shape();
  const int last = shape.rank() - 1;
  if (last < 0 || width < 1 || width > shape[last])
    return call.fail(Status::InvalidArgument, "a window of {} does not fit {}", {width, x});
  shape[last] -= width - 1;
  call.reserve_scratch(static_cast<size_t>(width) * sizeof(float));
  return call.resize(kOut, shape);
}

Status run(wick::CustomCall& call) {
  const wick::TensorView x = call.tensor(kX);
  const auto length = static_cast<size_t>(x.shape()[x.shape().rank() - 1]);
  const auto width = static_cast<size_t>(call[kWidth].as_int());
  const wick::Span<const float> in = x.elements<float>();
  float* out = call.output<float>(kOut).data();
  auto* window = reinterpret_cast<float*>(call.scratch().data());
  float* middle = window + (width - 1) / 2;
  for (size_t row = 0; row < in.size(); row += length) {
    for (size_t start = row; start + width <= row + length; ++start) {
      std::copy_n(&in[start], width, window);
      const bool has_nan = std::any_of(window, window + width, [](float value) { return std::isnan(value); });
      if (!has_nan) std::nth_element(window, middle, window + width);
      *out++ = has_nan ? NAN : *middle;
    }
  }
  return Status::Ok;
}

constexpr wick::Op kMedianFilter =
    wick::custom_op<prepare, run, Takes::Tensor, Takes::Int, Takes::Out>("example::median_filter.out");

int report(const wick::Error& error) {
  std::fprintf(stderr, "error: %s\n", error.message().c_str());
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  wick::ModuleOptions options;
  options.operators = {&kMedianFilter};
  auto module = wick::Module::load(argc > 1 ? argv[1] : "examples/custom_op/despike.pte", options);
  if (!module) return report(module.error());

  const float signal[] = {1, 2, 90, 3, 4, -70, 5, 6};
  auto outputs = module->forward({wick::TensorView(signal, {1, 8})});
  if (!outputs) return report(outputs.error());
  for (const wick::ValueView& output : *outputs) {
    for (const float value : output.tensor().elements<float>()) std::printf("%g ", value);
  }
  std::printf("\n");
  return 0;
}
