// Each place of the transformed tiles is a matrix product of its own: tiles by input channels, times input by
// output channels. Strides between places are an odd number of cache lines, so that they share no set.
//
// The transforms spread each pixel's rounding error over its whole tile. To keep a result's error a share of
// its own terms, the direct loop takes filters that count, tiles whose windows differ much in size, and tiles
// that turn out not finite or with a result whose terms are dwarfed by its neighbours'.
#include <algorithm>

#include "kernels/core/parallel.h"
#include "kernels/layers/winograd.h"
#include "kernels/layers/winograd_tile.h"

namespace wick::layers {
namespace {

constexpr size_t kTile = WinogradLoops::kTile;
constexpr size_t kPatch = WinogradLoops::kPatch;
constexpr size_t kPlaces = WinogradLoops::kPlaces;

// More tiles make transforming the filters cheaper for each, until their patches outgrow the cache.
constexpr size_t kMostTiles = 49;
constexpr size_t kFewestTilesOfAThread = 24;

size_t tiles_of(const ImageSize& out) { return divide_up(out.height, kTile) * divide_up(out.width, kTile); }

}  // namespace

/// Some tiles, in one thread's scratch.
class WinogradConvolution::Block {
 public:
  Block(const WinogradConvolution& plan, const LayerLoops& loops, const Images& images, size_t first,
        float* scratch)
      : plan_(plan),
        conv_(plan.conv_),
        loops_(loops),
        images_(images),
        first_(first),
        filters_(scratch),
        sums_(filters_ + kPatch * plan.filter_place_stride()),
        zeros_(sums_ + kPlaces * plan.sum_place_stride()),
        copy_(zeros_ + conv_.in.channels),
        patches_(copy_ + kPlaces * conv_.in.channels) {}

  /// Makes the output channels from `first` to `end`.
  void run(size_t first, size_t end) {
    std::fill_n(zeros_, conv_.in.channels, 0.0F);
    for (size_t index = first_; index < std::min(first_ + plan_.block_tiles_, plan_.tiles_); ++index) {
      const WinogradTile::Corner corner = corner_of(index);
      if (!transform_patch(corner)) tile_at(corner).convolve(first, end - first, copy_);
    }
    for (size_t column = first; column < end && tiles_ > 0; column += plan_.strip_)
      run_strip(column, std::min(column + plan_.strip_, end));
  }

 private:
  WinogradTile tile_at(const WinogradTile::Corner& corner) const { return {conv_, images_, corner}; }

  WinogradTile::Corner corner_of(size_t index) const {
    const size_t within = index % plan_.tiles_per_image_;
    return {index / plan_.tiles_per_image_, within / plan_.tiles_across_ * kTile,
            within % plan_.tiles_across_ * kTile};
  }

  // Adds the tile to those that are transformed, unless its windows are too unlike.
  bool transform_patch(const WinogradTile::Corner& corner) {
    const WinogradTile tile = tile_at(corner);
    const float* pixels[kPlaces];
    for (size_t y = 0; y < kPatch; ++y) {
      for (size_t x = 0; x < kPatch; ++x) {
        const float* pixel = tile.pixel(y, x);
        pixels[y * kPatch + x] = pixel != nullptr ? pixel : zeros_;
      }
    }
    if (!tile.each_window_holds(loops_.winograd->find_large_pixels(pixels, conv_.in.channels))) return false;
    float* places = patches_ + tiles_ * plan_.chunk_;
    for (size_t first = 0; first < conv_.in.channels; first += plan_.chunk_) {
      loops_.winograd->transform_patch(pixels, first, std::min(plan_.chunk_, conv_.in.channels - first),
                                       places, plan_.patch_place_stride());
      places += plan_.patch_chunk_stride();
    }
    corners_[tiles_++] = corner;
    return true;
  }

  bool has_exact_filter(size_t first, size_t end) const {
    for (size_t column = first; column < end; column += kPanel) {
      if (loops_.winograd->has_exact_filter(filters_of(conv_, column), 9 * conv_.in.channels)) return true;
    }
    return false;
  }

  void run_strip(size_t first, size_t end) const {
    if (has_exact_filter(first, end)) {
      for (size_t i = 0; i < tiles_; ++i) tile_at(corners_[i]).convolve(first, end - first, copy_);
      return;
    }
    multiply_places(first, round_up(end - first, kPanel),
                    filters_of(conv_, end < conv_.out.channels ? end : 0));
    for (size_t column = first; column < end; column += kPanel)
      finish_panel(column, sums_ + (column - first));
  }

  void finish_panel(size_t column, const float* sums) const {
    const dot::Epilogue epilogue = conv_.epilogue.from(0, column, 0);
    const size_t columns = std::min(kPanel, conv_.out.channels - column);
    WinogradLoops::Doubts doubts;
    for (size_t i = 0; i < tiles_; ++i) {
      const WinogradTile tile = tile_at(corners_[i]);
      const bool has_doubts =
          loops_.winograd->finish_tile({tile.height(), tile.width(), columns, sums + i * plan_.strip_,
                                        plan_.sum_place_stride(), tile.residual(column), tile.out(column)},
                                       epilogue, doubts);
      if (has_doubts && !tile.dispels(doubts, column, columns)) tile.convolve(column, columns, copy_);
    }
  }

  // A row of places at a time, so that its transformed filters are still in the first-level cache.
  void multiply_places(size_t column, size_t columns, const float* next_strip) const {
    const size_t channels = conv_.in.channels;
    // The last strip may be narrower than this one.
    const auto floats_left =
        static_cast<size_t>(filters_of(conv_, round_up(conv_.out.channels, kPanel)) - next_strip);
    const size_t panel_floats = plan_.chunk_ * kPanel;
    size_t fetched = 0;
    dot::Product row;
    row.lines = kPatch;
    row.rows = tiles_;
    row.columns = columns;
    row.panel_stride = panel_floats * sizeof(float);
    row.weights = reinterpret_cast<const uint8_t*>(filters_);
    row.weights_line_stride = plan_.filter_place_stride() * sizeof(float);
    for (size_t first = 0; first < channels; first += plan_.chunk_) {
      row.depth = std::min(plan_.chunk_, channels - first);
      const float* patches = patches_ + first / plan_.chunk_ * plan_.patch_chunk_stride();
      const size_t share = 9 * row.depth * columns / kPatch;
      for (size_t i = 0; i < kPatch; ++i, fetched += share) {
        for (size_t panel = 0; panel < columns / kPanel; ++panel) {
          loops_.winograd->transform_filters(i, filters_of(conv_, column + panel * kPanel) + first * kPanel,
                                             channels * kPanel, row.depth, filters_ + panel * panel_floats,
                                             plan_.filter_place_stride());
        }
        const Rows<const float> a{patches + i * kPatch * plan_.patch_place_stride(), plan_.chunk_,
                                  plan_.patch_place_stride()};
        const Rows<float> c{sums_ + i * kPatch * plan_.sum_place_stride(), plan_.strip_,
                            plan_.sum_place_stride()};
        row.a = a.as<const uint8_t>();
        row.c = c.as<uint8_t>();
        row.epilogue.addend = first > 0 ? row.c.data : nullptr;
        row.needed_next = {
            reinterpret_cast<const uint8_t*>(next_strip + std::min(fetched, floats_left - share)),
            share * sizeof(float)};
        conv_.kernel.run(conv_.kernel, row);
      }
    }
  }

  const WinogradConvolution& plan_;
  const dot::Layer& conv_;
  const LayerLoops& loops_;
  const Images& images_;
  size_t first_;
  float *filters_, *sums_, *zeros_, *copy_, *patches_;
  // Those that have been transformed.
  size_t tiles_ = 0;
  WinogradTile::Corner corners_[kMostTiles];
};

bool WinogradConvolution::pays(const Context& ctx, const dot::Layer& conv) {
  const auto& [y, x] = conv.window;
  if (loops_of(ctx).winograd == nullptr || y.taps != 3 || x.taps != 3 ||
      y.stride * x.stride * y.dilation * x.dilation != 1 || conv.groups != 1 || conv.is_transposed ||
      conv.kernel.weights != dot::Element::Float32 || conv.in.channels % kPanel != 0) {
    return false;
  }
  // In multiply-adds of a panel's row. The transforms are of 16 channels, and the sum is for one input and
  // panel.
  constexpr uint64_t kFilterTransform = 110;
  constexpr uint64_t kPatchTransform = 400;
  constexpr uint64_t kTileTransform = 280;
  const uint64_t per_tile =
      kPlaces + kPatchTransform / round_up(conv.out.channels, kPanel) + kTileTransform / conv.in.channels;
  return kFilterTransform + per_tile * conv.out.count * tiles_of(conv.out) <
         uint64_t{9} * conv.out.count * conv.out.pixels();
}

WinogradConvolution::WinogradConvolution(const Context& ctx, const dot::Layer& conv)
    : conv_(conv),
      strip_(loops_of(ctx).strip),
      tiles_across_(divide_up(conv.out.width, kTile)),
      tiles_per_image_(tiles_of(conv.out)),
      tiles_(conv.out.count * tiles_per_image_) {
  // Threads that divide the tiles each transform all filters, and those that divide the panels all patches.
  const size_t threads = ctx.thread_count();
  const size_t sharing_tiles = std::clamp<size_t>(tiles_ / kFewestTilesOfAThread, 1, threads);
  block_tiles_ = divide_up(tiles_, round_up(divide_up(tiles_, kMostTiles), sharing_tiles));
  columns_ = round_up(divide_up(conv.out.channels, divide_up(threads, sharing_tiles)), strip_);
  chunk_ = std::min<size_t>(block_tiles_ <= 8 ? 32 : 64, conv.in.channels);
}

uint64_t WinogradConvolution::scratch_bytes() const {
  return sizeof(float) * (kPatch * filter_place_stride() + kPlaces * sum_place_stride() +
                          uint64_t{1 + kPlaces} * conv_.in.channels +
                          uint64_t{divide_up(conv_.in.channels, chunk_)} * patch_chunk_stride());
}

void WinogradConvolution::run(const Context& ctx, const Images& images,
                              const dot::ThreadScratch& scratch) const {
  const size_t column_parts = divide_up(conv_.out.channels, columns_);
  const size_t count = divide_up(tiles_, block_tiles_) * column_parts;
  parallel_for(ctx, count, dot::cost_of(block_tiles_ * kPlaces, uint64_t{columns_} * conv_.in.channels),
               [&](size_t begin, size_t end, size_t thread) {
                 for (size_t i = begin; i < end; ++i) {
                   Block block(*this, loops_of(ctx), images, i / column_parts * block_tiles_,
                               reinterpret_cast<float*>(scratch.of(ctx, thread, scratch_bytes())));
                   const size_t first = i % column_parts * columns_;
                   block.run(first, std::min(first + columns_, conv_.out.channels));
                 }
               });
}

}  // namespace wick::layers
