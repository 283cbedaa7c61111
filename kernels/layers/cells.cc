// One step of an LSTM or a GRU, from its products on. The gates lie side by side, in PyTorch's order.
#include <algorithm>
#include <functional>

#include "kernels/core/checks.h"
#include "kernels/core/parallel.h"
#include "kernels/layers/loops.h"

namespace wick::layers {
namespace {

using dot::Curve;

constexpr size_t kPiece = 128;

// `shape` gets that of one gate.
Status check_gates(Context& ctx, const Tensor& gates, int64_t count, const Tensor& state, Shape& shape) {
  WICK_TRY(check_dtype(ctx, "gates", gates, DType::Float32));
  WICK_TRY(check_dtype(ctx, "state", state, DType::Float32));
  WICK_TRY(check_rank(ctx, "gates", gates, 1, kMaxRank));
  shape = gates.shape();
  const bool divides = shape[shape.rank() - 1] % count == 0;
  shape[shape.rank() - 1] /= count;
  WICK_CHECK(ctx, divides && state.shape().numel() == shape.numel(), InvalidArgument,
             "the gates have shape {}, which is not {} for each element of a state of {}", gates.shape(),
             count, state.shape());
  return Status::Ok;
}

Status set_result(Context& ctx, Tensor& out, const Shape& shape) {
  WICK_TRY(check_dtype(ctx, "out", out, DType::Float32));
  return ctx.resize(out, shape);
}

// Calls `step(gate, at, count, width)` for pieces of each row. `at` is the offset in a state, and `gate` in
// the gates.
template <class Step>
void for_each_piece(const Context& ctx, const Tensor& out, size_t gates, const Step& step) {
  const auto width = static_cast<size_t>(out.size(out.rank() - 1));
  parallel_for(ctx, out.numel() / width, 8 * gates * width, [&](size_t begin, size_t end, size_t /*thread*/) {
    for (size_t row = begin; row < end; ++row) {
      for (size_t first = 0; first < width; first += kPiece)
        step(row * gates * width + first, row * width + first, std::min(kPiece, width - first), width);
    }
  });
}

Status lstm_cell(Context& ctx, const Tensor& gates, const Tensor& cell, Tensor& hidden_out,
                 Tensor& cell_out) {
  Shape shape;
  WICK_TRY(check_gates(ctx, gates, 4, cell, shape));
  WICK_TRY(set_result(ctx, hidden_out, shape));
  WICK_TRY(set_result(ctx, cell_out, shape));
  return ctx.then([&](Context& run) {
    const dot::CurveLoop curve = loops_of(run).curve;
    for_each_piece(run, cell_out, 4, [&](size_t gate, size_t at, size_t count, size_t width) {
      float own[4][kPiece];
      auto& [input, forget, output, fresh] = own;
      constexpr size_t kPlaces[] = {0, 1, 3, 2};
      for (size_t i = 0; i < 4; ++i)
        std::copy_n(gates.data<float>() + gate + kPlaces[i] * width, count, own[i]);
      curve(Curve::Sigmoid, nullptr, own[0], 3, kPiece, count);
      curve(Curve::Tanh, nullptr, fresh, 1, kPiece, count);
      const float* before = cell.data<float>() + at;
      for (size_t i = 0; i < count; ++i) fresh[i] = forget[i] * before[i] + input[i] * fresh[i];
      std::copy_n(fresh, count, cell_out.mutable_data<float>() + at);
      curve(Curve::Tanh, nullptr, fresh, 1, kPiece, count);
      std::transform(output, output + count, fresh, hidden_out.mutable_data<float>() + at,
                     std::multiplies<>());
    });
  });
}

Status gru_cell(Context& ctx, const Tensor& input_gates, const Tensor& hidden_gates, const Tensor& hidden,
                Tensor& out) {
  Shape shape;
  WICK_TRY(check_gates(ctx, input_gates, 3, hidden, shape));
  WICK_TRY(check_gates(ctx, hidden_gates, 3, hidden, shape));
  WICK_TRY(set_result(ctx, out, shape));
  return ctx.then([&](Context& run) {
    const dot::CurveLoop curve = loops_of(run).curve;
    for_each_piece(run, out, 3, [&](size_t gate, size_t at, size_t count, size_t width) {
      const float* x = input_gates.data<float>() + gate;
      const float* h = hidden_gates.data<float>() + gate;
      float own[3][kPiece];
      auto& [reset, update, fresh] = own;
      for (size_t i = 0; i < 2; ++i)
        std::transform(x + i * width, x + i * width + count, h + i * width, own[i], std::plus<>());
      curve(Curve::Sigmoid, nullptr, own[0], 2, kPiece, count);
      for (size_t i = 0; i < count; ++i) fresh[i] = x[2 * width + i] + h[2 * width + i] * reset[i];
      curve(Curve::Tanh, nullptr, fresh, 1, kPiece, count);
      const float* before = hidden.data<float>() + at;
      float* after = out.mutable_data<float>() + at;
      for (size_t i = 0; i < count; ++i) after[i] = (before[i] - fresh[i]) * update[i] + fresh[i];
    });
  });
}

}  // namespace
}  // namespace wick::layers

namespace wick::ops {

extern constexpr Op kFusedGruCellOut = op<layers::gru_cell>("wick::fused_gru_cell.out");
extern constexpr Op kFusedLstmCellOut = op<layers::lstm_cell>("wick::fused_lstm_cell.out");

}  // namespace wick::ops
