// The rows for quantized weights with AVX2 and AVX-512, with VNNI and without.
#include <cstring>

#include "kernels/dot/vector/rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/dot/x86/integers.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
#include "kernels/dot/vector/depthwise-inl.h"
#include "kernels/dot/vector/finish-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::simd::HWY_NAMESPACE {
namespace panel {
namespace {

constexpr hn::Repartition<int16_t, Floats> kShorts;
using Shorts = hn::Vec<decltype(kShorts)>;

// The instructions multiply unsigned by signed bytes.
constexpr uint8_t kOffset = 128;

// A step of a row is 32 bits, which go to every lane.
struct Broadcast {
  static constexpr size_t kSteps = 1;

  template <size_t kCount>
  static HWY_INLINE Words factors(const uint8_t* at) {
    int32_t step = 0;
    std::memcpy(&step, at, sizeof(step));
    return hn::Set(kWords, step);
  }
};

struct Vnni : Broadcast {
  static constexpr size_t kTerms = 4, kLevelBytes = 1;

  static HWY_INLINE Signed bytes(const uint8_t* at) { return hn::BitCast(kSigned, hn::LoadU(kUnsigned, at)); }
  template <bool kIsHigh>
  static HWY_INLINE Signed nibbles(const uint8_t* at) {
    const Words both = hn::BitCast(kWords, bytes(at));
    return hn::And(hn::BitCast(kSigned, kIsHigh ? both : hn::ShiftLeft<4>(both)), hn::Set(kSigned, -16));
  }

  // As assembly it needs no target of its own, and the sums stay in their registers.
  static HWY_INLINE void add_quads(Words& sums, Unsigned levels, Signed weights) {
    auto raw = sums.raw;
    const auto left = levels.raw;
    const auto right = weights.raw;
#if HWY_TARGET == HWY_AVX3
    asm volatile("vpdpbusd %2, %1, %0" : "+v"(raw) : "v"(left), "v"(right));
#else
    asm volatile("%{vex%} vpdpbusd %2, %1, %0" : "+x"(raw) : "x"(left), "x"(right));
#endif
    sums.raw = raw;
  }
  template <size_t kStep>
  static HWY_INLINE void add(Words& sums, Words factors, Signed weights) {
    add_quads(sums, hn::BitCast(kUnsigned, factors), weights);
  }
  static HWY_INLINE Vector to_floats(Words sums) { return hn::ConvertTo(d, sums); }
};

// Two products of bytes can overflow the 16 bits that the instruction for bytes gives them.
struct Widened : Broadcast {
  static constexpr size_t kTerms = 2, kLevelBytes = 2;

  static HWY_INLINE Shorts bytes(const uint8_t* at) {
    return hn::PromoteTo(
        kShorts, hn::LoadU(hn::Rebind<int8_t, decltype(kShorts)>(), reinterpret_cast<const int8_t*>(at)));
  }
  template <size_t kStep>
  static HWY_INLINE void add(Words& sums, Words factors, Shorts weights) {
    sums = hn::Add(sums, hn::WidenMulPairwiseAdd(kWords, hn::BitCast(kShorts, factors), weights));
    math::keep_in_order(sums);
  }
  static HWY_INLINE void add_quads(Words& sums, Unsigned levels, Signed weights) {
    sums = hn::SumOfMulQuadAccumulate(kWords, levels, weights, sums);
  }
};

// With 4-bit weights they cannot. Each half of a lane holds the sixteen products of a block, of at most 255
// x 8.
struct Halves : Broadcast {
  static constexpr size_t kTerms = 4, kLevelBytes = 1;

  template <bool kIsHigh>
  static HWY_INLINE Signed nibbles(const uint8_t* at) {
    const Unsigned both = hn::LoadU(kUnsigned, at);
    const Signed values =
        hn::Dup128VecFromValues(kSigned, 0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1);
    return hn::BitCast(
        kSigned, hn::TableLookupBytes(
                     values, kIsHigh ? hn::ShiftRight<4>(both) : hn::And(both, hn::Set(kUnsigned, 15))));
  }
  template <size_t kStep>
  static HWY_INLINE void add(Words& sums, Words factors, Signed weights) {
    const Shorts products = hn::SatWidenMulPairwiseAdd(kShorts, hn::BitCast(kUnsigned, factors), weights);
    sums = hn::BitCast(kWords, hn::Add(hn::BitCast(kShorts, sums), products));
    math::keep_in_order(sums);
  }
  static HWY_INLINE Vector to_floats(Words sums) {
    return hn::ConvertTo(d, hn::WidenMulPairwiseAdd(kWords, hn::BitCast(kShorts, sums), hn::Set(kShorts, 1)));
  }
};

template <class Isa>
constexpr dot::IntegerLoops byte_loops(dot::Levels levels) {
  return {
      levels, sum_block<Isa, false>, 1, to_floats<int32_t>, to_levels, sum_depthwise<Isa>, kDepthwiseStrip,
      kOffset};
}

constexpr dot::Levels kForNibbles{1, kOffset, 0, store_bytes<kOffset, 4>};
constexpr dot::IntegerLoops kVnniBytes = byte_loops<Vnni>({1, kOffset, 0, store_bytes<kOffset>});
constexpr dot::IntegerLoops kVnniNibbles{kForNibbles, sum_block<Vnni, true>, 16, to_floats<float>};
constexpr dot::IntegerLoops kBytes = byte_loops<Widened>({2, 0, 0, store_shorts});
constexpr dot::IntegerLoops kNibbles{kForNibbles, sum_block<Halves, true>, 1, to_floats<float>};

constexpr dot::Kernel row_for(dot::Element element, bool has_vnni, uint8_t terms,
                              const dot::IntegerLoops& loops) {
  const dot::Tile tile{kIntegerRows, kIntegerStrip, terms};
  const char* name = kLanes == 8 ? (has_vnni ? "AVX-VNNI" : "AVX2") : has_vnni ? "AVX-512 VNNI" : "AVX-512";
  const dot::Isa needs = kLanes == 8 ? (has_vnni ? dot::Isa::AvxVnni : dot::Isa::Avx2)
                         : has_vnni  ? dot::Isa::Avx512Vnni
                                     : dot::Isa::Avx512;
  return {name, element, needs, tile, dot::multiply_in_blocks, &loops};
}

}  // namespace
}  // namespace panel

constexpr dot::Kernel kInt8Vnni = panel::row_for(dot::Element::Int8, true, 4, panel::kVnniBytes);
constexpr dot::Kernel kInt4Vnni = panel::row_for(dot::Element::Int4, true, 4, panel::kVnniNibbles);
constexpr dot::Kernel kInt8 = panel::row_for(dot::Element::Int8, false, 2, panel::kBytes);
constexpr dot::Kernel kInt4 = panel::row_for(dot::Element::Int4, false, 4, panel::kNibbles);

}  // namespace wick::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
