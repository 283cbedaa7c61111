#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace wick::text {

/// How the tokens of a reply are chosen, and where it ends. The defaults always take the likeliest token.
/// Set its members by name, as more may be added.
struct Sampling {
  /// 0 takes the likeliest token. 1 follows the model's own probabilities.
  float temperature = 0;
  /// Chooses among this many of the likeliest tokens. 0 means all.
  size_t top_k = 0;
  /// Then among the fewest whose probabilities add up to this. It is above 0 and at most 1.
  float top_p = 1;
  /// Above 1, tokens that the conversation has had are less likely.
  float repetition_penalty = 1;
  /// The same seed gives the same reply. Without one, each reply has its own.
  std::optional<uint64_t> seed;

  /// The most tokens in the reply. 0 means no limit but the context's.
  size_t max_tokens = 0;
  /// The reply ends before the first of these that it would contain.
  std::vector<std::string> stop;
};

}  // namespace wick::text
