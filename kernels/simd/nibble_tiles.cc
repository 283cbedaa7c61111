// The product of many int8 rows with 4-bit weights. A strip of columns is unpacked once for all rows, so that
// each lane has four terms of one column, and no sum has to be added up across lanes.
#include <algorithm>
#include <cstring>

#include "kernels/simd/fused.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/nibble_tiles.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

#include "kernels/simd/nibbles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::simd::HWY_NAMESPACE::panel {
namespace {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

const fused::NibbleLoops* nibble_tiles() { return nullptr; }

#else

using fused::NibbleProduct;

constexpr size_t kTileRows = 4;
constexpr size_t kTileVectors = kStrip / kLanes;
static_assert(fused::kNibbleStrip % kStrip == 0);

// Unpacked, the terms that share a scale take a line of the strip for each four, and one for the scales.
constexpr size_t kGroup = fused::kNibbleStep / 2;
constexpr size_t kQuads = kGroup / 4;
constexpr size_t kGroupFloats = (kQuads + 1) * kStrip;

// The instructions multiply unsigned by signed bytes, so this is added to each level and to the zero point.
constexpr uint8_t kLevelOffset = 128;

// Of each eight terms, the even ones come first, as four bytes of weights have them in their low nibbles.
void spread(int8_t* row, size_t terms) {
  constexpr hn::Full128<uint8_t> kBytes;
  const auto order = hn::Dup128VecFromValues(kBytes, 0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15);
  auto* levels = reinterpret_cast<uint8_t*>(row);
  for (size_t i = 0; i < terms; i += hn::MaxLanes(kBytes)) {
    const auto unsigned_levels = hn::Xor(hn::LoadU(kBytes, levels + i), hn::Set(kBytes, kLevelOffset));
    hn::StoreU(hn::TableLookupBytes(unsigned_levels, order), kBytes, levels + i);
  }
}

void unpack(const NibbleProduct& p, size_t first, size_t columns) {
  const size_t groups = p.terms / kGroup;
  const size_t row_bytes = p.terms / 2;
  const size_t row_scales = p.terms / p.group;
  if (columns < kStrip) std::fill_n(p.strip, groups * kGroupFloats, 0.0F);
  for (size_t group = 0; group < groups; ++group) {
    const uint8_t* weights = p.weights + first * row_bytes + group * kGroup / 2;
    const uint16_t* scales = p.scales + first * row_scales + group * kGroup / p.group;
    float* to = p.strip + group * kGroupFloats;
    for (size_t column = 0; column < columns; ++column) {
#pragma GCC unroll 4
      for (size_t quad = 0; quad < kQuads; quad += 2)
        std::memcpy(to + quad * kStrip + column, weights + column * row_bytes + 2 * quad, sizeof(float));
      const uint32_t scale = uint32_t{scales[column * row_scales]} << 16;
      std::memcpy(to + kQuads * kStrip + column, &scale, sizeof(float));
    }
  }
  const auto write = [](auto nibbles, float* to) HWY_ATTR {
    hn::StoreU(hn::BitCast(d, hn::Sub(nibbles, hn::Set(kUnsigned, 8))), d, to);
  };
  for (float* group = p.strip; group != p.strip + groups * kGroupFloats; group += kGroupFloats) {
    for (float* even = group; even != group + kQuads * kStrip; even += 2 * kStrip) {
      for (size_t j = 0; j < kStrip; j += kLanes) {
        const auto both = hn::BitCast(kUnsigned, hn::LoadU(d, even + j));
        write(hn::And(both, hn::Set(kUnsigned, 15)), even + j);
        write(hn::ShiftRight<4>(both), even + kStrip + j);
      }
    }
  }
}

using TileSums = float[kTileRows][kStrip];

/// `fetch` moves through the weights of the next strip.
HWY_NOINLINE void multiply_tile(const NibbleProduct& p, size_t row, TileSums& sums, uintptr_t& fetch) {
  const int8_t* a[kTileRows];
#pragma GCC unroll 4
  for (size_t i = 0; i < kTileRows; ++i)
    a[i] = p.a + std::min(row + i, p.rows - 1) * fused::spread_bytes(p.terms);
  const float* strip = p.strip;
  const size_t terms = p.terms;
  for (size_t term = 0; term < terms; strip += kStrip) {
    math::prefetch(fetch);
    fetch += kStrip;
    Partial partials[kTileRows][kTileVectors];
    const auto for_each_partial = [&](const auto& body) HWY_ATTR __attribute__((always_inline)) {
#pragma GCC unroll 4
      for (size_t i = 0; i < kTileRows; ++i) {
#pragma GCC unroll 4
        for (size_t j = 0; j < kTileVectors; ++j) body(partials[i][j], i, j * kLanes);
      }
    };
    for_each_partial([](Partial& partial, size_t /*i*/, size_t /*j*/)
                         HWY_ATTR { partial = hn::Zero(kPartials); });
#pragma GCC unroll 8
    for (size_t quad = 0; quad < kQuads; ++quad, term += 4, strip += kStrip) {
      for_each_partial([&](Partial& partial, size_t i, size_t j) HWY_ATTR {
        int32_t levels = 0;
        std::memcpy(&levels, a[i] + term, sizeof(levels));
        partial = add_products(partial, hn::BitCast(kUnsigned, hn::Set(kWords, levels)),
                               hn::BitCast(kSigned, hn::LoadU(d, strip + j)));
        math::keep_in_order(partial);
      });
    }
    for_each_partial([&](Partial partial, size_t i, size_t j) HWY_ATTR {
      hn::StoreU(hn::MulAdd(to_floats(partial), hn::LoadU(d, strip + j), hn::LoadU(d, sums[i] + j)), d,
                 sums[i] + j);
    });
  }
}

void multiply(const NibbleProduct& p) {
  for (size_t first = 0; first < p.columns; first += kStrip) {
    const size_t columns = std::min(kStrip, p.columns - first);
    unpack(p, first, columns);
    const auto next = reinterpret_cast<uintptr_t>(p.weights + (first + columns) * (p.terms / 2));
    uintptr_t fetch = next;
    for (size_t row = 0; row < p.rows; row += kTileRows) {
      if (fetch >= next + kStrip * p.terms / 2) fetch = next;
      HWY_ALIGN TileSums sums = {};
      multiply_tile(p, row, sums, fetch);
      for (size_t i = 0; i < std::min(kTileRows, p.rows - row); ++i) {
        for (size_t j = 0; j < columns; j += kLanes)
          finish(p, row + i, first + j, hn::LoadU(d, sums[i] + j), kLevelOffset);
      }
    }
  }
}

const fused::NibbleLoops* nibble_tiles() {
  static constexpr fused::NibbleLoops kLoops{spread, multiply};
  return &kLoops;
}

#endif

}  // namespace
}  // namespace wick::simd::HWY_NAMESPACE::panel
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::simd {

HWY_EXPORT_T(kNibbleTiles, panel::nibble_tiles);
const fused::NibbleLoops* best_nibble_tiles() { return HWY_DYNAMIC_DISPATCH_T(kNibbleTiles)(); }

}  // namespace wick::simd
#endif
