// The rows for float weights, which are most of the time of most models.
#include <algorithm>
#include <cstdint>

#include "kernels/dot/vector/rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/dot/vector/floats.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

#include "kernels/simd/panel-inl.h"

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
HWY_BEFORE_NAMESPACE();
namespace wick::simd::HWY_NAMESPACE {
namespace panel {
namespace {

using dot::Product;

// A tile's sums take 12 of AVX2's 16 registers, and 24 of the 32 that NEON and AVX-512 have.
constexpr size_t kTileRows = 6;
constexpr size_t kTileVectors = kLanes == 8 ? 2 : 4;
constexpr size_t kSingleRowVectors = 8;
constexpr size_t kUnrolledTerms = 4;

/// How many streams of prefetches a tile has: one for each panel, but the CPU follows a single row's by
/// itself.
constexpr size_t streams_of(size_t vectors) {
  return vectors == kSingleRowVectors ? 1 : divide_up(vectors * kLanes, kPanel);
}

/// From one tile to the next, in bytes.
struct Steps {
  size_t a, c, weights;
};

/// Some columns, from the tile at hand on.
struct Strip {
  const Product& p;
  size_t columns;
  const uint8_t* weights;
  const float* bias;
  const uint8_t* a;
  uint8_t* c;
  Steps steps;
  // Weights come from memory. Asked for evenly while the ones before are multiplied, they cost no time.
  uintptr_t prefetch;
  size_t prefetch_step, prefetch_gap;  ///< From one turn to the next, and from one stream to the next.
};

/// Writes the sums of a tile whose last vector is not whole.
HWY_NOINLINE void finish_edge(const Strip& strip, uint8_t* c, size_t rows, size_t width, const float* sums) {
  const Product& p = strip.p;
  const Vector low = hn::Set(d, p.epilogue.activation.min);
  const Vector high = hn::Set(d, p.epilogue.activation.max);
  for (size_t i = 0; i < rows; ++i, c += p.c.stride) {
    for (size_t j = 0; j < strip.columns; j += kLanes) {
      Vector sum = hn::LoadU(d, sums + i * width + j);
      if (const uint8_t* addend = p.epilogue.addend)
        sum = hn::Add(sum,
                      load(reinterpret_cast<const float*>(addend + (c - p.c.data)) + j, strip.columns - j));
      store(clamp(sum, low, high), reinterpret_cast<float*>(c) + j, strip.columns - j);
    }
  }
}

template <class Weight>
HWY_INLINE Vector load_weights(const Weight* from) {
  if constexpr (std::is_same_v<Weight, float>) {
    return hn::LoadU(d, from);
  } else {
    return hn::PromoteTo(d, hn::LoadU(hn::Rebind<Weight, Floats>(), from));
  }
}

template <class Weight, size_t kRows, size_t kVectors>
HWY_NOINLINE void multiply_tiles(Strip& strip, size_t count) {
  constexpr size_t kStreams = streams_of(kVectors);  // GCC may not unroll a loop whose condition has a call.
  const Product& p = strip.p;
  const size_t panel_stride = p.panel_stride / sizeof(Weight);
  const size_t a_stride = p.a.stride / sizeof(float);
  const size_t prefetch_step = strip.prefetch_step;
  const bool clamps = p.epilogue.activation.clamps();
  uintptr_t prefetch = strip.prefetch;
  const auto place = [=](size_t j) { return j * kLanes / kPanel * panel_stride + j * kLanes % kPanel; };

  for (size_t tile = 0; tile < count; ++tile) {
    Vector sums[kRows][kVectors];
    // Too few sums cannot hide the latency of a multiply-add, so every other term then has a sum of its own.
    constexpr bool kSplits = kRows * kVectors < 8;
    Vector odd_sums[kRows][kVectors];
    if (kSplits)
      for_each_sum(odd_sums,
                   [](Vector& sum, size_t /*i*/, size_t /*j*/) HWY_ATTR { sum = hn::Set(d, -0.0F); });
    const auto* weights = reinterpret_cast<const Weight*>(strip.weights + tile * strip.steps.weights);
    const auto add_term = [&](auto& to, const float* a) HWY_ATTR __attribute__((always_inline)) {
      Vector terms[kVectors];
#pragma GCC unroll 8
      for (size_t j = 0; j < kVectors; ++j) terms[j] = load_weights(weights + place(j));
      Vector factor = hn::Undefined(d);
      for_each_sum(to, [&](Vector& sum, size_t i, size_t j) HWY_ATTR {
        if (j == 0) factor = hn::Set(d, a[i * a_stride]);
        math::accumulate(sum, factor, terms[j]);
      });
      weights += kPanel;
    };
    const auto add_terms = [&](const float* a) HWY_ATTR __attribute__((always_inline)) {
#if HWY_ARCH_ARM_A64
      // One load has four terms of a row, and each multiply-add picks its own by the lane.
      Vector factors[kRows];
#pragma GCC unroll 6
      for (size_t i = 0; i < kRows; ++i) factors[i] = hn::LoadU(d, a + i * a_stride);
      for_each_constant(
          std::make_index_sequence<kUnrolledTerms>(), [&](auto lane) __attribute__((always_inline)) {
            // As far ahead of their use as the registers allow, for the cores that run in order.
            constexpr size_t kAhead = kRows < kTileRows ? kVectors : 1;
            Vector terms[kVectors];
#pragma GCC unroll 8
            for (size_t j = 0; j < kAhead; ++j) terms[j] = load_weights(weights + place(j));
#pragma GCC unroll 8
            for (size_t j = 0; j < kVectors; ++j) {
              if (j + kAhead < kVectors) terms[j + kAhead] = load_weights(weights + place(j + kAhead));
#pragma GCC unroll 6
              for (size_t i = 0; i < kRows; ++i)
                math::accumulate_lane<decltype(lane)::value>(
                    (kSplits && lane % 2 == 1 ? odd_sums : sums)[i][j], terms[j], factors[i]);
            }
            weights += kPanel;
          });
#else
#pragma GCC unroll 2
      for (size_t term = 0; term < kUnrolledTerms; term += 2) {
        add_term(sums, a + term);
        add_term(kSplits ? odd_sums : sums, a + term + 1);
      }
#endif
    };

    const float* bias = strip.bias;
    for_each_sum(sums, [&](Vector& sum, size_t /*i*/, size_t j)
                           HWY_ATTR { sum = math::load_anew(d, bias + j * kLanes); });
    for (const size_t segment : p.segments) {
      const auto* a = reinterpret_cast<const float*>(strip.a + (tile * strip.steps.a + segment));
      const float* const end = a + p.depth;
      for (const float* bulk_end = end - p.depth % kUnrolledTerms; a != bulk_end; a += kUnrolledTerms) {
#pragma GCC unroll 4
        for (size_t i = 0; i < kStreams; ++i) math::prefetch(prefetch + i * strip.prefetch_gap);
        prefetch += prefetch_step;
        add_terms(a);
      }
#pragma GCC unroll 1
      for (; a != end; ++a) add_term(sums, a);
    }
    if (kSplits)
      for_each_sum(sums,
                   [&](Vector& sum, size_t i, size_t j) HWY_ATTR { sum = hn::Add(sum, odd_sums[i][j]); });

    const size_t stride = p.c.stride / sizeof(float);
    uint8_t* c = strip.c + tile * strip.steps.c;
    if (HWY_UNLIKELY(strip.columns < kVectors * kLanes)) {
      float edge[kRows][kVectors * kLanes];
      for_each_sum(
          sums, [&](Vector sum, size_t i, size_t j) HWY_ATTR { hn::StoreU(sum, d, edge[i] + j * kLanes); });
      finish_edge(strip, c, kRows, kVectors * kLanes, edge[0]);
      continue;
    }
    if (p.epilogue.addend != nullptr) {
      const auto* addend = reinterpret_cast<const float*>(p.epilogue.addend + (c - p.c.data));
      for_each_sum(sums, [&](Vector& sum, size_t i, size_t j) HWY_ATTR {
        sum = hn::Add(sum, hn::LoadU(d, addend + i * stride + j * kLanes));
      });
    }
    if (clamps) {
      const Vector low = hn::Set(d, p.epilogue.activation.min);
      const Vector high = hn::Set(d, p.epilogue.activation.max);
      for_each_sum(sums,
                   [&](Vector& sum, size_t /*i*/, size_t /*j*/) HWY_ATTR { sum = clamp(sum, low, high); });
    }
    for_each_sum(sums, [&](Vector sum, size_t i, size_t j) HWY_ATTR {
      hn::StoreU(sum, d, reinterpret_cast<float*>(c) + i * stride + j * kLanes);
    });
  }
  strip.prefetch = prefetch;
}

using TileLoop = void (*)(Strip& strip, size_t count);

template <class Weight, size_t kVectors>
constexpr TileLoop kLoopForRows[kTileRows + 1] = {nullptr,
                                                  multiply_tiles<Weight, 1, kVectors>,
                                                  multiply_tiles<Weight, 2, kVectors>,
                                                  multiply_tiles<Weight, 3, kVectors>,
                                                  multiply_tiles<Weight, 4, kVectors>,
                                                  multiply_tiles<Weight, 5, kVectors>,
                                                  multiply_tiles<Weight, 6, kVectors>};
template <class Weight>
constexpr TileLoop kSingleRowLoop[] = {nullptr, multiply_tiles<Weight, 1, kSingleRowVectors>};

/// Makes `vectors` vectors of each row, from `column` on.
void multiply_columns(const Product& p, size_t weight_bytes, size_t column, size_t vectors,
                      const TileLoop* loops) {
  const uint8_t* weights = p.weights + column / kPanel * p.panel_stride + column % kPanel * weight_bytes;
  const size_t columns = std::min(vectors * kLanes, p.columns - column);
  const size_t panels = divide_up(vectors * kLanes, kPanel);
  const bool has_next = !p.needed_next.empty();
  const size_t tiles = divide_up(p.rows, kTileRows);
  const size_t prefetches =
      std::max<size_t>(p.lines * tiles * p.segments.size() * (p.depth / kUnrolledTerms), 1);
  const size_t wanted_bytes =
      (has_next ? p.needed_next.size() : panels * p.terms() * kPanel * weight_bytes) / streams_of(vectors);

  static constexpr float kNoBias[kSingleRowVectors * kLanes] = {};
  float last_bias[kSingleRowVectors * kLanes];
  const float* bias =
      p.epilogue.bias != nullptr ? static_cast<const float*>(p.epilogue.bias) + column : kNoBias;
  if (columns < vectors * kLanes) {
    for (size_t j = 0; j < columns; j += kLanes) hn::StoreU(load(bias + j, columns - j), d, last_bias + j);
    bias = last_bias;
  }
  Strip strip{p,
              columns,
              nullptr,
              bias,
              nullptr,
              nullptr,
              {},
              has_next ? reinterpret_cast<uintptr_t>(p.needed_next.data())
                       : reinterpret_cast<uintptr_t>(weights) + panels * p.panel_stride,
              std::min(divide_up(wanted_bytes, prefetches), kCacheLine),
              has_next ? wanted_bytes : p.panel_stride};

  // A tile of few rows is slow, so the last two share theirs evenly.
  const size_t whole = p.rows % kTileRows == 0 ? tiles : tiles - std::min<size_t>(tiles, 2);
  const size_t rest = p.rows - whole * kTileRows;
  const size_t last = rest > kTileRows ? rest / 2 : rest;
  const auto run = [&](size_t line, size_t first, size_t rows, size_t count, Steps steps) {
    if (rows * count == 0) return;
    strip.weights = weights + line * p.weights_line_stride;
    strip.a = p.a.at(line, first);
    strip.c = p.c.at(line, first) + column * sizeof(float);
    strip.steps = steps;
    loops[rows](strip, count);
  };
  const Steps along_line{kTileRows * p.a.stride, kTileRows * p.c.stride, 0};
  const Steps across_lines{p.a.line_stride, p.c.line_stride, p.weights_line_stride};
  for (size_t line = 0; line < p.lines; ++line) run(line, 0, kTileRows, whole, along_line);
  run(0, whole * kTileRows, rest - last, p.lines, across_lines);
  run(0, p.rows - last, last, p.lines, across_lines);
  if (!p.epilogue.has_curve()) return;
  const dot::Rows<float> c = p.c.as<float>();
  const size_t together = c.line_stride == p.rows * c.stride ? p.lines : 1;
  for (size_t line = 0; line < p.lines; line += together)
    p.epilogue.apply_curve(c.at(line, 0) + column, together * p.rows, c.stride, column, columns);
}

template <class Weight>
void multiply(const dot::Kernel& /*kernel*/, const Product& p) {
  size_t column = 0;
  const auto take = [&](size_t vectors, const TileLoop* loops) {
    for (; column + (vectors - 1) * kLanes < p.columns; column += vectors * kLanes)
      multiply_columns(p, sizeof(Weight), column, vectors, loops);
  };
  if (p.rows == 1) take(kSingleRowVectors, kSingleRowLoop<Weight>);
  // Clang 22 would not emit the loops that the discarded branch of an `if constexpr` names first.
  if (kTileVectors == 4) take(4, kLoopForRows<Weight, kTileVectors>);
  // 16-bit weights are worth less code.
  if (sizeof(Weight) == sizeof(float) || kTileVectors == 2)
    take(2, kLoopForRows < Weight, sizeof(Weight) == sizeof(float) ? 2 : kTileVectors >);
  take(1, kLoopForRows<Weight, 1>);
}

template <class Weight>
constexpr dot::Kernel row_for(dot::Element element) {
  constexpr bool kIsArm = HWY_TARGET == HWY_NEON_WITHOUT_AES;
  constexpr dot::Isa kIsa = kIsArm ? dot::Isa::Neon : kLanes == 8 ? dot::Isa::Avx2 : dot::Isa::Avx512;
  return {kIsArm        ? "NEON"
          : kLanes == 8 ? "AVX2"
                        : "AVX-512",
          element,
          kIsa,
          {kTileRows, kStrip, 1},
          multiply<Weight>};
}

}  // namespace
}  // namespace panel

constexpr dot::Kernel kFloat32 = panel::row_for<float>(dot::Element::Float32);
constexpr dot::Kernel kFloat16 = panel::row_for<hwy::float16_t>(dot::Element::Float16);
constexpr dot::Kernel kBFloat16 = panel::row_for<hwy::bfloat16_t>(dot::Element::BFloat16);

}  // namespace wick::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
