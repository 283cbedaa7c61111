// Interpolation. An output row is a weighted sum of input rows that have been resized to the output's width.
// Each thread keeps the last few of those, as the next output row needs most of them again.
#include <algorithm>
#include <cmath>

#include "kernels/core/checks.h"
#include "kernels/core/compute.h"
#include "kernels/core/parallel.h"
#include "kernels/window/filters.h"
#include "kernels/window/volume.h"

namespace wick::ops {
namespace {

// Where an input and a result that have only some lines lie in the whole images.
struct Band {
  int32_t height = 0;  // Of the whole input, or 0 if there is no band.
  int32_t first = 0;
  int32_t new_height = 0, new_first = 0;
};

struct Resize {
  const Tensor* self;
  Tensor* out;
  Filter filter;
  bool align_corners;
  uint8_t dims;
  double factors[kAxes] = {};  // 0 where the model names none.
  Band band = {};

  bool is_banded(int axis) const { return axis == 1 && band.height > 0; }

  // PyTorch filters uint8 images in fixed point, which doubles can follow exactly.
  bool is_fixed_point() const { return self->dtype() == DType::UInt8 && filter != Filter::Nearest; }

  // PyTorch has other loops for small images, with rules of their own.
  bool is_small(const Volume& to) const {
    return dims == 2 && (is_banded(1) ? band.new_height : to.sizes[1]) + to.sizes[2] <= 128;
  }

  // Whether an axis that keeps its size is copied, whatever its factor.
  bool skips_same_size(const Volume& to) const {
    if (filter == Filter::Nearest) return is_small(to);
    if (filter == Filter::Cubic) return is_fixed_point();
    return (filter != Filter::Area && filter != Filter::AreaEdges) || self->shape() == out->shape();
  }

  template <class T>
  AxisFilter<T> along(int axis, const Volume& from, const Volume& to) const {
    const ptrdiff_t size = is_banded(axis) ? band.height : from.sizes[axis];
    const ptrdiff_t new_size = is_banded(axis) ? band.new_height : to.sizes[axis];
    if (axis < kAxes - dims || (new_size == size && skips_same_size(to)))
      return {Filter::Nearest, false, size, size, 0};
    const bool ignores_factor = filter == Filter::Nearest && is_small(to) && new_size == 2 * size;
    const bool has_narrow_weights = is_half(self->dtype()) && !(filter == Filter::Linear && is_small(to));
    return {filter,
            align_corners,
            size,
            new_size,
            ignores_factor ? 0 : factors[axis],
            has_narrow_weights ? self->dtype() : kDType<T>};
  }
};

// The taps and weights for each output place along one axis.
template <class T>
struct Table {
  Taps* taps;
  T* weights;
  size_t max_taps;

  const T* weights_at(ptrdiff_t place) const { return weights + static_cast<size_t>(place) * max_taps; }
};

// To as many binary places as let the largest fit an int16.
template <class T>
void round_to_fixed_point(T* weights, size_t count) {
  const T largest = *std::max_element(weights, weights + count);
  T unit = 1;
  while (unit < T(0x1p22) && T(0.5) + largest * unit * 2 < T(0x1p15)) unit *= 2;
  for (size_t i = 0; i < count; ++i) weights[i] = std::round(weights[i] * unit) / unit;
}

template <class T>
void round_to_bytes(T* row, size_t count) {
  for (size_t i = 0; i < count; ++i) row[i] = std::clamp<T>(std::floor(row[i] + T(0.5)), 0, 255);
}

// Starting with a product, not with 0, lets a weight of 1 copy even -0.
template <class T>
void add_scaled(const T* from, T weight, bool is_first, T* to, size_t count) {
  if (is_first) {
    for (size_t i = 0; i < count; ++i) to[i] = from[i] * weight;
  } else {
    for (size_t i = 0; i < count; ++i) to[i] += from[i] * weight;
  }
}

// Whether the tap needs a further term with the weight 0.
bool cancels(const Taps& taps, ptrdiff_t k) { return k < 4 && (taps.cancelling >> k & 1) != 0; }

template <class T>
void resize_row(const T* from, const Table<T>& table, ptrdiff_t width, size_t channels, T* to) {
  for (ptrdiff_t w = 0; w < width; ++w, to += channels) {
    const T* source = from + static_cast<size_t>(table.taps[w].first) * channels;
    const auto count = static_cast<size_t>(table.taps[w].count);
    const T* weights = table.weights_at(w);
    if (channels == 1) {
      T sum = source[0] * weights[0];
      for (size_t k = 1; k < count; ++k) sum += source[k] * weights[k];
      *to = sum;
    } else {
      for (size_t k = 0; k < count; ++k) add_scaled(source + k * channels, weights[k], k == 0, to, channels);
    }
    for (ptrdiff_t k = 0; table.taps[w].cancelling != 0 && k < table.taps[w].count; ++k) {
      if (cancels(table.taps[w], k))
        add_scaled(source + static_cast<size_t>(k) * channels, T(0), false, to, channels);
    }
  }
}

// The geometry of a Resize, and the sizes of its scratch.
template <class T>
class Resizer {
 public:
  explicit Resizer(const Resize& resize)
      : resize_(resize), in_(*resize.self, resize.dims), out_(*resize.out, resize.dims) {
    const auto interleaves = [](const Volume& v) {
      return v.has_dense_channels() && v.steps[kWidth] == v.channels;
    };
    channels_ = interleaves(in_) && interleaves(out_) ? in_.channels : 1;
    for (int axis = 0; axis < kAxes; ++axis)
      tables_[axis].max_taps = resize.along<T>(axis, in_, out_).max_taps();
  }

  size_t place_count() const { return static_cast<size_t>(out_.sizes[0] + out_.sizes[1] + out_.sizes[2]); }
  size_t max_taps() const {
    return std::max({tables_[0].max_taps, tables_[1].max_taps, tables_[2].max_taps});
  }
  size_t kept_rows() const { return tables_[0].max_taps * tables_[1].max_taps; }
  size_t in_length() const { return static_cast<size_t>(in_.sizes[kWidth] * channels_); }
  size_t out_length() const { return static_cast<size_t>(out_.sizes[kWidth] * channels_); }
  size_t row_count() const { return RowIndex::count(out_, channels_); }

  // Returns false if a band of the input lacks a line.
  bool fill_tables(Taps* taps, T* weights) {
    bool is_complete = true;
    for (int axis = 0; axis < kAxes; ++axis) {
      const AxisFilter<T> filter = resize_.along<T>(axis, in_, out_);
      Table<T>& table = tables_[axis];
      table = {taps, weights, table.max_taps};
      const size_t count = static_cast<size_t>(out_.sizes[axis]) * table.max_taps;
      std::fill_n(weights, count, T(0));
      // PyTorch copies a linear axis by taking each element twice, with the weights 1 and 0.
      const bool is_banded = resize_.is_banded(axis);
      const Band band = is_banded ? resize_.band : Band();
      const bool repeats = resize_.filter == Filter::Linear && axis >= kAxes - resize_.dims &&
                           (is_banded ? band.height == band.new_height : in_.sizes[axis] == out_.sizes[axis]);
      for (ptrdiff_t place = 0; place < out_.sizes[axis]; ++place, ++taps, weights += table.max_taps) {
        *taps = filter.taps_for(place + band.new_first, weights);
        taps->first -= band.first;
        is_complete &= !is_banded || (taps->first >= 0 && taps->count <= in_.sizes[axis] - taps->first);
        if (repeats) taps->cancelling = 1;
      }
      if (resize_.is_fixed_point()) round_to_fixed_point(table.weights, count);
    }
    return is_complete;
  }

  // One thread's scratch.
  struct Rows {
    T* source;
    T* sum;              // Followed by the kept rows.
    ptrdiff_t* origins;  // The input offset of each kept row.
  };

  void run(size_t begin, size_t end, const Rows& rows, const FastLoops* fast) const {
    std::fill_n(rows.origins, kept_rows(), -1);
    const ptrdiff_t step = channels_ > 1 ? 1 : out_.steps[kWidth];
    const bool is_direct = resize_.out->dtype() == kDType<T> && step == 1;
    for (size_t index = begin; index < end; ++index) {
      const RowIndex row(out_, channels_, index);
      const Row target = mutable_row_of(*resize_.out, out_.offset(row.n, row.c, row.d, row.h), step);
      T* sum = is_direct ? static_cast<T*>(target.data) : rows.sum;
      const Taps deep = tables_[0].taps[row.d];
      const Taps high = tables_[1].taps[row.h];
      for (ptrdiff_t d = 0; d < deep.count; ++d) {
        for (ptrdiff_t h = 0; h < high.count; ++h) {
          const T* resized = resized_row(row, deep.first + d, high.first + h, rows, fast);
          add_scaled(resized, tables_[0].weights_at(row.d)[d] * tables_[1].weights_at(row.h)[h], d + h == 0,
                     sum, out_length());
          if (cancels(deep, d) || cancels(high, h)) add_scaled(resized, T(0), false, sum, out_length());
        }
      }
      if (resize_.is_fixed_point()) round_to_bytes(sum, out_length());
      if (!is_direct) store(sum, target, out_length(), fast);
    }
  }

 private:
  const T* resized_row(const RowIndex& row, ptrdiff_t d, ptrdiff_t h, const Rows& rows,
                       const FastLoops* fast) const {
    const size_t slot = static_cast<size_t>(d) % tables_[0].max_taps * tables_[1].max_taps +
                        static_cast<size_t>(h) % tables_[1].max_taps;
    T* kept = rows.sum + (1 + slot) * out_length();
    const ptrdiff_t origin = in_.offset(row.n, row.c, d, h);
    if (rows.origins[slot] == origin) return kept;
    rows.origins[slot] = origin;
    load(row_of(*resize_.self, origin, channels_ > 1 ? 1 : in_.steps[kWidth]), rows.source, in_length(),
         fast);
    resize_row(rows.source, tables_[kWidth], out_.sizes[kWidth], static_cast<size_t>(channels_), kept);
    if (resize_.is_fixed_point()) round_to_bytes(kept, out_length());
    return kept;
  }

  const Resize& resize_;
  Volume in_, out_;
  ptrdiff_t channels_;  // In a row.
  Table<T> tables_[kAxes] = {};
};

template <class T>
Status resize_as(Context& ctx, const Resize& resize) {
  const Resizer<T> sizes(resize);
  const size_t threads = ctx.thread_count();
  const auto taps = ctx.reserve<Taps>(sizes.place_count());
  const auto weights = ctx.reserve<T>(sizes.place_count(), sizes.max_taps());
  const auto sources = ctx.reserve<T>(sizes.in_length(), threads);
  const auto sums = ctx.reserve<T>(sizes.out_length(), (1 + sizes.kept_rows()) * threads);
  // The same bytes on every target.
  const auto origins = ctx.reserve<ptrdiff_t>(sizes.kept_rows(), threads * (8 / sizeof(ptrdiff_t)));
  return ctx.then([resize, taps, weights, sources, sums, origins](Context& run) {
    Resizer<T> resizer(resize);
    WICK_CHECK(run, resizer.fill_tables(run[taps], run[weights]), InvalidProgram,
               "the band from line {} on lacks a line that its result needs", resize.band.first);
    const size_t kept = resizer.kept_rows();
    const size_t length = resizer.out_length();
    parallel_for(run, resizer.row_count(), (1 + kept) * length, [&](size_t begin, size_t end, size_t thread) {
      resizer.run(begin, end,
                  {run[sources] + thread * resizer.in_length(), run[sums] + thread * (1 + kept) * length,
                   run[origins] + thread * kept},
                  run.fast_loops());
    });
    return Status::Ok;
  });
}

Status resize_to(Context& ctx, const Resize& resize, const int32_t (&sizes)[kAxes]) {
  const DType dtype = resize.self->dtype();
  if (!is_floating(dtype) && (dtype != DType::UInt8 || resize.dims != 2))
    return unsupported_dtype(ctx, dtype);
  WICK_TRY(check_spatial(ctx, *resize.self, resize.dims, true));
  WICK_TRY(set_output(ctx, *resize.out, dtype, with_sizes(*resize.self, resize.dims, sizes)));
  if (resize.out->numel() == 0) return Status::Ok;
  return dtype == DType::Float64 || resize.is_fixed_point() ? resize_as<double>(ctx, resize)
                                                            : resize_as<float>(ctx, resize);
}

Status resize_to(Context& ctx, const Resize& resize, IntList output_size) {
  int32_t sizes[kAxes] = {1, 1, 1};
  WICK_TRY(read_per_axis(ctx, "output_size", output_size, resize.dims, 1, false, sizes));
  return resize_to(ctx, resize, sizes);
}

using Factor = std::optional<double>;
using Factors = std::optional<Span<const double>>;

template <Filter kFilter>
Status upsample2d(Context& ctx, const Tensor& self, IntList output_size, bool align_corners, Factor height,
                  Factor width, Tensor& out) {
  return resize_to(ctx, {&self, &out, kFilter, align_corners, 2, {0, height.value_or(0), width.value_or(0)}},
                   output_size);
}

Status nearest2d(Context& ctx, const Tensor& self, IntList output_size, Factor height, Factor width,
                 Tensor& out) {
  return upsample2d<Filter::Nearest>(ctx, self, output_size, false, height, width, out);
}

Status inter_area2d(Context& ctx, const Tensor& self, IntList output_size, Factor height, Factor width,
                    Tensor& out) {
  Resize resize{&self, &out, Filter::Area, false, 2, {0, height.value_or(0), width.value_or(0)}};
  int32_t sizes[kAxes] = {1, 1, 1};
  WICK_TRY(check_spatial(ctx, self, 2, true));
  WICK_TRY(read_per_axis(ctx, "output_size", output_size, 2, 1, false, sizes));
  for (int axis = 1; axis < kAxes; ++axis) {
    const double factor = resize.factors[axis];
    const auto size = static_cast<double>(self.size(axis + 1));
    WICK_CHECK(ctx, factor == 0 || std::floor(size * factor) == sizes[axis], InvalidArgument,
               "a scale factor of {} does not turn a size of {} into {}", factor, size, sizes[axis]);
    if (factor > 1 || sizes[axis] > size) resize.filter = Filter::AreaEdges;
  }
  return resize_to(ctx, resize, sizes);
}

Status trilinear3d(Context& ctx, const Tensor& self, IntList output_size, bool align_corners, Factor depth,
                   Factor height, Factor width, Tensor& out) {
  return resize_to(ctx,
                   {&self,
                    &out,
                    Filter::Linear,
                    align_corners,
                    3,
                    {depth.value_or(0), height.value_or(0), width.value_or(0)}},
                   output_size);
}

template <Filter kFilter>
Status upsample2d_vec(Context& ctx, const Tensor& self, std::optional<IntList> output_size,
                      bool align_corners, Factors scale_factors, Tensor& out) {
  Resize resize{&self, &out, kFilter, align_corners, 2};
  WICK_CHECK(ctx, output_size.has_value() != scale_factors.has_value(), InvalidArgument,
             "it needs exactly one of output_size and scale_factors");
  if (output_size) return resize_to(ctx, resize, *output_size);
  WICK_CHECK(ctx, scale_factors->size() == 2, InvalidArgument, "scale_factors has length {}, expected 2",
             scale_factors->size());
  WICK_TRY(check_spatial(ctx, self, 2, true));
  int32_t sizes[kAxes] = {1, 1, 1};
  for (int axis = 1; axis < kAxes; ++axis) {
    const double factor = resize.factors[axis] = (*scale_factors)[static_cast<size_t>(axis - 1)];
    const double size = static_cast<double>(self.size(axis + 1)) * factor;
    WICK_CHECK(ctx, size >= 1 && size <= INT32_MAX, InvalidArgument,
               "a scale factor of {} gives a size of {}, expected 1 to {}", factor, size, INT32_MAX);
    sizes[axis] = static_cast<int32_t>(size);
  }
  return resize_to(ctx, resize, sizes);
}

Status nearest2d_vec(Context& ctx, const Tensor& self, std::optional<IntList> output_size,
                     Factors scale_factors, Tensor& out) {
  return upsample2d_vec<Filter::Nearest>(ctx, self, output_size, false, scale_factors, out);
}

// `geometry` has the input's whole height and first line, the same of the result, and the size of `out`.
Status resize_band(Context& ctx, const Tensor& self, int64_t filter, bool align_corners, double height_factor,
                   double width_factor, IntList geometry, Tensor& out) {
  WICK_TRY(check_dtype(ctx, "self", self, DType::Float32));
  WICK_CHECK(ctx, filter >= 0 && filter <= static_cast<int>(Filter::Cubic), InvalidArgument,
             "the filter {} is unknown", filter);
  bool fits = geometry.size() == 6;
  for (const int64_t number : geometry) fits &= number >= 0 && number <= INT32_MAX;
  fits = fits && geometry[0] > 0 && geometry[4] > 0 && geometry[5] > 0 &&
         geometry[3] + geometry[4] <= geometry[2];
  WICK_CHECK(ctx, fits, InvalidArgument, "the geometry {} is not that of a band", shape_from(geometry));
  const auto number = [&](size_t i) { return static_cast<int32_t>(geometry[i]); };
  const Band band{number(0), number(1), number(2), number(3)};
  const int32_t sizes[kAxes] = {1, number(4), number(5)};
  return resize_to(
      ctx,
      {&self, &out, static_cast<Filter>(filter), align_corners, 2, {0, height_factor, width_factor}, band},
      sizes);
}

}  // namespace

extern constexpr Op kResizeBandOut = op<resize_band>("wick::resize_band.out", kAnyDimOrder);
extern constexpr Op kUpsampleNearest2dOut = op<nearest2d>("aten::upsample_nearest2d.out", kAnyDimOrder);
extern constexpr Op kUpsampleNearest2dVecOut =
    op<nearest2d_vec>("aten::upsample_nearest2d.vec_out", kAnyDimOrder);
extern constexpr Op kUpsampleBilinear2dOut =
    op<upsample2d<Filter::Linear>>("aten::upsample_bilinear2d.out", kAnyDimOrder);
extern constexpr Op kUpsampleBilinear2dVecOut =
    op<upsample2d_vec<Filter::Linear>>("aten::upsample_bilinear2d.vec_out", kAnyDimOrder);
extern constexpr Op kUpsampleBicubic2dOut =
    op<upsample2d<Filter::Cubic>>("aten::upsample_bicubic2d.out", kAnyDimOrder);
extern constexpr Op kUpsampleTrilinear3dOut = op<trilinear3d>("aten::upsample_trilinear3d.out", kAnyDimOrder);
extern constexpr Op kUpsampleBilinear2dAaOut =
    op<upsample2d<Filter::AntialiasedLinear>>("aten::_upsample_bilinear2d_aa.out", kAnyDimOrder);
extern constexpr Op kUpsampleBicubic2dAaOut =
    op<upsample2d<Filter::AntialiasedCubic>>("aten::_upsample_bicubic2d_aa.out", kAnyDimOrder);
extern constexpr Op kUpsampleInterArea2dOut =
    op<inter_area2d>("aten::_upsample_inter_area2d.out", kAnyDimOrder);
extern constexpr Op kUpsampleLanczos2dAaOut =
    op<upsample2d<Filter::AntialiasedLanczos>>("aten::_upsample_lanczos2d_aa.out", kAnyDimOrder);

}  // namespace wick::ops
