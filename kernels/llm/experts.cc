// A mixture of experts. A gate picks a few experts for each token, and the result is a weighted sum of
// theirs. Each expert is a SwiGLU layer with quantized weights. The activations stay in float32.
#include <algorithm>
#include <cmath>

#include "kernels/core/checks.h"
#include "kernels/core/parallel.h"
#include "kernels/llm/packed_weights.h"

namespace wick::llm {
namespace {

/// One of the experts that a token goes to.
struct Choice {
  uint32_t expert, token;
  float weight;
};

struct Routing {
  uint32_t picks;
  float scale;  ///< For sigmoid scores only.
  bool is_sigmoid;
};

/// Puts the best experts first. A tie goes to the earlier expert, and a NaN comes last.
void rank_experts(const float* scores, const float* bias, size_t experts, size_t picks, uint32_t* order) {
  for (uint32_t i = 0; i < experts; ++i) order[i] = i;
  const auto rating = [&](uint32_t i) { return scores[i] + (bias != nullptr ? bias[i] : 0); };
  std::partial_sort(order, order + picks, order + experts, [&](uint32_t a, uint32_t b) {
    if (std::isnan(rating(a)) != std::isnan(rating(b))) return std::isnan(rating(b));
    return rating(a) > rating(b) || (!(rating(a) < rating(b)) && a < b);
  });
}

/// Turns the scores of a token's choices, the best of which is the first, into weights.
void normalize(const Routing& routing, Choice* choices) {
  const float best = choices[0].weight;
  float sum = 0;
  for (size_t i = 0; i < routing.picks; ++i) {
    if (!routing.is_sigmoid) choices[i].weight = std::exp(choices[i].weight - best);
    sum += choices[i].weight;
  }
  const float factor = routing.is_sigmoid ? routing.scale / (sum + 1e-20F) : 1 / sum;
  for (size_t i = 0; i < routing.picks; ++i) choices[i].weight *= factor;
}

struct Experts {
  const Tensor *x, *gate, *bias, *up, *down;
  Tensor* out;
  PackedProduct product;
  Context::ScratchArray<Choice> choices;
  /// First a score for each token and expert. Then one expert's tokens, and their hidden values.
  Context::ScratchArray<float> floats;
  Context::ScratchArray<uint32_t> order;
  Routing routing;
  uint32_t hidden, group, bits;

  size_t tokens() const { return static_cast<size_t>(x->size(0)); }
  uint32_t width() const { return static_cast<uint32_t>(x->size(1)); }
  PackedLayout up_layout() const { return {2 * hidden, width(), group, bits}; }
  PackedLayout down_layout() const { return {width(), hidden, group, bits}; }

  void route(const Context& ctx) const {
    const auto experts = static_cast<size_t>(gate->size(0));
    const dot::Matrix rows{DType::Float32, x->data(), as_offset(width()), 1};
    const dot::Matrix gates{DType::Float32, gate->data(), 1, as_offset(width())};
    product.gemm().run(ctx, 1, [&](size_t /*index*/) {
      return dot::GemmTask{{tokens(), experts, width(), rows, gates, {}, ctx[floats], as_offset(experts)}};
    });
    for (uint32_t token = 0; token < tokens(); ++token) {
      float* scores = ctx[floats] + token * experts;
      for (size_t i = 0; i < experts && routing.is_sigmoid; ++i) scores[i] = 1 / (1 + std::exp(-scores[i]));
      rank_experts(scores, bias->numel() > 0 ? bias->data<float>() : nullptr, experts, routing.picks,
                   ctx[order]);
      Choice* own = ctx[choices] + size_t{token} * routing.picks;
      for (size_t i = 0; i < routing.picks; ++i) own[i] = {ctx[order][i], token, scores[ctx[order][i]]};
      normalize(routing, own);
    }
  }

  /// Adds the results for `count` choices of one expert to the output.
  void run_expert(const Context& ctx, const Choice* chosen, size_t count) const {
    const auto matrix = [&](const Tensor* all) {
      return all->data<uint8_t>() + chosen->expert * static_cast<size_t>(all->size(1));
    };
    const size_t dim = width();
    const size_t both = 2 * size_t{hidden};
    float* rows = ctx[floats];
    float* inner = rows + count * dim;
    for (size_t i = 0; i < count; ++i)
      std::copy_n(x->data<float>() + chosen[i].token * dim, dim, rows + i * dim);
    product.run(ctx, {DType::Float32, rows, as_offset(dim), 1}, count, matrix(up), up_layout(), inner);
    parallel_for(ctx, count, 8 * both, [&](size_t begin, size_t end, size_t /*thread*/) {
      for (float* row = inner + begin * both; row != inner + end * both; row += both) {
        for (size_t i = 0; i < hidden; ++i) row[i] = row[i] / (1 + std::exp(-row[i])) * row[hidden + i];
      }
    });
    product.run(ctx, {DType::Float32, inner, as_offset(both), 1}, count, matrix(down), down_layout(), rows);
    for (size_t i = 0; i < count; ++i) {
      float* sums = out->mutable_data<float>() + chosen[i].token * dim;
      const float weight = chosen[i].weight;
      for (size_t j = 0; j < dim; ++j) sums[j] += weight * rows[i * dim + j];
    }
  }

  Status operator()(Context& ctx) const {
    WICK_TRY(check_packed_headers(ctx, "packed_w13", *up, up_layout()));
    WICK_TRY(check_packed_headers(ctx, "packed_w2", *down, down_layout()));
    route(ctx);
    // Each expert then takes all its tokens at once, so its weights are unpacked once.
    Choice* const end = ctx[choices] + tokens() * routing.picks;
    std::sort(ctx[choices], end, [](const Choice& a, const Choice& b) {
      return a.expert != b.expert ? a.expert < b.expert : a.token < b.token;
    });
    std::fill_n(out->mutable_data<float>(), out->numel(), 0.0F);
    for (Choice* first = ctx[choices]; first != end;) {
      Choice* next =
          std::find_if(first, end, [&](const Choice& other) { return other.expert != first->expert; });
      run_expert(ctx, first, static_cast<size_t>(next - first));
      first = next;
    }
    return Status::Ok;
  }
};

Status check_count(Context& ctx, const char* name, int64_t count, int64_t most = INT32_MAX / 4) {
  WICK_CHECK(ctx, count >= 1 && count <= most, InvalidArgument, "{} is {}, expected 1 to {}", name, count,
             most);
  return Status::Ok;
}

Status check_gate(Context& ctx, const Tensor& gate, const Tensor& bias, std::string_view score_func,
                  int64_t experts, int64_t dim) {
  WICK_TRY(check_dtype(ctx, "gate_weight", gate, DType::Float32));
  WICK_TRY(check_shape(ctx, "gate_weight", gate, {experts, dim}));
  WICK_CHECK(ctx, score_func == "sigmoid" || score_func == "softmax", Unsupported,
             "score_func is '{}', expected 'sigmoid' or 'softmax'", score_func);
  if (bias.numel() == 0) return Status::Ok;
  WICK_CHECK(ctx, score_func == "sigmoid", InvalidArgument,
             "expert_bias goes only with the score_func 'sigmoid'");
  WICK_TRY(check_dtype(ctx, "expert_bias", bias, DType::Float32));
  return check_shape(ctx, "expert_bias", bias, {experts});
}

Status check_matrices(Context& ctx, const char* name, const Tensor& matrices, int64_t experts,
                      const PackedLayout& layout) {
  WICK_TRY(check_rank(ctx, name, matrices, 2, 2));
  WICK_TRY(check_shape(ctx, name, matrices, {experts, matrices.size(1)}));
  return check_packed_size(ctx, name, matrices, layout);
}

Status quantized_moe_ffn(Context& ctx, const Tensor& x, const Tensor& gate, const Tensor& bias,
                         const Tensor& up, const Tensor& down, int64_t picks, int64_t experts, int64_t hidden,
                         int64_t dim, int64_t group, int64_t bits, std::string_view score_func,
                         double route_scale, Tensor& out) {
  WICK_TRY(check_count(ctx, "num_experts", experts));
  WICK_TRY(check_count(ctx, "num_activated_experts", picks, experts));
  WICK_TRY(check_count(ctx, "hidden_dim", hidden));
  WICK_TRY(check_count(ctx, "dim", dim));
  WICK_TRY(check_count(ctx, "group_size", group));
  WICK_CHECK(ctx, bits == 4 || bits == 8, Unsupported, "weight_nbit is {}, expected 4 or 8", bits);
  WICK_TRY(check_dtype(ctx, "x", x, DType::Float32));
  WICK_TRY(check_rank(ctx, "x", x, 2, 2));
  WICK_TRY(check_shape(ctx, "x", x, {x.size(0), dim}));
  WICK_TRY(check_gate(ctx, gate, bias, score_func, experts, dim));
  WICK_TRY(set_output(ctx, out, DType::Float32, x.shape()));

  const auto narrow = [](int64_t count) { return static_cast<uint32_t>(count); };
  const size_t tokens = narrow(x.size(0));
  const Experts layer{&x,
                      &gate,
                      &bias,
                      &up,
                      &down,
                      &out,
                      PackedProduct(ctx),
                      ctx.reserve<Choice>(narrow(picks), tokens),
                      ctx.reserve<float>(narrow(std::max(experts, dim + 2 * hidden)), tokens),
                      ctx.reserve<uint32_t>(narrow(experts)),
                      {narrow(picks), static_cast<float>(route_scale), score_func == "sigmoid"},
                      narrow(hidden),
                      narrow(group),
                      narrow(bits)};
  WICK_TRY(check_matrices(ctx, "packed_w13", up, experts, layer.up_layout()));
  WICK_TRY(check_matrices(ctx, "packed_w2", down, experts, layer.down_layout()));
  return ctx.then(layer);
}

}  // namespace
}  // namespace wick::llm

namespace wick::ops {

extern constexpr Op kQuantizedMoeFfnOut = op<llm::quantized_moe_ffn>("llama::quantized_moe_ffn.out");

}  // namespace wick::ops
