// The one header for a hand-written kernel test:
//
//   EXPECT_TRUE(gives("aten::mul.out", {f32({2}, {1, 2}), f32({1}, {3})}, f32({2}, {3, 6})));
//   EXPECT_TRUE(gives("aten::mul.out", {f32({2}, {1, 2}), f32({0}, {})}, fails("broadcast")));
//
// For a single call whose results you inspect yourself, see call_operator.h.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "test/kernels/support/call_operator.h"
#include "test/kernels/support/literal.h"

namespace wick::test {

/// The outs that a call must give, or text that its error must contain.
struct Outcome {
  Outcome(Literal out) { outs.push_back(std::move(out)); }
  explicit Outcome(std::vector<Literal> all = {}) : outs(std::move(all)) {}

  std::vector<Literal> outs;
  std::optional<std::string> error;
  /// Arguments that must change, by position. The others must not.
  std::vector<std::pair<size_t, Literal>> changes;
  Tolerance tolerance;
};

Outcome fails(const std::string& text);

/// Checks the call in many Conditions: with static and dynamic shapes, in several dim orders, with and
/// without threads and vector loops, run twice, and with overlapping memory.
///
/// The outs are added to `args`. A call that must fail gets outs like its first tensor, unless it has its
/// own.
testing::AssertionResult gives(std::string_view name, std::vector<Literal> args, const Outcome& want);

}  // namespace wick::test
