// Operators with one index tensor, which picks places along one dimension.
#include <algorithm>

#include "kernels/core/checks.h"
#include "kernels/core/compute.h"
#include "kernels/indexing/lookup.h"

namespace wick::ops {
namespace {

using Rule = Merge::Rule;

/// What each index picks.
enum class Picks : uint8_t {
  Element,      ///< One element, at the index's own position in the other dimensions, as in gather.
  Slice,        ///< All of the other dimensions, as in index_select. The index is 0-d or a vector.
  Row,          ///< A slice of dimension 0, for an index of any shape, as in embedding.
  FlatElement,  ///< One element of the flattened tensor, which is in C order, as in take.
};

// A 0-d tensor counts as [1].
int64_t size_of(const Tensor& tensor, int dim) { return tensor.rank() > 0 ? tensor.size(dim) : 1; }

/// An index tensor and its meaning. It is made in the prepare step and kept by the closure.
class Index {
 public:
  Index(Context& ctx, const Tensor& index, Picks picks, Negatives negatives = Negatives::Refused)
      : index_(ctx, index), picks_(picks), negatives_(negatives) {}

  const Tensor& tensor() const { return index_.tensor(); }
  bool is_flat() const { return picks_ == Picks::FlatElement; }

  Status prepare(Context& ctx, const Tensor& table, int64_t dim) {
    const Tensor& index = tensor();
    WICK_TRY(wrap_dim(ctx, dim, table.rank(), dim_));
    if (index.numel() > 0) WICK_TRY(check_index_dtype(ctx, "index", index));
    WICK_TRY(check_numeric(ctx, index.dtype()));
    if (picks_ == Picks::Slice) return check_rank(ctx, "index", index, 0, 1);
    return picks_ == Picks::Element ? check_within(ctx, "self", table, dim_) : Status::Ok;
  }

  /// For Picks::Element: checks that each position of the index is one of `other`, except in `free_dim`.
  Status check_within(Context& ctx, const char* name, const Tensor& other, int free_dim = -1) const {
    const Tensor& index = tensor();
    bool fits = std::max(index.rank(), 1) == std::max(other.rank(), 1);
    for (int dim = 0; fits && dim < std::max(index.rank(), 1); ++dim)
      fits = dim == free_dim || size_of(index, dim) <= size_of(other, dim);
    WICK_CHECK(ctx, fits || index.numel() == 0, InvalidArgument,
               "an index of shape {} does not fit {} of shape {}", index.shape(), name, other.shape());
    return Status::Ok;
  }

  /// All but the indices, so both steps can call it.
  Lookup describe(const Tensor& table) const {
    const Tensor& index = tensor();
    const auto dim = static_cast<size_t>(dim_);
    const Strides strides = table.strides();
    Lookup lookup{index.shape(), strides, index.strides(), nullptr, strides[dim], size_of(table, dim_)};
    lookup.table_strides[dim] = 0;
    if (picks_ == Picks::Slice && table.rank() > 0) {
      lookup.shape = table.shape();
      lookup.shape[dim_] = static_cast<int64_t>(index.numel());
      lookup.index_strides = {};
      lookup.index_strides[dim] = 1;
    } else if (picks_ == Picks::Slice && index.numel() == 1) {
      lookup.shape = {};
    } else if (picks_ == Picks::Row) {
      lookup.table_strides = {};
      lookup.shape.push_back(table.size(1));
      lookup.table_strides[static_cast<size_t>(lookup.shape.rank() - 1)] = strides[1];
    } else if (picks_ == Picks::FlatElement) {
      lookup.table_strides = {};
      lookup.stride = 1;
      lookup.size = static_cast<int64_t>(table.numel());
    }
    return lookup;
  }

  /// Run step: adds the indices to what describe() gave, and checks them all.
  Status read(Context& ctx, Lookup& lookup) const {
    lookup.indices = index_.read(ctx);
    return check_indices(ctx, lookup, tensor().numel(), dim_, negatives_);
  }

 private:
  InputAs<int64_t> index_;
  int dim_ = 0;
  Picks picks_;
  Negatives negatives_;
};

Status read_table(Context& ctx, const Tensor& self, int64_t dim, Index index, Tensor& out) {
  WICK_TRY(index.prepare(ctx, self, dim));
  WICK_TRY(set_output(ctx, out, self.dtype(), index.describe(self).shape));
  return ctx.then([&self, index, &out](Context& run) {
    Lookup lookup = index.describe(self);
    WICK_TRY(index.read(run, lookup));
    gather(run, lookup, self, out);
    return Status::Ok;
  });
}

Status embedding(Context& ctx, const Tensor& weight, const Tensor& indices, int64_t /*padding_idx*/,
                 bool /*scale_grad_by_freq*/, bool /*sparse*/, Tensor& out) {
  WICK_TRY(check_rank(ctx, "weight", weight, 2, 2));
  return read_table(ctx, weight, 0, {ctx, indices, Picks::Row}, out);
}

Status index_select(Context& ctx, const Tensor& self, int64_t dim, const Tensor& index, Tensor& out) {
  WICK_CHECK(ctx, self.rank() > 0 || index.numel() == 1, InvalidArgument,
             "a 0-d tensor takes one index, not {}", index.numel());
  return read_table(ctx, self, dim, {ctx, index, Picks::Slice}, out);
}

Status gather_elements(Context& ctx, const Tensor& self, int64_t dim, const Tensor& index,
                       bool /*sparse_grad*/, Tensor& out) {
  return read_table(ctx, self, dim, {ctx, index, Picks::Element}, out);
}

Status take(Context& ctx, const Tensor& self, const Tensor& index, Tensor& out) {
  return read_table(ctx, self, 0, {ctx, index, Picks::FlatElement, Negatives::CountFromEnd}, out);
}

/// The values to write: a tensor, or else one number for all places.
struct Source {
  Source(const Tensor& values) : tensor(&values) {}
  Source(Scalar value) : number(value) {}

  const Tensor* tensor = nullptr;
  Scalar number;
};

// The index has been prepared, and the source's shape checked.
Status write_table(Context& ctx, const Tensor& self, const Index& index, Source source, Merge merge,
                   Tensor& out) {
  WICK_TRY(set_output(ctx, out, self.dtype(), self.shape()));
  WICK_TRY(merge.prepare(ctx, out));
  if (source.tensor == nullptr) WICK_TRY(check_numeric(ctx, self.dtype()));
  const int64_t count = index.describe(out).shape.numel();
  WICK_CHECK(ctx, count >= 0 && count <= PTRDIFF_MAX, InvalidArgument, "{} indices into {} are too many",
             index.tensor().numel(), self.shape());
  WICK_TRY(check_has_places(ctx, index.describe(out), out));
  const size_t value_count = source.tensor != nullptr ? source.tensor->numel() : 1;
  WICK_TRY(check_write_count(ctx, index.describe(out), out, std::max(index.tensor().numel(), value_count)));
  return ctx.then([&self, index, source, merge, &out](Context& run) {
    Lookup lookup = index.describe(out);
    WICK_TRY(index.read(run, lookup));
    copy_tensor(run, self, out);
    alignas(16) uint8_t element[16];
    ConstStrided values{out.dtype(), element, {}};
    if (source.tensor == nullptr) {
      fill(source.number, {out.dtype(), element}, 1);
    } else {
      values = strided(*source.tensor);
      if (index.is_flat()) values.strides = lookup.index_strides;  // The shapes of the two may differ.
    }
    merge.run(run, lookup, values, out);
    return Status::Ok;
  });
}

Status scatter_with(Context& ctx, const Tensor& self, int64_t dim, const Tensor& indices, Source source,
                    const Merge& merge, Tensor& out) {
  Index index(ctx, indices, Picks::Element);
  WICK_TRY(index.prepare(ctx, self, dim));
  if (source.tensor != nullptr) {
    WICK_TRY(check_dtype(ctx, "src", *source.tensor, self.dtype()));
    WICK_TRY(index.check_within(ctx, "src", *source.tensor));
  }
  return write_table(ctx, self, index, source, merge.rounding_once(), out);
}

template <Rule kRule, class Values>
Status scatter_by(Context& ctx, const Tensor& self, int64_t dim, const Tensor& index, Values src,
                  Tensor& out) {
  return scatter_with(ctx, self, dim, index, src, Merge(kRule), out);
}

template <class Values>
Status scatter_reduce(Context& ctx, const Tensor& self, int64_t dim, const Tensor& index, Values src,
                      std::string_view reduce, bool include_self, Tensor& out) {
  Rule rule{};
  WICK_TRY(Merge::parse(ctx, reduce, rule));
  return scatter_with(ctx, self, dim, index, src, Merge(rule, include_self), out);
}

template <class Values>
Status scatter_onto(Context& ctx, const Tensor& self, int64_t dim, const Tensor& index, Values src,
                    std::string_view reduce, Tensor& out) {
  return scatter_reduce<Values>(ctx, self, dim, index, src, reduce, true, out);
}

Status write_slices(Context& ctx, const Tensor& self, int64_t dim, const Tensor& indices,
                    const Tensor& source, const Merge& merge, Tensor& out) {
  Index index(ctx, indices, Picks::Slice);
  WICK_TRY(index.prepare(ctx, self, dim));
  WICK_TRY(check_dtype(ctx, "source", source, self.dtype()));
  const Shape shape = index.describe(self).shape;
  const bool is_one_element = std::max(shape.rank(), source.rank()) <= 1 && shape.numel() == 1;
  if (!is_one_element || source.numel() != 1) WICK_TRY(check_shape(ctx, "source", source, shape));
  return write_table(ctx, self, index, source, merge, out);
}

Status index_copy(Context& ctx, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                  Tensor& out) {
  return write_slices(ctx, self, dim, index, source, Merge(Rule::Replace), out);
}

Status index_add(Context& ctx, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                 Scalar alpha, Tensor& out) {
  const Merge merge(Rule::Sum, true, alpha);
  return write_slices(ctx, self, dim, index, source, self.rank() > 1 ? merge.rounding_once() : merge, out);
}

Status index_reduce(Context& ctx, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                    std::string_view reduce, bool include_self, Tensor& out) {
  Rule rule{};
  WICK_TRY(Merge::parse(ctx, reduce, rule));
  return write_slices(ctx, self, dim, index, source, Merge(rule, include_self), out);
}

template <class Filler>
Status index_fill(Context& ctx, const Tensor& self, int64_t dim, const Tensor& indices, Filler value,
                  Tensor& out) {
  if constexpr (std::is_reference_v<Filler>) {
    WICK_TRY(check_rank(ctx, "value", value, 0, 0));
    WICK_TRY(check_numeric(ctx, value.dtype()));
    WICK_TRY(check_numeric(ctx, self.dtype()));
  }
  Index index(ctx, indices, Picks::Slice, Negatives::CountFromEnd);
  WICK_TRY(index.prepare(ctx, self, dim));
  return write_table(ctx, self, index, value, Merge(Rule::Replace), out);
}

Status put(Context& ctx, const Tensor& self, const Tensor& indices, const Tensor& source, bool accumulate,
           Tensor& out) {
  Index index(ctx, indices, Picks::FlatElement, Negatives::CountFromEnd);
  WICK_TRY(index.prepare(ctx, self, 0));
  WICK_TRY(check_dtype(ctx, "source", source, self.dtype()));
  WICK_CHECK(ctx, source.numel() == indices.numel(), InvalidArgument, "there are {} values for {} indices",
             source.numel(), indices.numel());
  return write_table(ctx, self, index, source, Merge(accumulate ? Rule::Sum : Rule::Replace), out);
}

}  // namespace

extern constexpr Op kEmbeddingOut = op<embedding>("aten::embedding.out", kAnyDimOrder);
extern constexpr Op kIndexSelectOut = op<index_select>("aten::index_select.out", kAnyDimOrder);
extern constexpr Op kGatherOut = op<gather_elements>("aten::gather.out", kAnyDimOrder);
extern constexpr Op kTakeOut = op<take>("aten::take.out");

extern constexpr Op kScatterSrcOut =
    op<scatter_by<Rule::Replace, const Tensor&>>("aten::scatter.src_out", kAnyDimOrder);
extern constexpr Op kScatterValueOut =
    op<scatter_by<Rule::Replace, Scalar>>("aten::scatter.value_out", kAnyDimOrder);
extern constexpr Op kScatterAddOut =
    op<scatter_by<Rule::Sum, const Tensor&>>("aten::scatter_add.out", kAnyDimOrder);
extern constexpr Op kScatterReduceOut =
    op<scatter_onto<const Tensor&>>("aten::scatter.reduce_out", kAnyDimOrder);
extern constexpr Op kScatterValueReduceOut =
    op<scatter_onto<Scalar>>("aten::scatter.value_reduce_out", kAnyDimOrder);
extern constexpr Op kScatterReduceTwoOut =
    op<scatter_reduce<const Tensor&>>("aten::scatter_reduce.two_out", kAnyDimOrder);
extern constexpr Op kIndexCopyOut = op<index_copy>("aten::index_copy.out", kAnyDimOrder);
extern constexpr Op kIndexAddOut = op<index_add>("aten::index_add.out", kAnyDimOrder);
extern constexpr Op kIndexReduceOut = op<index_reduce>("aten::index_reduce.out", kAnyDimOrder);
extern constexpr Op kIndexFillIntScalarOut =
    op<index_fill<Scalar>>("aten::index_fill.int_Scalar_out", kAnyDimOrder);
extern constexpr Op kIndexFillIntTensorOut =
    op<index_fill<const Tensor&>>("aten::index_fill.int_Tensor_out", kAnyDimOrder);
extern constexpr Op kPutOut = op<put>("aten::put.out");

}  // namespace wick::ops
