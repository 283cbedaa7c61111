#include <wick/operators.h>

namespace wick {

Span<const Op* const> all_operators() { return {}; }

}  // namespace wick
