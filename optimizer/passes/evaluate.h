#pragma once

#include <cstdlib>
#include <memory>
#include <vector>

#include <wick/limits.h>

#include "optimizer/ir/graph.h"

namespace wick::opt {

/// Runs nodes whose operands are known constants.
class Evaluator final : private Scratch {
 public:
  explicit Evaluator(const Limits& limits) : limits_(limits) {}

  /// `results` has the memory for each tensor that the node writes. False if the node fails.
  bool run(const Graph& graph, const Node& node, const std::vector<Data>& results);

 private:
  Span<uint8_t> reserve(size_t bytes) override;

  const Limits& limits_;
  std::unique_ptr<uint8_t, decltype(&std::free)> scratch_{nullptr, std::free};
  size_t scratch_bytes_ = 0;
};

}  // namespace wick::opt
