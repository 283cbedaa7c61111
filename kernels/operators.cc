#include <wick/operators.h>

namespace wick {
namespace ops {

#define WICK_OP(row) extern const Op row;
#include "kernels/operators.inc"
#undef WICK_OP

}  // namespace ops

Span<const Op* const> all_operators() {
  static constexpr const Op* kAll[] = {
#define WICK_OP(row) &ops::row,
#include "kernels/operators.inc"
#undef WICK_OP
  };
  return kAll;
}

}  // namespace wick
