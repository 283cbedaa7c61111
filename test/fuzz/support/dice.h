#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <random>

#include <wick/span.h>

namespace wick::fuzz {

/// Seeded choices, which are the same with every standard library.
class Dice {
 public:
  explicit Dice(uint32_t seed) : random_(seed) {}
  /// Makes the choices that an input does not spell out, the same ones each time that it is run.
  explicit Dice(Bytes input);

  /// 0 if `count` is.
  size_t below(size_t count) { return count > 0 ? (random_() >> 4) % count : 0; }
  int between(int low, int high) {
    return low + static_cast<int>(below(static_cast<size_t>(high - low) + 1));
  }
  bool one_in(size_t count) { return below(count) == 0; }

  /// `items` is not empty.
  template <class List>
  const auto& pick(const List& items) {
    return items[below(items.size())];
  }
  template <class T>
  T one_of(std::initializer_list<T> items) {
    return items.begin()[below(items.size())];
  }

  /// A neighbour of `number`, a small integer, or one at which some type overflows.
  int64_t integer_for(int64_t number);
  double real();

 private:
  std::minstd_rand random_;
};

}  // namespace wick::fuzz
