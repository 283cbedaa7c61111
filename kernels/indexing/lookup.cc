#include "kernels/indexing/lookup.h"

#include <algorithm>
#include <cstring>

#include "kernels/core/checks.h"
#include "kernels/core/compute.h"
#include "kernels/core/cursor.h"
#include "kernels/core/parallel.h"

namespace wick {
namespace {

using Rule = Merge::Rule;

/// Pairs over which the table's base, the index and the plain array each move by a fixed step.
struct Run {
  /// Whether all share one index, so that they are a row of the table too.
  bool is_row() const { return index_step == 0; }
  ptrdiff_t in_table(ptrdiff_t i) const {
    const int64_t at = index[i * index_step];
    return table + i * table_step + static_cast<ptrdiff_t>(at < 0 ? at + size : at) * stride;
  }
  ptrdiff_t in_plain(ptrdiff_t i) const { return plain + i * plain_step; }

  ptrdiff_t count;
  ptrdiff_t table, table_step;
  ptrdiff_t plain, plain_step;
  const int64_t* index;
  ptrdiff_t index_step, stride;
  int64_t size;
};

class Runs {
 public:
  /// Covers the positions from `begin` to `end`, which must differ, with the dimensions in `order`.
  Runs(const Lookup& lookup, const Strides& plain, const uint8_t* order, size_t begin, size_t end)
      : lookup_(lookup),
        table_(lookup.shape, lookup.table_strides, order, begin),
        index_(lookup.shape, lookup.index_strides, order, begin),
        plain_(lookup.shape, plain, order, begin),
        left_(end - begin) {}
  Runs(const Lookup& lookup, const Strides& plain)
      : Runs(lookup, plain, kCOrder, 0, static_cast<size_t>(lookup.shape.numel())) {}

  bool done() const { return left_ == 0; }
  Run next() {
    const size_t count = std::min({left_, table_.left_in_run(), index_.left_in_run(), plain_.left_in_run()});
    const Run run{
        static_cast<ptrdiff_t>(count),     table_.offset(), table_.step(),  plain_.offset(), plain_.step(),
        lookup_.indices + index_.offset(), index_.step(),   lookup_.stride, lookup_.size};
    for (Cursor* cursor : {&table_, &index_, &plain_}) cursor->advance(count);
    left_ -= count;
    return run;
  }

 private:
  const Lookup& lookup_;
  Cursor table_, index_, plain_;
  size_t left_;
};

enum class Way : uint8_t { FromTable, ToTable };

template <Way kWay, ptrdiff_t kBytes>
void move_elements(const Run run, const void* from, void* to) {
  for (ptrdiff_t i = 0; i < run.count; ++i) {
    const ptrdiff_t table = run.in_table(i) * kBytes;
    const ptrdiff_t plain = run.in_plain(i) * kBytes;
    std::memcpy(static_cast<uint8_t*>(to) + (kWay == Way::ToTable ? table : plain),
                static_cast<const uint8_t*>(from) + (kWay == Way::ToTable ? plain : table), kBytes);
  }
}

template <Way kWay>
void move_run(const Run& run, ConstRow from, Row to) {
  constexpr ptrdiff_t kShortRow = 4;
  if (from.dtype == to.dtype && (!run.is_row() || run.count <= kShortRow)) {
    switch (element_size(to.dtype)) {
      case 1: return move_elements<kWay, 1>(run, from.data, to.data);
      case 2: return move_elements<kWay, 2>(run, from.data, to.data);
      case 4: return move_elements<kWay, 4>(run, from.data, to.data);
      case 8: return move_elements<kWay, 8>(run, from.data, to.data);
      default: break;
    }
  }
  constexpr bool kWrites = kWay == Way::ToTable;
  const ptrdiff_t length = run.is_row() ? run.count : 1;
  for (ptrdiff_t i = 0; i < run.count; i += length) {
    convert({from.dtype, element_at(from.data, from.dtype, kWrites ? run.in_plain(i) : run.in_table(i)),
             kWrites ? run.plain_step : run.table_step},
            {to.dtype, element_at(to.data, to.dtype, kWrites ? run.in_table(i) : run.in_plain(i)),
             kWrites ? run.table_step : run.plain_step},
            static_cast<size_t>(length));
  }
}

template <class T>
T merged(Rule rule, T old, T value) {
  if constexpr (!kIsComplex<T>) {
    // A NaN on either side stays.
    if (rule == Rule::Max) return old >= value || old != old ? old : value;
    if (rule == Rule::Min) return old <= value || old != old ? old : value;
  }
  return rule == Rule::Product ? wrapping_mul(old, value) : wrapping_add(old, value);
}

template <class T>
void merge_run(const Run run, Rule rule, T alpha, ConstRow values, Row table) {
  const bool scales = alpha != T(1);
  if (values.dtype == kDType<T> && table.dtype == kDType<T> && !scales) {
    for (ptrdiff_t i = 0; i < run.count; ++i) {
      T& place = static_cast<T*>(table.data)[run.in_table(i)];
      place = merged(rule, place, static_cast<const T*>(values.data)[run.in_plain(i)]);
    }
    return;
  }
  // Places may repeat, except within a row that moves through the table.
  constexpr ptrdiff_t kCapacity = 16;
  const ptrdiff_t length = run.is_row() && run.table_step != 0 ? kCapacity : 1;
  T olds[kCapacity];
  T news[kCapacity];
  for (ptrdiff_t i = 0; i < run.count; i += length) {
    const auto count = static_cast<size_t>(std::min(length, run.count - i));
    const Row places{table.dtype, element_at(table.data, table.dtype, run.in_table(i)), run.table_step};
    load({places.dtype, places.data, places.step}, olds, count);
    load({values.dtype, element_at(values.data, values.dtype, run.in_plain(i)), run.plain_step}, news, count);
    for (size_t k = 0; k < count; ++k)
      olds[k] = merged(rule, olds[k], scales ? wrapping_mul(news[k], alpha) : news[k]);
    store(olds, places, count);
  }
}

template <class T>
void merge_all(const Lookup& lookup, Rule rule, T alpha, const ConstStrided& values, Row table) {
  for (Runs runs(lookup, values.strides); !runs.done();)
    merge_run(runs.next(), rule, alpha, {values.dtype, values.data}, table);
}

// Integers round down.
template <class T>
T mean_of(T sum, int64_t count) {
  if constexpr (std::is_integral_v<T>) {
    return sum / count - (sum % count < 0 ? 1 : 0);
  } else {
    return sum / static_cast<decltype(std::real(sum))>(count);
  }
}

}  // namespace

Status check_index_dtype(Context& ctx, const char* name, const Tensor& index) {
  WICK_CHECK(ctx, index.dtype() == DType::Int64 || index.dtype() == DType::Int32, Unsupported,
             "{} has dtype {}, expected int64 or int32", name, index.dtype());
  return Status::Ok;
}

Status index_error(Context& ctx, int64_t index, int dim, int64_t size) {
  return WICK_FAIL(ctx, InvalidArgument,
                   "index {} is out of range for dimension {} of size {}.\nKeep indices below the size. "
                   "Token ids must come from the model's own tokenizer.",
                   index, dim, size);
}

Status check_indices(Context& ctx, const Lookup& lookup, size_t count, int dim, Negatives negatives) {
  if (lookup.shape.numel() == 0) return Status::Ok;
  const int64_t lowest = negatives == Negatives::Refused ? 0 : -lookup.size;
  for (const int64_t index : Span<const int64_t>(lookup.indices, count))
    if (index < lowest || index >= lookup.size) return index_error(ctx, index, dim, lookup.size);
  return Status::Ok;
}

Status check_has_places(Context& ctx, const Lookup& lookup, const Tensor& table) {
  WICK_CHECK(ctx, table.numel() > 0 || lookup.shape.numel() == 0, InvalidArgument,
             "every index is out of range for the shape {}", table.shape());
  return Status::Ok;
}

Status check_write_count(Context& ctx, const Lookup& lookup, const Tensor& table, size_t operand_size) {
  const size_t most = std::max({size_t{INT32_MAX}, table.numel(), operand_size});
  WICK_CHECK(ctx, static_cast<uint64_t>(lookup.shape.numel()) <= most, LimitExceeded,
             "it would write {} elements into a tensor of shape {}, but may write at most {}.\n"
             "Drop the repeated indices, or expand the values to their full shape in the model.",
             lookup.shape.numel(), table.shape(), most);
  return Status::Ok;
}

void gather(const Context& ctx, const Lookup& lookup, const Tensor& table, Tensor& out) {
  parallel_for(ctx, out.numel(), 1, [&](size_t begin, size_t end, size_t /*thread*/) {
    for (Runs runs(lookup, out.strides(), out.dim_order(), begin, end); !runs.done();)
      move_run<Way::FromTable>(runs.next(), row_of(table), mutable_row_of(out));
  });
}

void scatter(const Lookup& lookup, const ConstStrided& values, Row table) {
  if (lookup.shape.numel() == 0) return;
  for (Runs runs(lookup, values.strides); !runs.done();)
    move_run<Way::ToTable>(runs.next(), {values.dtype, values.data}, table);
}

Status Merge::parse(Context& ctx, std::string_view name, Rule& rule) {
  static constexpr struct {
    std::string_view name;
    Rule rule;
  } kNames[] = {{"sum", Rule::Sum},          {"add", Rule::Sum},   {"prod", Rule::Product},
                {"multiply", Rule::Product}, {"mean", Rule::Mean}, {"amax", Rule::Max},
                {"max", Rule::Max},          {"amin", Rule::Min},  {"min", Rule::Min}};
  for (const auto& known : kNames) {
    rule = known.rule;
    if (known.name == name) return Status::Ok;
  }
  return WICK_FAIL(ctx, Unsupported, "the reduction '{}' is unknown, expected sum, prod, mean, amax or amin",
                   name);
}

Status Merge::prepare(Context& ctx, const Tensor& table) {
  if (rule_ == Rule::Replace) return Status::Ok;
  const DType dtype = table.dtype();
  WICK_TRY(check_numeric(ctx, dtype));
  const bool compares = rule_ == Rule::Max || rule_ == Rule::Min;
  // A uint64 is computed as an int64, which is right only for sums and products.
  if ((compares && is_complex(dtype)) || ((compares || rule_ == Rule::Mean) && dtype == DType::UInt64))
    return unsupported_dtype(ctx, dtype);
  if (rule_ == Rule::Mean) counts_ = ctx.reserve<int64_t>(table.numel());
  rounds_once_ = rounds_once_ && is_half(dtype);
  if (rounds_once_) totals_ = ctx.reserve<float>(table.numel());
  return Status::Ok;
}

template <class T>
void Merge::reduce(Context& ctx, const Lookup& lookup, const ConstStrided& values, Tensor& table) const {
  if (!include_self_) {
    // Any one of the values can start a search for the extreme.
    const T identity(rule_ == Rule::Product ? 1 : 0);
    const bool compares = rule_ == Rule::Max || rule_ == Rule::Min;
    scatter(lookup, compares ? values : ConstStrided{kDType<T>, &identity, {}}, mutable_row_of(table));
  }
  const Row totals = rounds_once_ ? Row{DType::Float32, ctx[totals_]} : mutable_row_of(table);
  if (rounds_once_) load(row_of(table), ctx[totals_], table.numel(), ctx.fast_loops());
  merge_all(lookup, rule_, scalar_as<T>(alpha_), values, totals);
  if (rounds_once_) store(ctx[totals_], mutable_row_of(table), table.numel(), ctx.fast_loops());
  if (rule_ != Rule::Mean) return;

  int64_t* counts = ctx[counts_];
  const int64_t one = 1;
  std::fill_n(counts, table.numel(), include_self_ ? 1 : 0);
  merge_all(lookup, Rule::Sum, one, {DType::Int64, &one, {}}, {DType::Int64, counts});
  for (ptrdiff_t i = 0; i < static_cast<ptrdiff_t>(table.numel()); ++i) {
    if (counts[i] <= 1) continue;
    T value;
    load(row_of(table, i), &value, 1);
    value = mean_of(value, counts[i]);
    store(&value, mutable_row_of(table, i), 1);
  }
}

void Merge::run(Context& ctx, const Lookup& lookup, const ConstStrided& values, Tensor& table) const {
  if (lookup.shape.numel() == 0) return;
  if (rule_ == Rule::Replace) return scatter(lookup, values, mutable_row_of(table));
  switch (compute_dtype(table.dtype())) {
    case DType::Int64: return reduce<int64_t>(ctx, lookup, values, table);
    case DType::Float32: return reduce<float>(ctx, lookup, values, table);
    case DType::Float64: return reduce<double>(ctx, lookup, values, table);
    default: return reduce<Complex128>(ctx, lookup, values, table);
  }
}

}  // namespace wick
