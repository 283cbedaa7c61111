// A causal mask has an element for each query and key, but the exporter makes it by comparing two vectors.
// The kernel can do that itself.
#pragma once

#include <optional>

#include "optimizer/lower/fusion/matcher.h"

namespace wick::opt {

/// A query sees a key if `key position <= query position + reach`, and `also` is true there.
struct CausalMask {
  VarId key_positions = kNoVar;
  VarId query_positions = kNoVar;
  int64_t reach = 0;
  VarId also = kNoVar;  ///< Bools, such as those of the keys that are not padding. There may be none.
  /// Whether keys are hidden with the lowest float, as transformers does it, and not with minus infinity.
  bool is_finite = false;
};

/// Of a float mask that is 0 for the keys that are seen, and else minus infinity or the lowest float.
std::optional<CausalMask> read_added_mask(const Matcher& matcher, VarId mask);
/// Of bools that are true for the hidden keys.
std::optional<CausalMask> read_hiding_mask(const Matcher& matcher, VarId hidden);

}  // namespace wick::opt
