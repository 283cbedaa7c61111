// The one walk behind embedding, gather, scatter, index, index_put and their kin. It pairs each element of
// a plain array with an element of a table, whose place depends on an index.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "kernels/core/strided_copy.h"

namespace wick {

/// The element at position p of `shape` goes with the table's element at the offset
/// `p . table_strides + indices[p . index_strides] * stride`. A negative index counts back from `size`.
struct Lookup {
  Shape shape;
  Strides table_strides{};
  Strides index_strides{};
  const int64_t* indices = nullptr;
  ptrdiff_t stride = 1;
  int64_t size = 0;
};

enum class Negatives : uint8_t { Refused, CountFromEnd };

/// An index tensor is int64 or int32.
Status check_index_dtype(Context& ctx, const char* name, const Tensor& index);

Status index_error(Context& ctx, int64_t index, int dim, int64_t size);

/// Checks the first `count` indices against the size, unless the lookup has no elements.
Status check_indices(Context& ctx, const Lookup& lookup, size_t count, int dim, Negatives negatives);

/// For the prepare step of a write, as a call with an empty result is not run and its indices are not read.
Status check_has_places(Context& ctx, const Lookup& lookup, const Tensor& table);

/// Repeated indices and broadcast values let small tensors ask for the product of their sizes in writes. This
/// refuses a huge number of them that is more than the table and `operand_size` account for.
Status check_write_count(Context& ctx, const Lookup& lookup, const Tensor& table, size_t operand_size);

/// Reads the table into `out`, which has the lookup's shape and the table's dtype.
void gather(const Context& ctx, const Lookup& lookup, const Tensor& table, Tensor& out);

/// Writes the values into the table. Of those that go to one place, the last in C order stays.
void scatter(const Lookup& lookup, const ConstStrided& values, Row table);

/// How values are merged into a table.
class Merge {
 public:
  enum class Rule : uint8_t { Replace, Sum, Product, Mean, Max, Min };

  /// `alpha` scales the values. Without `include_self`, a place that gets values forgets its own.
  explicit Merge(Rule rule, bool include_self = true, Scalar alpha = 1)
      : alpha_(alpha), rule_(rule), include_self_(include_self) {}

  /// From the `reduce` argument of an operator.
  static Status parse(Context& ctx, std::string_view name, Rule& rule);

  /// Keeps the totals of a 16-bit float table in float32 until all values are in, as PyTorch's scatter does.
  Merge rounding_once() const {
    Merge merge = *this;
    merge.rounds_once_ = true;
    return merge;
  }

  /// Checks the table's dtype and reserves scratch, once the table has its shape.
  Status prepare(Context& ctx, const Tensor& table);

  /// Merges in C order, on one thread. By default it rounds to the table's dtype each time.
  void run(Context& ctx, const Lookup& lookup, const ConstStrided& values, Tensor& table) const;

 private:
  template <class T>
  void reduce(Context& ctx, const Lookup& lookup, const ConstStrided& values, Tensor& table) const;

  Scalar alpha_;
  Context::ScratchArray<int64_t> counts_;
  Context::ScratchArray<float> totals_;
  Rule rule_;
  bool include_self_;
  bool rounds_once_ = false;
};

}  // namespace wick
