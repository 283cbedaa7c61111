// Each place of the transformed tiles is a matrix product of its own: tiles by input channels, times input by
// output channels. Strides between places are an odd number of cache lines, so that they share no set.
#include <algorithm>

#include "kernels/core/parallel.h"
#include "kernels/fused/convolution.h"

namespace wick::fused {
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
  Block(const WinogradConvolution& plan, const FusedLoops& loops, const Images& images, size_t first,
        float* scratch)
      : plan_(plan),
        conv_(plan.conv_),
        loops_(loops),
        images_(images),
        first_(first),
        tiles_(std::min(plan.block_tiles_, plan.tiles_ - first)),
        filters_(scratch),
        sums_(filters_ + kPatch * plan.filter_place_stride()),
        zeros_(sums_ + kPlaces * plan.sum_place_stride()),
        patches_(zeros_ + conv_.in.channels) {}

  void transform_patches() const {
    std::fill_n(zeros_, conv_.in.channels, 0.0F);
    for (size_t tile = 0; tile < tiles_; ++tile) {
      const Corner corner = corner_of(tile);
      const float* image = images_.input + corner.image * conv_.in.floats();
      const float* pixels[kPlaces];
      for (size_t i = 0; i < kPatch; ++i) {
        // These wrap around in the padding before the image.
        const size_t y = corner.y + i - conv_.window.y.pad_before;
        for (size_t j = 0, x = corner.x - conv_.window.x.pad_before; j < kPatch; ++j, ++x) {
          const bool is_inside = y < conv_.in.height && x < conv_.in.width;
          pixels[i * kPatch + j] = is_inside ? image + y * conv_.in.line() + x * conv_.in.channels : zeros_;
        }
      }
      float* places = patches_ + tile * plan_.chunk_;
      for (size_t first = 0; first < conv_.in.channels; first += plan_.chunk_) {
        loops_.winograd->transform_patch(pixels, first, std::min(plan_.chunk_, conv_.in.channels - first),
                                         places, plan_.patch_place_stride());
        places += plan_.patch_chunk_stride();
      }
    }
  }

  void run_strip(size_t first) const {
    const size_t end = std::min(first + plan_.strip_, round_up(conv_.out.channels, kPanel));
    multiply_places(product_with(conv_.weights, first, end - first),
                    product_with(conv_.weights, end < conv_.out.channels ? end : 0, kPanel).bias);
    for (size_t column = first; column < end; column += kPanel)
      finish_panel(column, sums_ + (column - first));
  }

 private:
  struct Corner {
    size_t image, y, x;
  };

  void finish_panel(size_t column, const float* sums) const {
    const float* bias = product_with(conv_.weights, column, kPanel).bias;
    for (size_t tile = 0; tile < tiles_; ++tile) {
      const auto [image, y, x] = corner_of(tile);
      const ImageSize& out = conv_.out;
      const size_t offset = image * out.floats() + y * out.line() + x * out.channels + column;
      loops_.winograd->finish_tile({std::min(kTile, out.height - y),
                                    std::min(kTile, out.width - x),
                                    std::min(kPanel, out.channels - column),
                                    sums + tile * plan_.strip_,
                                    plan_.sum_place_stride(),
                                    bias,
                                    images_.residual != nullptr ? images_.residual + offset : nullptr,
                                    {images_.out + offset, out.channels, out.line()},
                                    conv_.activation});
    }
  }

  Corner corner_of(size_t tile) const {
    const size_t within = (first_ + tile) % plan_.tiles_per_image_;
    return {(first_ + tile) / plan_.tiles_per_image_, within / plan_.tiles_across_ * kTile,
            within % plan_.tiles_across_ * kTile};
  }

  // A row of places at a time, so that its transformed filters are still in the first-level cache.
  void multiply_places(const PanelProduct& strip, const float* next_strip) const {
    const size_t channels = conv_.in.channels;
    // The last strip may be narrower than this one.
    const auto floats_left =
        static_cast<size_t>(conv_.weights.data<float>() + conv_.weights.numel() - next_strip);
    size_t fetched = 0;
    PanelProduct row;
    row.lines = kPatch;
    row.rows = tiles_;
    row.columns = strip.columns;
    row.panel_stride = plan_.chunk_ * kPanel;
    row.weights = filters_;
    row.weights_line_stride = plan_.filter_place_stride();
    for (size_t first = 0; first < channels; first += plan_.chunk_) {
      row.depth = std::min(plan_.chunk_, channels - first);
      const float* patches = patches_ + first / plan_.chunk_ * plan_.patch_chunk_stride();
      const size_t share = 9 * row.depth * strip.columns / kPatch;
      for (size_t i = 0; i < kPatch; ++i, fetched += share) {
        for (size_t panel = 0; panel < strip.columns / kPanel; ++panel) {
          loops_.winograd->transform_filters(
              i, strip.weights + panel * strip.panel_stride + first * kPanel, channels * kPanel, row.depth,
              filters_ + panel * row.panel_stride, plan_.filter_place_stride());
        }
        row.a = {patches + i * kPatch * plan_.patch_place_stride(), plan_.chunk_, plan_.patch_place_stride()};
        row.c = {sums_ + i * kPatch * plan_.sum_place_stride(), plan_.strip_, plan_.sum_place_stride()};
        row.addend = first > 0 ? row.c.data : nullptr;
        row.needed_next = {next_strip + std::min(fetched, floats_left - share), share};
        loops_.multiply(row);
      }
    }
  }

  const WinogradConvolution& plan_;
  const Convolution& conv_;
  const FusedLoops& loops_;
  const Images& images_;
  size_t first_, tiles_;
  float *filters_, *sums_, *zeros_, *patches_;
};

bool WinogradConvolution::pays(const Context& ctx, const Convolution& conv) {
  const auto& [y, x] = conv.window;
  if (loops_of(ctx).winograd == nullptr || y.kernel != 3 || x.kernel != 3 || y.stride != 1 || x.stride != 1 ||
      conv.in.channels % kPanel != 0) {
    return false;
  }
  // In multiply-adds of a panel's row, for each input channel and panel.
  constexpr uint64_t kFilterTransform = 110;
  constexpr uint64_t kPatchTransform = 280;
  constexpr uint64_t kTileTransform = 280;
  const uint64_t per_tile =
      kPlaces + kPatchTransform / divide_up(conv.out.channels, kPanel) + kTileTransform / conv.in.channels;
  return kFilterTransform + per_tile * conv.out.count * tiles_of(conv.out) <
         uint64_t{9} * conv.out.count * conv.out.pixels();
}

WinogradConvolution::WinogradConvolution(const Context& ctx, const Convolution& conv)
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

uint64_t WinogradConvolution::scratch_floats() const {
  return kPatch * filter_place_stride() + kPlaces * sum_place_stride() + conv_.in.channels +
         uint64_t{divide_up(conv_.in.channels, chunk_)} * patch_chunk_stride();
}

void WinogradConvolution::run(const Context& ctx, const Images& images, const ThreadScratch& scratch) const {
  const size_t column_parts = divide_up(conv_.out.channels, columns_);
  const size_t count = divide_up(tiles_, block_tiles_) * column_parts;
  parallel_for(ctx, count, cost_of(block_tiles_ * kPlaces, uint64_t{columns_} * conv_.in.channels),
               [&](size_t begin, size_t end, size_t thread) {
                 for (size_t i = begin; i < end; ++i) {
                   const Block block(*this, loops_of(ctx), images, i / column_parts * block_tiles_,
                                     scratch.of(ctx, thread, scratch_floats()));
                   block.transform_patches();
                   const size_t first = i % column_parts * columns_;
                   for (size_t column = first; column < std::min(first + columns_, conv_.out.channels);
                        column += strip_)
                     block.run_strip(column);
                 }
               });
}

}  // namespace wick::fused
