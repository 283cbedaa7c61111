// The portable folds, and the choice between a portable loop and its vector version.
#pragma once

#include <algorithm>
#include <limits>

#include "kernels/core/compute.h"
#include "kernels/core/fast_loops.h"
#include "kernels/reduction/fast_rows.h"

namespace wick {

/// The vector loop if it is of the same type as the portable one, and the caller passed a table.
template <class Loop, class FastLoop>
Loop best_loop(const Context& ctx, Loop portable, [[maybe_unused]] FastLoop FastRows::*fast) {
  if constexpr (std::is_same_v<Loop, FastLoop>) {
    if (ctx.fast_loops() != nullptr && ctx.fast_loops()->rows != nullptr)
      return ctx.fast_loops()->rows->*fast;
  }
  return portable;
}

template <class T>
bool is_nan(T value) {
  return value != value;  // NOLINT(misc-redundant-expression): this also takes integers.
}

// A fold's rule gives the total of no elements, what an element adds to a total, and how two combine.

struct Sum {
  template <class T>
  static T identity() {
    return T(0);
  }
  template <class T>
  static T term(T x, T center) {
    return wrapping_sub(x, center);
  }
  template <class T>
  static T combine(T a, T b) {
    return wrapping_add(a, b);
  }
};

struct SumSquares : Sum {
  template <class T>
  static T term(T x, T center) {
    const T deviation = x - center;
    if constexpr (kIsComplex<T>) {
      return deviation.real() * deviation.real() + deviation.imag() * deviation.imag();
    } else {
      return deviation * deviation;
    }
  }
};

struct Uncentered {
  template <class T>
  static T term(T x, T /*center*/) {
    return x;
  }
};

struct Product : Uncentered {
  template <class T>
  static T identity() {
    return T(1);
  }
  template <class T>
  static T combine(T a, T b) {
    return wrapping_mul(a, b);
  }
};

/// NaN beats every number.
template <bool kLargest>
struct Extreme : Uncentered {
  template <class T>
  static T identity() {
    using Limits = std::numeric_limits<T>;
    if constexpr (Limits::has_infinity) return kLargest ? -Limits::infinity() : Limits::infinity();
    return kLargest ? Limits::lowest() : Limits::max();
  }
  template <class T>
  static T combine(T a, T b) {
    return (kLargest ? b > a : b < a) || is_nan(b) ? b : a;
  }
};
using Max = Extreme<true>;
using Min = Extreme<false>;

template <class Rule, class T>
void fold_block(const Block<T>& block, const T* centers, Wide<T>* totals) {
  constexpr size_t kStretch = 16;
  for (size_t start = 0; start < block.length; start += kStretch) {
    const size_t end = std::min(start + kStretch, block.length);
    for (size_t lane = 0; lane < block.lanes; ++lane) {
      T part = Rule::term(block.at(lane, start), centers[lane]);
      for (size_t i = start + 1; i < end; ++i)
        part = Rule::combine(part, Rule::term(block.at(lane, i), centers[lane]));
      totals[lane] = Rule::combine(totals[lane], Wide<T>(part));
    }
  }
}

template <class Rule, class T>
Fold<T> best_fold(const Context& ctx) {
  const Fold<T> portable = fold_block<Rule, T>;
  if constexpr (std::is_same_v<Rule, Sum>) return best_loop(ctx, portable, &FastRows::sum);
  if constexpr (std::is_same_v<Rule, SumSquares>) return best_loop(ctx, portable, &FastRows::sum_squares);
  if constexpr (std::is_same_v<Rule, Min>) return best_loop(ctx, portable, &FastRows::min);
  if constexpr (std::is_same_v<Rule, Max>)
    return best_loop(ctx, best_loop(ctx, portable, &FastRows::max), &FastRows::max_bytes);
  return portable;
}

}  // namespace wick
