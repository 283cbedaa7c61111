// The inner loops of a float32 convolution.
#include "kernels/simd/convolution.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/convolution.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wick::simd::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

const linear::ConvolutionLoops* convolution() { return nullptr; }

#else

namespace hn = hwy::HWY_NAMESPACE;
using linear::ConvolutionAxis;
using linear::PatchPanel;
using linear::PixelRun;
using linear::PlaneTile;
using Floats = hn::ScalableTag<float>;
using Ints = hn::RebindToSigned<Floats>;
using Words = hn::RebindToUnsigned<Floats>;
constexpr size_t kLanes = hn::MaxLanes(Floats());

/// Reads kStride vectors, and keeps every kStride-th element.
template <size_t kStride, class D>
HWY_INLINE hn::Vec<D> load_strided(D d, const float* from) {
  if constexpr (kStride == 1 || hn::MaxLanes(D()) == 1) {
    return hn::LoadU(d, from);
  } else {
    return hn::ConcatEven(d, hn::LoadU(d, from + hn::Lanes(d)), hn::LoadU(d, from));
  }
}

HWY_INLINE hn::Mask<Words> is_inside(const int32_t* origins, int32_t tap, const ConvolutionAxis& axis) {
  const auto positions = hn::Add(hn::LoadU(Ints(), origins), hn::Set(Ints(), tap));
  return hn::Lt(hn::BitCast(Words(), positions), hn::Set(Words(), static_cast<uint32_t>(axis.input)));
}

/// Fills one vector's width of a panel. The rows of one tap differ only in their channel, so they share a
/// mask. If the pixels are evenly spaced they are loaded whole, with whatever lies in place of the padding.
void pack_lanes(const PatchPanel& p, size_t first, size_t width, float* to) {
  const Floats d;
  const Words words;
  const linear::ConvolutionGeometry& g = *p.geometry;
  const size_t taps = g.taps();
  const size_t rows = p.rows;
  const auto plane = as_offset(g.input_pixels());
  const auto* image = static_cast<const float*>(p.image);

  const auto used = hn::FirstN(words, p.columns > first ? p.columns - first : 0);
  const auto offsets = hn::LoadU(words, p.offset + first);
  const auto distances = hn::Sub(offsets, hn::Set(words, p.offset[first]));
  const auto lie_apart = [&](uint32_t step) HWY_ATTR {
    return hn::AllFalse(words,
                        hn::And(used, hn::Ne(distances, hn::Mul(hn::Iota(words, 0), hn::Set(words, step)))));
  };
  const size_t spacing = lie_apart(1) ? 1 : lie_apart(2) ? 2 : 0;
  // Whole loads must stay in the image, for the last channel of a tap as well as for the first.
  const ptrdiff_t last_start =
      as_offset(p.image_size) - as_offset(spacing * kLanes) - as_offset((rows - 1) / taps) * plane;

  linear::Position tap = p.first;
  for (size_t first_row = 0; first_row < std::min(taps, rows); ++first_row, tap.advance()) {
    const int32_t z = tap.z * g.z.dilation;
    const int32_t y = tap.y * g.y.dilation;
    const int32_t x = tap.x * g.x.dilation;
    const auto inside = hn::And(hn::And(used, is_inside(p.z + first, z, g.z)),
                                hn::And(is_inside(p.y + first, y, g.y), is_inside(p.x + first, x, g.x)));
    const auto mask = hn::RebindMask(d, inside);
    const uint32_t shift = pixel_offset(g, z, y, x);
    const auto pixels =
        hn::BitCast(Ints(), hn::IfThenElseZero(inside, hn::Add(offsets, hn::Set(words, shift))));
    const auto fill = [&](const auto& load) HWY_ATTR {
      ptrdiff_t channel = as_offset(tap.box) * plane;
      for (size_t row = first_row; row < rows; row += taps, channel += plane)
        hn::StoreU(hn::IfThenElseZero(mask, load(channel)), d, to + row * width);
    };
    const ptrdiff_t start = static_cast<int32_t>(p.offset[first] + shift);
    const ptrdiff_t first_start = as_offset(tap.box) * plane + start;
    if (spacing == 0 || first_start < 0 || first_start > last_start) {
      fill([&](ptrdiff_t channel) HWY_ATTR { return hn::GatherIndex(d, image + channel, pixels); });
    } else if (spacing == 1) {
      fill([&](ptrdiff_t channel) HWY_ATTR { return load_strided<1>(d, image + (channel + start)); });
    } else {
      fill([&](ptrdiff_t channel) HWY_ATTR { return load_strided<2>(d, image + (channel + start)); });
    }
  }
}

void pack_patches(const PatchPanel& p, size_t width, void* panel) {
  for (size_t first = 0; first < width; first += kLanes)
    pack_lanes(p, first, width, static_cast<float*>(panel) + first);
}

/// Calls `body(tag, index)` for vectors that cover [0, count) and may overlap. They are the widest that fit,
/// which spares the masked stores that are slow on many CPUs.
template <class Body>
HWY_INLINE void cover(size_t count, const Body& body) {
  const auto with = [&](auto d) HWY_ATTR {
    const size_t lanes = hn::Lanes(d);
    for (size_t i = 0; i < count; i += lanes) body(d, std::min(i, count - lanes));
  };
  if (count >= kLanes) return with(Floats());
  if (count >= hn::MaxLanes(hn::CappedTag<float, 4>())) return with(hn::CappedTag<float, 4>());
  with(hn::CappedTag<float, 1>());
}

/// Computes one vector's width of kRows rows, whose sums do not wait for one another.
template <size_t kStride, size_t kRows, class D>
HWY_INLINE void filter_rows(D d, const PlaneTile& t, size_t row, size_t column) {
  const ConvolutionAxis& y = t.geometry->y;
  const ConvolutionAxis& x = t.geometry->x;
  const ptrdiff_t row_step = as_offset(t.pitch) * y.stride;
  const float* corner = t.padded + as_offset(row) * row_step + column * kStride;
  const float* weight = t.weights;
  hn::Vec<D> sums[kRows];
#pragma GCC unroll 8
  for (size_t r = 0; r < kRows; ++r) sums[r] = hn::Set(d, t.bias);
  for (ptrdiff_t i = 0; i < y.kernel; ++i) {
    for (ptrdiff_t j = 0; j < x.kernel; ++j) {
      const float* in = corner + i * y.dilation * as_offset(t.pitch) + j * x.dilation;
      const auto factor = hn::Set(d, *weight++);
#pragma GCC unroll 8
      for (size_t r = 0; r < kRows; ++r)
        sums[r] = hn::MulAdd(factor, load_strided<kStride>(d, in + as_offset(r) * row_step), sums[r]);
    }
  }
  const ptrdiff_t out_step = x.output;
  float* out = t.out + as_offset(row) * out_step + column;
#pragma GCC unroll 8
  for (size_t r = 0; r < kRows; ++r) hn::StoreU(sums[r], d, out + as_offset(r) * out_step);
}

template <size_t kStride, size_t kRows>
void filter_plane(const PlaneTile& t) {
  for (size_t top = 0; top < t.rows; top += kRows) {
    const size_t row = std::min(top, t.rows - kRows);
    cover(t.columns, [&](auto d, size_t column) HWY_ATTR { filter_rows<kStride, kRows>(d, t, row, column); });
  }
}

void depthwise_plane(const PlaneTile& t) {
  const ptrdiff_t width = t.geometry->x.input;
  const size_t columns = t.input_columns;
  for (size_t row = 0; row < t.input_rows; ++row) {
    const float* from = t.input + as_offset(row) * width;
    float* to = t.inside + row * t.pitch;
    cover(columns, [from, to](auto d, size_t i) HWY_ATTR { hn::StoreU(hn::LoadU(d, from + i), d, to + i); });
  }
  // It divides the heights that halving 224 leads to.
  constexpr size_t kRows = 7;
  if (t.geometry->x.stride == 1) return (t.rows >= kRows ? filter_plane<1, kRows> : filter_plane<1, 1>)(t);
  (t.rows >= kRows ? filter_plane<2, kRows> : filter_plane<2, 1>)(t);
}

/// Computes kVectors vectors of one pixel's channels.
template <size_t kVectors, class D>
HWY_INLINE void filter_channels(D d, const PixelRun& r, size_t pixel, size_t channel) {
  const size_t lanes = hn::Lanes(d);
  hn::Vec<D> sums[kVectors];
#pragma GCC unroll 4
  for (size_t v = 0; v < kVectors; ++v)
    sums[v] = r.bias != nullptr ? hn::LoadU(d, r.bias + channel + v * lanes) : hn::Zero(d);
  for (size_t i = 0; i < r.tap_rows; ++i) {
    for (size_t j = 0; j < r.tap_columns; ++j) {
      const float* in =
          r.input + pixel * r.input_pixel_step + i * r.input_row_step + j * r.input_column_step + channel;
      const float* weights = r.weights + i * r.weight_row_step + j * r.channels + channel;
#pragma GCC unroll 4
      for (size_t v = 0; v < kVectors; ++v)
        sums[v] = hn::MulAdd(hn::LoadU(d, weights + v * lanes), hn::LoadU(d, in + v * lanes), sums[v]);
    }
  }
  float* out = r.out + pixel * r.channels + channel;
#pragma GCC unroll 4
  for (size_t v = 0; v < kVectors; ++v) hn::StoreU(sums[v], d, out + v * lanes);
}

void depthwise_pixels(const PixelRun& r) {
  constexpr size_t kVectors = 4;
  const size_t bulk = r.channels - r.channels % (kVectors * kLanes);
  for (size_t pixel = 0; pixel < r.pixels; ++pixel) {
    for (size_t c = 0; c < bulk; c += kVectors * kLanes) filter_channels<kVectors>(Floats(), r, pixel, c);
    cover(r.channels - bulk, [&](auto d, size_t c) HWY_ATTR { filter_channels<1>(d, r, pixel, bulk + c); });
  }
}

const linear::ConvolutionLoops* convolution() {
  static constexpr linear::ConvolutionLoops kLoops{pack_patches, depthwise_plane, depthwise_pixels};
  return &kLoops;
}

#endif

}  // namespace
}  // namespace wick::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::simd {

HWY_EXPORT(convolution);
const linear::ConvolutionLoops* best_convolution() { return HWY_DYNAMIC_DISPATCH(convolution)(); }

}  // namespace wick::simd
#endif
