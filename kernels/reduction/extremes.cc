// The largest and the smallest element and where they are, and any and all, which are those of bools.
#include "kernels/reduction/reduction.h"

namespace wick::ops {
namespace {

// Either may be null.
struct Results {
  Tensor* values;
  Tensor* indices;
};

// Only a block that beats a lane's best so far is searched for the place.
template <class Rule, class T>
void locate(const Context& ctx, Tile& tile, Wide<T>* best, int64_t* places) {
  const Fold<T> fold = best_fold<Rule, T>(ctx);
  const T centers[Tile::kMaxLanes] = {};
  std::fill_n(best, tile.lanes(), Rule::template identity<T>());
  std::fill_n(places, tile.lanes(), 0);
  tile.for_each_block<T>([&](const Block<T>& block, size_t first, size_t start) {
    Wide<T> before[Tile::kMaxLanes];
    std::copy_n(best + first, block.lanes, before);
    fold(block, centers, best + first);
    for (size_t lane = 0; lane < block.lanes; ++lane) {
      if (best[first + lane] == before[lane] || is_nan(before[lane])) continue;
      const auto wanted = static_cast<T>(best[first + lane]);
      size_t i = 0;
      while (i + 1 < block.length && block.at(lane, i) != wanted && !is_nan(block.at(lane, i))) ++i;
      places[first + lane] = static_cast<int64_t>(start + i);
    }
  });
}

template <class Rule, class T>
void extreme_tile(const Context& ctx, Tile& tile, const Results& results) {
  Wide<T> best[Tile::kMaxLanes];
  if (results.indices != nullptr) {
    int64_t places[Tile::kMaxLanes];
    locate<Rule, T>(ctx, tile, best, places);
    tile.store(places, *results.indices);
  } else {
    tile.fold<Rule, T>(best);
  }
  if (results.values != nullptr) tile.store(best, *results.values);
}

template <class Rule>
Status extreme(Context& ctx, const Tensor& self, uint32_t dims, bool keepdim, const Results& results) {
  WICK_TRY(check_ordered(ctx, self.dtype()));
  const Reduction reduction(self, dims);
  WICK_TRY(reduction.check_lanes_have_elements(ctx));
  const Shape shape = reduction.result_shape(keepdim);
  if (results.values != nullptr) WICK_TRY(set_output(ctx, *results.values, self.dtype(), shape));
  if (results.indices != nullptr) WICK_TRY(set_output(ctx, *results.indices, DType::Int64, shape));
  const DType compute = compute_dtype(self.dtype());
  const auto finish = compute == DType::Int64     ? extreme_tile<Rule, int64_t>
                      : compute == DType::Float32 ? extreme_tile<Rule, float>
                                                  : extreme_tile<Rule, double>;
  return ctx.then([reduction, finish, results](Context& run) {
    reduction.for_each_tile(run, [&](Tile& tile) { finish(run, tile, results); });
  });
}

Status dim_or_all(Context& ctx, std::optional<int64_t> dim, int rank, uint32_t& mask) {
  int axis = 0;
  if (dim) WICK_TRY(wrap_dim(ctx, *dim, rank, axis));
  mask = dim ? 1U << axis : Reduction::kAllDims;
  return Status::Ok;
}

template <class Rule>
Status extreme_of_dims(Context& ctx, const Tensor& self, IntList dims, bool keepdim, Tensor& out) {
  uint32_t mask = 0;
  WICK_TRY(dims_or_all(ctx, dims, self.rank(), mask));
  return extreme<Rule>(ctx, self, mask, keepdim, {&out, nullptr});
}

template <class Rule>
Status extreme_of_all(Context& ctx, const Tensor& self, Tensor& out) {
  return extreme<Rule>(ctx, self, Reduction::kAllDims, false, {&out, nullptr});
}

template <class Rule>
Status extreme_with_index(Context& ctx, const Tensor& self, int64_t dim, bool keepdim, Tensor& values,
                          Tensor& indices) {
  uint32_t mask = 0;
  WICK_TRY(dim_or_all(ctx, dim, self.rank(), mask));
  return extreme<Rule>(ctx, self, mask, keepdim, {&values, &indices});
}

// Without a dimension the index counts in C order, so these rows lack kAnyDimOrder.
template <class Rule>
Status index_of_extreme(Context& ctx, const Tensor& self, std::optional<int64_t> dim, bool keepdim,
                        Tensor& out) {
  uint32_t mask = 0;
  WICK_TRY(dim_or_all(ctx, dim, self.rank(), mask));
  return extreme<Rule>(ctx, self, mask, keepdim, {nullptr, &out});
}

template <class Rule>
Status truth(Context& ctx, const Tensor& self, uint32_t dims, bool keepdim, Tensor& out) {
  WICK_TRY(check_numeric(ctx, self.dtype()));
  const Reduction reduction(self, dims, DType::Bool);
  const DType dtype = out.dtype() == DType::UInt8 ? DType::UInt8 : DType::Bool;
  WICK_TRY(set_output(ctx, out, dtype, reduction.result_shape(keepdim)));
  return ctx.then([reduction, &out](Context& run) {
    reduction.for_each_tile(run, [&](Tile& tile) {
      uint8_t found[Tile::kMaxLanes];
      tile.fold<Rule, uint8_t>(found);
      bool results[Tile::kMaxLanes];
      std::copy_n(found, tile.lanes(), results);
      tile.store(results, out);
    });
  });
}

template <class Rule>
Status truth_of_dim(Context& ctx, const Tensor& self, int64_t dim, bool keepdim, Tensor& out) {
  uint32_t mask = 0;
  WICK_TRY(dim_or_all(ctx, dim, self.rank(), mask));
  return truth<Rule>(ctx, self, mask, keepdim, out);
}

// Here an empty list reduces nothing.
template <class Rule>
Status truth_of_dims(Context& ctx, const Tensor& self, std::optional<IntList> dims, bool keepdim,
                     Tensor& out) {
  uint32_t mask = Reduction::kAllDims;
  if (dims) WICK_TRY(wrap_dims(ctx, *dims, self.rank(), mask));
  return truth<Rule>(ctx, self, mask, keepdim, out);
}

template <class Rule>
Status truth_of_all(Context& ctx, const Tensor& self, Tensor& out) {
  return truth<Rule>(ctx, self, Reduction::kAllDims, false, out);
}

}  // namespace

extern constexpr Op kAmaxOut = op<extreme_of_dims<Max>>("aten::amax.out", kAnyDimOrder);
extern constexpr Op kAminOut = op<extreme_of_dims<Min>>("aten::amin.out", kAnyDimOrder);
extern constexpr Op kMaxUnaryOut = op<extreme_of_all<Max>>("aten::max.unary_out", kAnyDimOrder);
extern constexpr Op kMinUnaryOut = op<extreme_of_all<Min>>("aten::min.unary_out", kAnyDimOrder);
extern constexpr Op kMaxDimMax = op<extreme_with_index<Max>>("aten::max.dim_max", kAnyDimOrder);
extern constexpr Op kMinDimMin = op<extreme_with_index<Min>>("aten::min.dim_min", kAnyDimOrder);
extern constexpr Op kArgmaxOut = op<index_of_extreme<Max>>("aten::argmax.out");
extern constexpr Op kArgminOut = op<index_of_extreme<Min>>("aten::argmin.out");
extern constexpr Op kAnyOut = op<truth_of_dim<Max>>("aten::any.out", kAnyDimOrder);
extern constexpr Op kAnyDimsOut = op<truth_of_dims<Max>>("aten::any.dims_out", kAnyDimOrder);
extern constexpr Op kAnyAllOut = op<truth_of_all<Max>>("aten::any.all_out", kAnyDimOrder);
extern constexpr Op kAllOut = op<truth_of_dim<Min>>("aten::all.out", kAnyDimOrder);
extern constexpr Op kAllDimsOut = op<truth_of_dims<Min>>("aten::all.dims_out", kAnyDimOrder);
extern constexpr Op kAllAllOut = op<truth_of_all<Min>>("aten::all.all_out", kAnyDimOrder);

}  // namespace wick::ops
