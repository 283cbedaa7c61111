// One call of an operator and its circumstances. As text it is a recorded case whose first argument lists
// the settings, so a finding can be read, edited and turned into a test:
//
//   aten::mul.out i(1 0 0 0 0 0 0 0 0 0 0) f32[2,3]{1,nan} i8[0]{} >f32[2,3]
//
// A tensor repeats the elements that are given.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/op.h"
#include "test/kernels/support/literal.h"

namespace wick::fuzz {

using test::Literal;

enum Setting : uint8_t {
  kFastLoops,
  kThreads,
  kDynamic,   ///< Every tensor is, and may then change its shape for a second run.
  kKeepOuts,  ///< The outs keep their shapes, rather than take those that the operator wants.
  kSeed,      ///< For offsets, garbage and random operators.
  kOrders,    ///< A bit for each tensor in a random dim order.
  kOverlaps,  ///< A bit for each tensor that lies in one shared block.
  kAliasOf,   ///< The slot with this number...
  kAlias,     ///< ...also stands for this one.
  kOldSize,   ///< For the second run, each input's dimensions of this size...
  kNewSize,   ///< ...get this one.
  kSettingCount,
};

struct Trial {
  const Op* op = nullptr;
  std::array<int64_t, kSettingCount> settings{};
  std::vector<Literal> args;  ///< With the outs, and without the return slot.
};

/// Nothing, unless a model file could hold such a call.
std::optional<Trial> parse_trial(const std::string& text);
std::string text_of(const Trial& trial);

/// A sample of the cases in test/kernels/recorded that succeed, with every operator among them.
std::vector<Trial> recorded_trials();

/// Calls `visit(literal)` for each argument and each member of a list.
template <class Literals, class Visit>
void for_each_literal(Literals& literals, const Visit& visit) {
  for (auto& literal : literals) {
    visit(literal);
    for (auto& member : literal.members) visit(member);
  }
}

inline Shape shape_of(const Literal& tensor) { return Shape(Span<const int32_t>(tensor.sizes)); }

}  // namespace wick::fuzz
