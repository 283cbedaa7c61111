#include "text/chat/guesser.h"

#include <algorithm>

namespace wick::text {
namespace {

constexpr double kAllowance = 0.03;  // For each run.
// What guessing adds to a run, and then each guess.
constexpr double kCostOfGuessing = 0.25;
constexpr double kCostOfGuess = 0.17;
constexpr size_t kShortestMatch = 3;
constexpr size_t kMostGuesses = 7;

}  // namespace

Span<const Token> Guesser::guess(Span<const Token> sequence, size_t most) {
  most = std::min(most, static_cast<size_t>(std::max(account_ - kCostOfGuessing, 0.0) / kCostOfGuess));
  if (most == 0) return {};

  // The longest match wins, and of those the latest.
  const size_t size = sequence.size();
  size_t longest = 0;
  size_t next = 0;
  for (size_t end = size - 1; end > 0 && longest < kMostGuesses; --end) {
    size_t length = 0;
    while (length < std::min(end, kMostGuesses) &&
           sequence[end - 1 - length] == sequence[size - 1 - length]) {
      ++length;
    }
    if (length <= longest) continue;
    longest = length;
    next = end;
  }
  if (longest < kShortestMatch) return {};
  const size_t count = std::min({most, longest, size - next});
  account_ -= kCostOfGuessing + kCostOfGuess * static_cast<double>(count);
  return sequence.subspan(next, count);
}

void Guesser::settle(size_t right) { account_ += kAllowance + static_cast<double>(right); }

}  // namespace wick::text
