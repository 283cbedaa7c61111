#pragma once

#include <cstddef>

#include <wick/span.h>
#include <wick/text/tokenizer.h>

namespace wick::text {

/// Guesses that a sequence goes on as it did where its last tokens came before.
///
/// A wrong guess costs time, so guesses are paid for from an account, which is kept in runs of one token.
/// Each token of the reply pays in a little, and each right guess the run that it saved. The account never
/// goes below zero, which bounds how much slower a reply can get. No clock is read, so replies repeat
/// exactly.
class Guesser {
 public:
  /// Up to `most` tokens of `sequence` that may come next, or none.
  Span<const Token> guess(Span<const Token> sequence, size_t most);
  /// Call it after every run, with the number of its guesses that were right.
  void settle(size_t right);

 private:
  double account_ = 0;
};

}  // namespace wick::text
