// Attention as the optimizer finds it in a decomposed export. The operands are read where they lie, so the
// permutations around it cost nothing.
#include "kernels/core/checks.h"
#include "kernels/core/compute.h"
#include "kernels/llm/attention.h"

namespace wick::llm {
namespace {

enum Axis : uint8_t { kBatch, kHead, kPosition, kElement, kAxes };

/// Which of a tensor's dimensions each axis is. -1 stands for an axis of size 1.
struct Axes {
  int8_t dims[kAxes];
  /// A tensor that holds query, key and value has a dimension more, and this is the index along it.
  int8_t other_dim;
  uint8_t index;

  size_t size(const Tensor& tensor, Axis axis) const {
    return dims[axis] < 0 ? 1 : static_cast<size_t>(tensor.size(dims[axis]));
  }

  Places places(const Tensor& tensor) const {
    if (tensor.numel() == 0) return {};  // Its data may be null.
    const Strides strides = tensor.strides();
    const auto step = [&](int dim) {
      return dim < 0 ? 0 : static_cast<size_t>(strides[static_cast<size_t>(dim)]);
    };
    const auto broadcast = [&](Axis axis) { return size(tensor, axis) == 1 ? 0 : step(dims[axis]); };
    return {index * step(other_dim), broadcast(kBatch), broadcast(kHead), step(dims[kPosition]),
            step(dims[kElement])};
  }
};

Status read_axes(Context& ctx, const char* name, const Tensor& tensor, const IntList& list, Axes& axes) {
  WICK_TRY(check_dtype(ctx, name, tensor, DType::Float32));
  WICK_CHECK(ctx, list.size() == kAxes || list.size() == kAxes + 2, InvalidArgument,
             "the axes of {} are {} numbers, expected 4 or 6", name, list.size());
  axes = {{}, -1, 0};
  uint32_t named = 0;
  for (size_t i = 0; i < std::min<size_t>(list.size(), kAxes + 1); ++i) {
    const int64_t dim = list[i];
    WICK_CHECK(ctx, (dim == -1 && i < kAxes) || (dim >= 0 && dim < tensor.rank() && (named >> dim & 1) == 0),
               InvalidArgument, "the axes of {} have {}, which is repeated or no dimension of {}", name, dim,
               tensor.shape());
    (i < kAxes ? axes.dims[i] : axes.other_dim) = static_cast<int8_t>(dim);
    if (dim >= 0) named |= 1U << dim;
  }
  for (int dim = 0; dim < tensor.rank(); ++dim) {
    WICK_CHECK(ctx, (named >> dim & 1) != 0 || tensor.size(dim) == 1, InvalidArgument,
               "the axes of {} leave out dimension {} of {}", name, dim, tensor.shape());
  }
  if (axes.other_dim < 0) return Status::Ok;
  const int64_t index = list[kAxes + 1];
  const int64_t count = std::min<int64_t>(tensor.size(axes.other_dim), UINT8_MAX + 1);
  WICK_CHECK(ctx, index >= 0 && index < count, InvalidArgument,
             "the index into {} is {}, but must be below {}", name, index, count);
  axes.index = static_cast<uint8_t>(index);
  return Status::Ok;
}

Places broadcast_places(const Tensor& mask) {
  const Strides strides = mask.strides();
  const auto step = [&](Axis axis) {
    const int dim = mask.rank() - kAxes + axis;
    return dim < 0 || mask.size(dim) == 1 ? 0 : static_cast<size_t>(strides[static_cast<size_t>(dim)]);
  };
  return {0, step(kBatch), step(kHead), step(kPosition), step(kElement)};
}

Vectors broadcast(const Tensor* mask) {
  return {mask, nullptr, nullptr, mask != nullptr && mask->numel() > 0 ? broadcast_places(*mask) : Places()};
}

size_t mask_size(const Tensor* mask, Axis axis) {
  const int dim = mask != nullptr ? mask->rank() - kAxes + axis : -1;
  return dim < 0 ? 1 : static_cast<size_t>(mask->size(dim));
}

// What they broadcast to, if they do.
size_t common_size(std::initializer_list<size_t> sizes) {
  const size_t* found = std::find_if(sizes.begin(), sizes.end(), [](size_t size) { return size != 1; });
  return found != sizes.end() ? *found : 1;
}

struct FusedAttention {
  const Tensor *query, *key, *value, *mask, *key_positions, *query_positions;
  Tensor* out;
  Axes of_query, of_key, of_value, of_out;
  float scale;
  EmptyRow empty_row;

  size_t common(Axis axis) const {
    return common_size({of_query.size(*query, axis), mask_size(mask, axis), mask_size(query_positions, axis),
                        of_key.size(*key, axis), of_value.size(*value, axis)});
  }
  size_t key_heads() const { return common_size({of_key.size(*key, kHead), of_value.size(*value, kHead)}); }
  size_t queries() const {
    return common_size({of_query.size(*query, kPosition), mask_size(mask, kPosition),
                        mask_size(query_positions, kPosition)});
  }

  AttentionCall in_full() const {
    Places query_places = of_query.places(*query);
    if (of_query.size(*query, kPosition) == 1) query_places.position_step = 0;
    Places out_places = of_out.places(*out);
    if (of_out.dims[kBatch] < 0) out_places.batch_step = common(kHead) * out_places.head_step;
    return {common(kBatch),
            common(kHead),
            key_heads(),
            queries(),
            of_key.size(*key, kPosition),
            of_query.size(*query, kElement),
            of_value.size(*value, kElement),
            {query, nullptr, nullptr, query_places},
            {key, nullptr, nullptr, of_key.places(*key)},
            {value, nullptr, nullptr, of_value.places(*value)},
            broadcast(mask),
            out,
            out_places,
            scale,
            0,
            empty_row,
            broadcast(key_positions),
            broadcast(query_positions)};
  }
};

Shape sizes_of(const Tensor& tensor, const Axes& axes) {
  Shape sizes;
  for (const Axis axis : {kBatch, kHead, kPosition, kElement})
    sizes.push_back(static_cast<int64_t>(axes.size(tensor, axis)));
  return sizes;
}

// Without a dimension for the batch, that of the heads has both.
Status set_result(Context& ctx, const Axes& axes, Shape sizes, Tensor& out) {
  if (axes.dims[kBatch] < 0) sizes[kHead] = Shape{sizes[kBatch], sizes[kHead]}.numel();
  WICK_CHECK(
      ctx, axes.other_dim < 0 && std::min({axes.dims[kHead], axes.dims[kPosition], axes.dims[kElement]}) >= 0,
      InvalidArgument, "the axes of out can lack only the batch, and take no index");
  Shape shape = out.shape();
  for (const Axis axis : {kBatch, kHead, kPosition, kElement}) {
    if (axes.dims[axis] >= 0) shape[axes.dims[axis]] = sizes[axis];
  }
  return set_output(ctx, out, DType::Float32, shape);
}

Status check_positions(Context& ctx, const Tensor* of_keys, const Tensor* of_queries, const Shape& scores) {
  WICK_CHECK(ctx, (of_keys == nullptr) == (of_queries == nullptr), InvalidArgument,
             "it needs the positions of both keys and queries, or of neither");
  if (of_keys == nullptr) return Status::Ok;
  WICK_TRY(check_dtype(ctx, "key_positions", *of_keys, DType::Int64));
  WICK_TRY(check_dtype(ctx, "query_positions", *of_queries, DType::Int64));
  WICK_TRY_AT(ctx, check_broadcasts_to(ctx, of_keys->shape(), {1, 1, 1, scores[kElement]}),
              "key_positions: ");
  WICK_TRY_AT(
      ctx,
      check_broadcasts_to(ctx, of_queries->shape(), {scores[kBatch], scores[kHead], scores[kPosition], 1}),
      "query_positions: ");
  return Status::Ok;
}

Status causal_attention(Context& ctx, const Tensor& query, IntList query_axes, const Tensor& key,
                        IntList key_axes, const Tensor& value, IntList value_axes, const Tensor* mask,
                        const Tensor* key_positions, const Tensor* query_positions, double scale,
                        Scalar empty_row, IntList out_axes, Tensor& out) {
  const int64_t rule = empty_row.is_double() ? -1 : empty_row.as_int();
  WICK_CHECK(ctx, rule >= 0 && rule <= static_cast<int>(EmptyRow::Mean), InvalidArgument,
             "empty_row is {}, but must be 0, 1 or 2", empty_row.to_double());
  FusedAttention call{&query,
                      &key,
                      &value,
                      mask,
                      key_positions,
                      query_positions,
                      &out,
                      {},
                      {},
                      {},
                      {},
                      scalar_as<float>(scale),
                      static_cast<EmptyRow>(rule)};
  WICK_TRY(read_axes(ctx, "query", query, query_axes, call.of_query));
  WICK_TRY(read_axes(ctx, "key", key, key_axes, call.of_key));
  WICK_TRY(read_axes(ctx, "value", value, value_axes, call.of_value));
  WICK_TRY(read_axes(ctx, "out", out, out_axes, call.of_out));
  const Shape q = sizes_of(query, call.of_query);
  const Shape k = sizes_of(key, call.of_key);
  const Shape v = sizes_of(value, call.of_value);
  const auto size = [](size_t count) { return static_cast<int64_t>(count); };
  const Shape scores{size(call.common(kBatch)), size(call.common(kHead)), size(call.queries()), k[kPosition]};
  const int64_t key_heads = size(call.key_heads());
  const auto fits = [&](const Shape& operand, int64_t heads) {
    return (operand[kBatch] == 1 || operand[kBatch] == scores[kBatch]) &&
           (operand[kHead] == 1 || operand[kHead] == heads);
  };
  const bool agree = fits(q, scores[kHead]) && fits(k, key_heads) && fits(v, key_heads) &&
                     k[kElement] == q[kElement] && v[kPosition] == k[kPosition] &&
                     (key_heads > 0 ? scores[kHead] % key_heads == 0 : scores[kHead] == 0);
  WICK_CHECK(ctx, agree, InvalidArgument,
             "as [batch, heads, positions, width], the query is {}, the key {} and the value {}, which do "
             "not go together",
             q, k, v);
  if (mask != nullptr) {
    WICK_TRY(check_dtype(ctx, "mask", *mask, DType::Float32));
    WICK_TRY(check_broadcasts_to(ctx, mask->shape(), scores));
  }
  WICK_TRY(check_positions(ctx, key_positions, query_positions, scores));
  WICK_TRY(
      set_result(ctx, call.of_out, {scores[kBatch], scores[kHead], scores[kPosition], v[kElement]}, out));
  if (out.numel() == 0) return ctx.then([](Context& /*run*/) {});
  // A product with no terms is 0, whatever the softmax would give.
  if (k[kPosition] == 0) call.empty_row = EmptyRow::Zero;
  return ctx.then([attention = Attention(ctx, call.in_full()), call](Context& run) {
    attention.run(run, call.in_full());
  });
}

Status fused_attention(Context& ctx, const Tensor& query, IntList query_axes, const Tensor& key,
                       IntList key_axes, const Tensor& value, IntList value_axes, const Tensor* mask,
                       double scale, Scalar empty_row, IntList out_axes, Tensor& out) {
  return causal_attention(ctx, query, query_axes, key, key_axes, value, value_axes, mask, nullptr, nullptr,
                          scale, empty_row, out_axes, out);
}

}  // namespace
}  // namespace wick::llm

namespace wick::ops {

extern constexpr Op kFusedAttentionOut = op<llm::fused_attention>("wick::fused_attention.out", kAnyDimOrder);
extern constexpr Op kFusedAttentionCausalOut =
    op<llm::causal_attention>("wick::fused_attention.causal_out", kAnyDimOrder);

}  // namespace wick::ops
