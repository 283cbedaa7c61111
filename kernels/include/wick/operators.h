#pragma once

#include <wick/export.h>
#include <wick/span.h>

namespace wick {

struct Op;

/// Every operator that wick has, for MethodConfig::operators. Naming it links them all.
WICK_API Span<const Op* const> all_operators();

}  // namespace wick
