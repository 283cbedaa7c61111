#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "kernels/reduction/folds.h"

namespace wick {

/// The p-norm of the vector whose elements have the sizes `magnitude(0)` to `magnitude(length - 1)`.
template <class Magnitude>
double p_norm(size_t length, double p, const Magnitude& magnitude) {
  const auto fold = [&](auto rule, auto term) {
    auto total = rule.template identity<double>();
    for (size_t i = 0; i < length; ++i) total = rule.template combine<double>(total, term(magnitude(i)));
    return total;
  };
  const auto itself = [](auto x) { return x; };
  if (p == 0) return fold(Sum(), [](auto x) { return x != 0 ? 1 : 0; });
  if (p == 1) return fold(Sum(), itself);
  if (p == 2) return std::sqrt(fold(Sum(), [](auto x) { return x * x; }));
  if (p == HUGE_VAL) return std::max(fold(Max(), itself), 0.0);
  if (p == -HUGE_VAL) return fold(Min(), itself);
  return std::pow(fold(Sum(), [p](double x) { return std::pow(x, p); }), 1 / p);
}

}  // namespace wick
