#include "test/fuzz/support/dice.h"

#include <cmath>
#include <string_view>

namespace wick::fuzz {

Dice::Dice(Bytes input)
    : Dice(static_cast<uint32_t>(
          std::hash<std::string_view>()({reinterpret_cast<const char*>(input.data()), input.size()}))) {}

int64_t Dice::integer_for(int64_t number) {
  const auto step = static_cast<uint64_t>(between(-2, 2));
  switch (below(8)) {
    case 0:
      return static_cast<int64_t>((uint64_t{1} << one_of({7, 8, 15, 16, 24, 30, 31, 32, 62, 63})) + step);
    case 1: return one_in(2) ? number / 2 : static_cast<int64_t>(static_cast<uint64_t>(number) * 2);
    case 2:
    case 3:
    case 4: return static_cast<int64_t>(static_cast<uint64_t>(number) + step);
    default: return one_in(4) ? between(-4, 20) : between(-1, 4);
  }
}

double Dice::real() {
  return one_of<double>({0, 1, 0.5, 0.01, 2, 6, 1e-40, 1e-30, 1e30, 1e300, INFINITY, NAN}) *
         one_of({1, 1, -1});
}

}  // namespace wick::fuzz
