// The pack step: it turns constants into what this CPU's kernel reads.
#pragma once

#include <cstddef>
#include <cstdint>

#include <wick/span.h>
#include <wick/status.h>

namespace wick {

class Context;

struct PackRequest {
  /// All that `fill` is given, such as the weights' address and sizes. Equal recipes share one result.
  Bytes recipe;
  void (*fill)(const Context& ctx, Bytes recipe, uint8_t* packed);
  uint64_t bytes;
  /// The weights, which the operator will not read again.
  Bytes source;
};

/// Keeps packed weights for longer than any method that asks for them.
class PackStore {
 public:
  /// `packed` is aligned to a cache line. It is filled by the time of the first run step.
  virtual Status find(const PackRequest& request, const uint8_t*& packed, Diagnostic& diag) = 0;

 protected:
  ~PackStore() = default;
};

}  // namespace wick
