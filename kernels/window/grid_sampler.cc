// Samples the input at the places that a grid names, from -1 to 1 along each axis.
#include <algorithm>
#include <cmath>

#include "kernels/core/compute.h"
#include "kernels/core/parallel.h"
#include "kernels/window/filters.h"
#include "kernels/window/volume.h"

namespace wick::ops {
namespace {

// Numbered as in PyTorch.
enum class Interpolation : uint8_t { Linear, Nearest, Cubic };
enum class Padding : uint8_t { Zeros, Border, Reflection };

// The input elements along one axis that go into a sample. Those in the zero padding are left out.
template <class T>
struct AxisTaps {
  ptrdiff_t offsets[4] = {0};
  T weights[4] = {1};
  int count = 1;
};

struct Sampler {
  Interpolation interpolation;
  Padding padding;
  bool align_corners;
  uint8_t dims;

  template <class T>
  T padded(T position, T size) const {
    if (padding == Padding::Zeros) return position;
    if (padding == Padding::Reflection) {
      const T edge = align_corners ? 0 : T(-0.5);
      const T span = align_corners ? size - 1 : size;
      const T phase = std::fmod(std::abs(position - edge), 2 * span);
      position = edge + std::min(phase, 2 * span - phase);
    }
    return position > 0 ? std::min(position, size - 1) : 0;
  }

  template <class T>
  AxisTaps<T> taps_at(T coordinate, ptrdiff_t length, ptrdiff_t step) const {
    const auto size = static_cast<T>(length);
    AxisTaps<T> taps;
    taps.count = 0;
    const auto add = [&](T place, T weight) {
      // A NaN weight has to reach the result, even from the padding.
      const bool is_inside = place >= 0 && place < size && static_cast<int64_t>(place) < length;
      if (!is_inside && !std::isnan(weight)) return;
      taps.offsets[taps.count] = is_inside ? static_cast<ptrdiff_t>(place) * step : 0;
      taps.weights[taps.count++] = weight;
    };
    T position = align_corners ? (coordinate + 1) / 2 * (size - 1) : ((coordinate + 1) * size - 1) / 2;
    if (interpolation != Interpolation::Cubic) position = padded(position, size);
    const T before = std::floor(position);
    const T fraction = position - before;
    if (interpolation == Interpolation::Nearest) {
      add(std::nearbyint(position), 1);
    } else if (interpolation == Interpolation::Linear) {
      add(before, 1 - fraction);
      add(before + 1, fraction);
    } else {
      for (const T k : {T(-1), T(0), T(1), T(2)})
        add(padded(before + k, size), cubic_weight(std::abs(fraction - k), T(-0.75)));
    }
    return taps;
  }
};

template <class T>
T weighted_sum(const T* plane, const AxisTaps<T> (&taps)[kAxes]) {
  T sum = 0;
  for (int d = 0; d < taps[0].count; ++d) {
    for (int h = 0; h < taps[1].count; ++h) {
      const T* row = plane + taps[0].offsets[d] + taps[1].offsets[h];
      T across = 0;
      for (int w = 0; w < taps[2].count; ++w) across += row[taps[2].offsets[w]] * taps[2].weights[w];
      sum += across * taps[0].weights[d] * taps[1].weights[h];
    }
  }
  return sum;
}

template <class T>
Status sample_as(Context& ctx, const Sampler& sampler, const Tensor& self, const Tensor& grid, Tensor& out) {
  return ctx.then([sampler, input = InputAs<T>(ctx, self), places = InputAs<T>(ctx, grid),
                   output = OutputAs<T>(ctx, out)](Context& run) {
    const Volume in(input.tensor(), sampler.dims);
    const Around around(output.tensor(), 1);
    const T* from = input.read(run);
    const T* coordinates = places.read(run);
    T* to = output.data(run);
    parallel_for(
        run, around.outer * around.inner, 8 * (4 + around.size),
        [&](size_t begin, size_t end, size_t /*thread*/) {
          for (size_t point = begin; point < end; ++point) {
            AxisTaps<T> taps[kAxes];
            for (size_t i = 0; i < sampler.dims; ++i) {
              const size_t axis = kWidth - i;
              taps[axis] =
                  sampler.taps_at(coordinates[point * sampler.dims + i], in.sizes[axis], in.steps[axis]);
            }
            const size_t n = point / around.inner;
            for (size_t c = 0; c < around.size; ++c) {
              const T* plane = from + in.offset(static_cast<ptrdiff_t>(n), static_cast<ptrdiff_t>(c), 0, 0);
              to[(n * around.size + c) * around.inner + point % around.inner] = weighted_sum(plane, taps);
            }
          }
        });
    output.commit(run);
  });
}

template <int kDims>
Status grid_sampler(Context& ctx, const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                    int64_t padding_mode, bool align_corners, Tensor& out) {
  WICK_CHECK(ctx, interpolation_mode >= 0 && interpolation_mode <= 2, Unsupported,
             "interpolation_mode is {}, expected 0 to 2", interpolation_mode);
  WICK_CHECK(ctx, padding_mode >= 0 && padding_mode <= 2, Unsupported, "padding_mode is {}, expected 0 to 2",
             padding_mode);
  WICK_TRY(check_spatial(ctx, input, kDims, true));
  WICK_TRY(check_dtype(ctx, "the grid", grid, input.dtype()));
  WICK_TRY(check_rank(ctx, "the grid", grid, kDims + 2, kDims + 2));
  Shape grid_shape{input.size(0)};
  Shape shape{input.size(0), input.size(1)};
  for (int dim = 1; dim <= kDims; ++dim) {
    grid_shape.push_back(grid.size(dim));
    shape.push_back(grid.size(dim));
  }
  grid_shape.push_back(kDims);
  WICK_TRY(check_shape(ctx, "the grid", grid, grid_shape));
  WICK_TRY(set_output(ctx, out, input.dtype(), shape));
  const Sampler sampler{static_cast<Interpolation>(interpolation_mode), static_cast<Padding>(padding_mode),
                        align_corners, kDims};
  return dispatch<float, double>(ctx, input.dtype(), [&](auto zero) {
    return sample_as<decltype(zero)>(ctx, sampler, input, grid, out);
  });
}

}  // namespace

extern constexpr Op kGridSampler2dOut = op<grid_sampler<2>>("aten::grid_sampler_2d.out");
extern constexpr Op kGridSampler3dOut = op<grid_sampler<3>>("aten::grid_sampler_3d.out");

}  // namespace wick::ops
