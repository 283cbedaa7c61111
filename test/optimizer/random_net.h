#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "test/optimizer/harness.h"
#include "test/optimizer/net.h"

namespace wick::test {

/// A seeded graph of the operators that the optimizer rewrites.
/// Only the first dimension is dynamic, and no step mixes it with another, so every batch size is valid.
class RandomNet : public Net {
 public:
  explicit RandomNet(uint32_t seed) : Net(seed), dynamic_(seed % 2 == 1) {
    for (int count = between(1, 2); count > 0; --count) {
      Sizes sizes{kBatch};
      for (int rank = between(2, 4); rank > 1; --rank) sizes.push_back(between(1, 6));
      input_sizes_.push_back(sizes);
      values_.push_back(input(sizes, dynamic_));
    }
    for (int steps = between(4, 24); steps > 0; --steps) {
      const VarId made = step(pick());
      if (made != opt::kNoVar) values_.push_back(made);
    }
    output(values_.back());
    for (int extra = between(0, 3); extra > 0; --extra) output(values_[random()() % values_.size()]);
  }

  std::vector<InputShapes> runs() const {
    std::vector<InputShapes> runs;
    for (const int batch : {2, kBatch, 1, 2}) {
      InputShapes& run = runs.emplace_back();
      for (const Sizes& sizes : input_sizes_)
        run.emplace_back(Span<const int32_t>(sizes))[0] = dynamic_ ? batch : kBatch;
    }
    return runs;
  }

 private:
  static constexpr int kBatch = 3;

  int between(int low, int high) {
    return low + static_cast<int>(random()() % static_cast<uint32_t>(high - low + 1));
  }
  bool coin() { return between(0, 1) == 1; }
  template <class T>
  T one_of(std::initializer_list<T> items) {
    return items.begin()[random()() % items.size()];
  }
  VarId pick() { return between(0, 2) > 0 ? values_.back() : values_[random()() % values_.size()]; }
  int rank(VarId x) const { return static_cast<int>(type(x).rank()); }
  // A dimension that may be changed. It can be out of range, and then the operator refuses.
  int free_dim(VarId x) { return between(type(x).dynamic ? 1 : 0, std::max(rank(x) - 1, 1)); }

  VarId step(VarId x) {
    if (type(x).numel() > 4000) return reduce(x);
    switch (between(0, 11)) {
      case 0: return pointwise(x);
      case 1:
      case 2: return binary(x);
      case 3: return reshape(x);
      case 4: return move(x);
      case 5: return reduce(x);
      case 6: return multiply(x);
      case 7: return pool(x);
      case 8: return keep_in_state(x);
      default: return convolve(x);
    }
  }

  VarId pointwise(VarId x) {
    switch (between(0, 4)) {
      case 0: return apply("aten::hardtanh.out", {tensor(x), real(-0.25), real(0.75)});
      case 1: return apply("aten::clone.out", {tensor(x), kNone});
      case 2: return apply("aten::mul.Scalar_out", {tensor(x), real(0.5)});
      default:
        return apply(one_of({"aten::relu.out", "aten::sigmoid.out", "aten::tanh.out", "aten::neg.out",
                             "aten::cos.out"}),
                     {tensor(x)});
    }
  }

  VarId binary(VarId x) {
    VarId other = values_[random()() % values_.size()];
    const bool has_other_batch = (type(x).dynamic || type(other).dynamic) &&
                                 (rank(other) != rank(x) || type(other).dynamic != type(x).dynamic);
    if (has_other_batch || between(0, 3) == 0) {
      Sizes sizes(type(x).sizes.begin() + between(1, rank(x)), type(x).sizes.end());
      for (int32_t& size : sizes) size = coin() ? size : 1;
      other = coin() && !sizes.empty() ? apply("aten::neg.out", {tensor(weights(sizes))}) : weights(sizes);
    }
    if (coin()) std::swap(x, other);
    if (coin())
      return apply(one_of({"aten::add.out", "aten::sub.out"}), {tensor(x), tensor(other), integer(1)});
    return apply(one_of({"aten::mul.out", "aten::maximum.out"}), {tensor(x), tensor(other)});
  }

  VarId reshape(VarId x) {
    std::vector<int64_t> sizes{-1};
    int64_t rest = static_cast<int64_t>(type(x).numel()) / type(x).sizes[0];
    for (int more = between(0, 2); more > 0; --more) {
      const int factor = between(1, 4);
      sizes.push_back(rest % factor == 0 ? factor : 1);
      rest /= sizes.back();
    }
    sizes.push_back(rest);
    return coin() ? view(x, sizes) : apply("aten::view_copy.out", {tensor(x), ints(sizes)});
  }

  VarId move(VarId x) {
    const int dim = free_dim(x);
    switch (between(0, 6)) {
      case 0: return apply("aten::unsqueeze_copy.out", {tensor(x), integer(dim)});
      case 1: return apply("aten::squeeze_copy.dims_out", {tensor(x), ints({dim})});
      case 2:
        return apply("aten::cat.out",
                     {Argument::list(Kind::TensorList, {tensor(x), tensor(pointwise(x))}), integer(dim)});
      case 3:
        return dim < rank(x) ? apply("aten::slice_copy.Tensor_out",
                                     {tensor(x), integer(dim), integer(-between(1, 3)), kNone, integer(1)})
                             : x;
      case 4:
        return rank(x) > 1
                   ? apply("aten::constant_pad_nd.out", {tensor(x), ints({between(0, 2), 1}), real(0.5)})
                   : x;
      default: break;
    }
    std::vector<int64_t> dims;
    for (int i = 0; i < rank(x); ++i)
      dims.insert(dims.begin() + between(i > 0 && type(x).dynamic ? 1 : 0, i), i);
    return apply("aten::permute_copy.out", {tensor(x), ints(dims)});
  }

  VarId reduce(VarId x) {
    if (between(0, 2) == 0)
      return apply("aten::_softmax.out", {tensor(x), integer(free_dim(x)), flag(false)});
    return apply("aten::mean.out", {tensor(x), rank(x) == 4 && coin() ? ints({2, 3}) : ints({free_dim(x)}),
                                    flag(coin()), kNone});
  }

  VarId multiply(VarId x) {
    if (rank(x) == 3 && !type(x).dynamic) {
      const Sizes sizes = type(x).sizes;
      const VarId matrix = weights(coin() ? Sizes{sizes[2], coin() ? 3 : 1} : Sizes{1, sizes[2], 3});
      return apply("aten::bmm.out",
                   {tensor(x), tensor(apply("aten::expand_copy.out",
                                            {tensor(matrix), ints({sizes[0], sizes[2], 3}), flag(false)}))});
    }
    if (rank(x) != 2) return view(x, {-1, static_cast<int64_t>(type(x).numel()) / type(x).sizes[0]});
    const Sizes sizes{between(1, 40), type(x).sizes[1]};
    const float reach = 1 / std::sqrt(static_cast<float>(sizes[1]));
    return linear(x, between(0, 3) == 0 ? dequantized_weights(sizes) : weights(sizes, -reach, reach));
  }

  VarId pool(VarId x) {
    if (rank(x) != 4) return apply("aten::unsqueeze_copy.out", {tensor(x), integer(rank(x))});
    const int size = between(1, 3);
    std::vector<Argument> args{tensor(x),
                               ints({size, size}),
                               ints({between(1, 2)}),
                               ints({between(0, size / 2)}),
                               flag(coin()),
                               flag(coin()),
                               kNone};
    const VarId average = apply("aten::avg_pool2d.out", args);
    if (average == opt::kNoVar || coin()) return average;
    const opt::TensorType out = type(average);
    return call("aten::max_pool2d_with_indices.out",
                {args[0], args[1], args[2], args[3], ints({1}), args[4],
                 result(out.sizes, out.dtype, out.dynamic), result(out.sizes, DType::Int64, out.dynamic)});
  }

  VarId convolve(VarId x) {
    if (rank(x) != 3 && rank(x) != 4) return reshape(x);
    const int channels = type(x).sizes[1];
    const int groups = one_of({1, 1, channels, channels % 2 == 0 ? 2 : 1});
    const bool transposed = between(0, 4) == 0;
    const int per_group = between(1, 3);
    Sizes filter{transposed ? channels : groups * per_group, transposed ? per_group : channels / groups};
    while (filter.size() < type(x).rank()) filter.push_back(between(1, 3));
    VarId y = convolution(x, between(0, 5) == 0 ? dequantized_weights(filter) : weights(filter),
                          between(1, 2), between(0, 1), groups, transposed);
    if (y != opt::kNoVar && coin()) y = batch_norm(y);
    return y != opt::kNoVar && coin() ? relu(y) : y;
  }

  // The state, and a view of it, stay at hand for later steps, which must see the new contents.
  VarId keep_in_state(VarId x) {
    if (type(x).dynamic) x = apply("aten::mean.out", {tensor(x), ints({0}), flag(true), kNone});
    if (type(x).dynamic) x = call("aten::clone.out", {tensor(x), kNone, result(type(x).sizes)});
    const VarId buffer = state(type(x).sizes);
    values_.push_back(apply("aten::clone.out", {tensor(buffer), kNone}));
    values_.push_back(view(buffer, {-1, type(x).sizes.back()}));
    values_.push_back(step(values_.back()));
    if (values_.back() == opt::kNoVar) values_.pop_back();
    assign(buffer, apply("aten::tanh.out",
                         {tensor(apply("aten::add.out", {tensor(x), tensor(buffer), integer(1)}))}));
    return buffer;
  }

  bool dynamic_;
  std::vector<Sizes> input_sizes_;
  std::vector<VarId> values_;
};

}  // namespace wick::test
