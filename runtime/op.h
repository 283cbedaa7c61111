#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include <wick/op.h>

#include "runtime/arguments.h"
#include "runtime/context.h"

namespace wick {

/// What sets an operator apart from the usual one, which sees only tensors in C order, whose outputs
/// overlap no input, and whose call ends with a return slot that repeats its outputs.
enum OpTrait : uint16_t {
  /// Follows each tensor's strides() itself, so none is copied into C order for it.
  kAnyDimOrder = 1 << 0,
  /// Each result depends only on the inputs at its own position, so an output may be an input.
  kPointwise = 1 << 1,
  /// Reads tensor data to find the shape or the value of a result.
  kDataDependent = 1 << 2,
  /// Gives other results on each run.
  kRandom = 1 << 3,
  /// Updates its first argument, which the return slot then shares.
  kInPlace = 1 << 4,
  /// The signature covers all of the call's arguments.
  kNoReturnSlot = 1 << 5,
  /// Its last argument takes on the storage of its first. No element is read or written.
  kView = 1 << 6,
  /// A written tensor keeps some of its elements, as a cache does. kInPlace implies it.
  kUpdates = 1 << 7,
  /// Sees to an output that overlaps an input itself, so that gets no stand-in.
  kMindsOverlap = 1 << 8,

  kElementwise = kAnyDimOrder | kPointwise,
  kScalarPrimitive = kAnyDimOrder | kNoReturnSlot,
};

inline size_t arg_count(const Op& op) { return op.param_count + (op.has(kNoReturnSlot) ? 0U : 1U); }

template <auto kPrepare>
struct Bind;

template <class... A, Status (*kPrepare)(Context&, A...)>
struct Bind<kPrepare> {
  static constexpr Param kParams[] = {Arg<A>::kParam...};
  static constexpr uint8_t kCount = sizeof...(A);

  template <size_t... I>
  static Status unpack(Context& ctx, const Args& args, std::index_sequence<I...> /*indices*/) {
    return kPrepare(ctx, Arg<A>::get(args[I], args.slots())...);
  }
  static Status prepare(Context& ctx, const Args& args) {
    return unpack(ctx, args, std::index_sequence_for<A...>{});
  }
};

/// `extern constexpr Op kMulOut = op<mul_out>("aten::mul.out", kElementwise);`
template <auto kPrepare>
constexpr Op op(const char* name, unsigned traits = 0) {
  return {name, Bind<kPrepare>::prepare, Bind<kPrepare>::kParams, Bind<kPrepare>::kCount,
          static_cast<uint16_t>(traits)};
}

}  // namespace wick
