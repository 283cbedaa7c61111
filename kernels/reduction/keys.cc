#include "kernels/reduction/keys.h"

#include <cmath>

#include "kernels/core/half.h"

namespace wick {

void load_keys(ConstRow from, Key* keys, size_t count) {
  constexpr Key kSign = Key{1} << 63;
  if (!is_floating(from.dtype)) {
    convert(from, {DType::UInt64, keys}, count);
    if (from.dtype == DType::UInt64) return;
    for (size_t i = 0; i < count; ++i) keys[i] ^= kSign;
    return;
  }
  double block[kBlockLength<double>];
  for (size_t done = 0; done < count; done += kBlockLength<double>) {
    const size_t n = std::min(kBlockLength<double>, count - done);
    load(skip(from, done), block, n);
    for (size_t i = 0; i < n; ++i) {
      const Key magnitude = bit_cast<Key>(block[i]) & ~kSign;
      keys[done + i] = std::isnan(block[i]) ? UINT64_MAX
                       : block[i] < 0       ? kSign - magnitude
                                            : kSign + magnitude;
    }
  }
}

}  // namespace wick
