// The sizes of dynamic tensors that are made a band at a time, and so never exist whole.
#include "kernels/primitive/bands.h"

#include "kernels/core/checks.h"

namespace wick::ops {
namespace {

bool fits_int32(int64_t number) { return number >= INT32_MIN && number <= INT32_MAX; }

// `rule` has the fields of a Scaling.
Status scaled_size(Context& ctx, int64_t size, IntList rule, Value& result) {
  bool fits = fits_int32(size) && rule.size() == 5 && rule[2] > 0 && rule[3] <= rule[4];
  for (const int64_t number : rule) fits &= fits_int32(number);
  WICK_CHECK(ctx, fits, InvalidArgument, "the rule {} cannot scale the size {}", shape_from(rule), size);
  result.assign(Value::of_int(Scaling{rule[0], rule[1], rule[2], rule[3], rule[4]}.of(size)));
  return Status::Ok;
}

Status common_size(Context& ctx, IntList sizes, bool broadcasts, int64_t most, Value& result) {
  int64_t common = sizes.empty() ? 0 : sizes[0];
  for (const int64_t size : sizes) {
    if (broadcasts && common == 1) common = size;
    WICK_CHECK(ctx, size == common || (broadcasts && size == 1), InvalidArgument,
               "two tensors have the sizes {} and {} in a dimension in which they have to match", common,
               size);
  }
  WICK_CHECK(ctx, common <= most, InvalidArgument,
             "a tensor has the size {} in a dimension that the model was exported with at most {} for.\n"
             "Pass smaller inputs, or export again with a larger max for their Dims.",
             common, most);
  result.assign(Value::of_int(common));
  return Status::Ok;
}

}  // namespace

extern constexpr Op kScaledSize = op<scaled_size>("wick::scaled_size.int", kScalarPrimitive);
extern constexpr Op kCommonSize = op<common_size>("wick::common_size.int", kScalarPrimitive);

}  // namespace wick::ops
