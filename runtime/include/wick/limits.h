#pragma once

#include <cstdint>

#include <wick/shape.h>

namespace wick {

/// The most that a model may ask for. Past one, a call fails with Status::LimitExceeded and names it.
/// The defaults are far above what real models need, so lower them for a file that you do not trust.
/// Set its members by name, as more may be added.
struct Limits {
  // For a whole program. A file can name one table or list many times, and then each time counts.
  uint64_t methods = 10'000;
  uint64_t values = 4'000'000;  ///< Tensors, numbers, strings and lists, and named weights.
  uint64_t instructions = 1'000'000;
  uint64_t operators = 100'000;
  uint64_t delegates = 100'000;
  uint64_t list_items = 10'000'000;  ///< Arguments, members of lists, and bytes of strings.

  uint64_t list_length = 65'536;  ///< Of one list, or of one call's or method's arguments.
  uint64_t rank = kMaxRank;       ///< Of one tensor. No value lets more than kMaxRank pass.

  // For each method.
  uint64_t arena_bytes = uint64_t{128} << 30;     ///< Its planned tensors, at their bounds.
  uint64_t scratch_bytes = uint64_t{16} << 30;    ///< What one call of a kernel works in.
  uint64_t delegate_bytes = uint64_t{64} << 30;   ///< XNNPACK's packed weights and workspace.
  uint64_t optimizer_bytes = uint64_t{64} << 30;  ///< Of rewritten weights, and of packed ones.
  uint64_t run_instructions = 10'000'000;         ///< The instructions that one run's loops repeat.
};

}  // namespace wick
