// Calls an operator once, the way a method would:
//
//   const Result result = call("aten::exp.out", {random_tensor(DType::Float32, {999}, 1), out(DType::Float32,
//   {999})}); ASSERT_EQ(result.error, ""); EXPECT_EQ(difference(result.outs[0], expected), "");
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <wick/status.h>
#include <wick/thread_pool.h>

#include "kernels/core/fast_loops.h"
#include "test/kernels/support/literal.h"

namespace wick {
struct Op;
}  // namespace wick

namespace wick::test {

enum class Order : uint8_t { Contiguous, ChannelsLast, Random };

/// The circumstances of a call. None of them may change its result.
struct Conditions {
  ThreadPool* threads = nullptr;
  const FastLoops* fast_loops = nullptr;
  /// For each tensor that has no dim order of its own.
  Order order = Order::Contiguous;
  /// For random dim orders and random operators.
  uint32_t seed = 0;
  /// Every tensor has a bound above its size, and the outs start at their bounds.
  bool dynamic = false;
  /// On one Call. The inputs are written again before each, and the outs and scratch filled with garbage.
  int runs = 1;
  /// The first out lies in the memory of this one of the read-only tensors, this many bytes in.
  int overlapped_input = -1;
  size_t overlap_offset = 0;
  /// Whether the inputs count as constants, which an operator may pack.
  bool packs = true;
};

struct Result {
  Status status = Status::Ok;
  /// Empty on success. Otherwise wick's message, or the rule that the call broke.
  std::string error;
  /// The call broke a rule: it overran a buffer, say, or changed an input.
  bool misbehaved = false;
  std::vector<Literal> args;  ///< All of them, after the call.
  std::vector<Literal> outs;
  size_t scratch_bytes = 0;
};

/// `args` has the outs too, but not the return slot.
Result call(std::string_view name, const std::vector<Literal>& args, const Conditions& conditions = {});

/// From all_operators(), or null.
const Op* find_operator(std::string_view name);

/// A pool of three that runs tasks on the calling thread, last first.
ThreadPool* fake_pool();

/// The vector loops for this CPU, or null.
const FastLoops* simd_loops();

/// For each row of the kernel table that this CPU can run: its name, and the vector loops with no other row.
const std::vector<std::pair<const char*, FastLoops>>& loops_by_row();

}  // namespace wick::test
