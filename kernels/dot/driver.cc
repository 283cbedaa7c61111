#include "kernels/dot/driver.h"

#include <algorithm>
#include <cstring>

#include "kernels/dot/weights.h"

namespace wick::dot {
namespace {

constexpr size_t kBlockTerms = 512;

// The results of one phase along an axis, and the taps that they have.
struct Phase {
  PhaseTaps taps;
  size_t skipped;       // The window's taps before those.
  size_t first, count;  // Places of the window.
  size_t result;        // That of the first place.
};

// A transposed convolution is a plain one for each phase of its stride, and all slide the same window.
struct Sweep {
  Sweep(const Axis& axis, bool is_transposed, size_t size)
      : window(axis), taps(axis.taps), places(size), results(size) {
    if (!is_transposed) return;
    phases = axis.stride;
    const auto cut = static_cast<size_t>(axis.pad_before);
    shift = cut % phases;
    places = divide_up(size + shift, phases);
    window = {divide_up(taps, phases), 1, 1,
              as_offset(divide_up(taps, phases) - 1) - as_offset(cut / phases)};
  }

  Phase phase(size_t index, size_t first, size_t count) const {
    const PhaseTaps own(taps, phases, index);
    const size_t begin = std::max<size_t>(first, index < shift ? 1 : 0);
    const size_t end = std::min(first + count, (results + shift + phases - 1 - index) / phases);
    return {own, window.taps - own.count, begin, std::max(end, begin) - begin,
            begin * phases + index - shift};
  }

  Axis window;
  size_t taps, places, results;
  size_t phases = 1, shift = 0;
};

// What some places of a window read along an axis. A copy leaves out the gaps that no tap reaches.
struct Reach {
  Reach(const Axis& axis, size_t first, size_t count)
      : start(axis.start(first)),
        run((count - 1) * axis.stride + 1),
        gap(std::min(axis.dilation, run)),
        copied((axis.taps - 1) * gap + run),
        end(start + as_offset(axis.extent(count))) {}

  bool is_inside(size_t size) const { return start >= 0 && end <= as_offset(size); }

  ptrdiff_t start;
  size_t run;     // What one tap passes over.
  size_t gap;     // From one tap to the next, in the copy.
  size_t copied;  // The size of the copy.
  ptrdiff_t end;
};

// Where the patches of an area lie: in the input, or in a copy. The steps are in bytes.
struct Patches {
  const uint8_t* first;
  size_t line, pixel;
  size_t y_gap, x_gap;  // From one tap to the next, in lines and pixels.
};

class Driver {
 public:
  Driver(const Context& ctx, const Layer& layer)
      : layer_(layer),
        levels_(layer.kernel.integers != nullptr ? &layer.kernel.integers->levels : nullptr),
        y_(layer.window.y, layer.is_transposed, layer.out.height),
        x_(layer.window.x, layer.is_transposed, layer.out.width),
        inputs_(layer.in.channels / layer.groups),
        columns_(layer.out.channels / layer.groups),
        padded_columns_(layer.groups > 1 ? round_up(columns_, layer.kernel.tile.columns) : columns_),
        joins_taps_(joins_taps(x_.window, layer.groups)),
        is_raw_(levels_ != nullptr && layer.epilogue.encodings == nullptr),
        term_bytes_(levels_ != nullptr ? levels_->bytes : sizeof(float)),
        parts_(cut(ctx)) {}

  uint64_t scratch_bytes() const {
    const bool is_inside = Reach(y_.window, 0, y_.places).is_inside(layer_.in.height) &&
                           Reach(x_.window, 0, x_.places).is_inside(layer_.in.width);
    if (is_inside && !converts()) return offsets_bytes();
    const Area largest = area_of(0, std::min(parts_.most_lines(), is_signal() ? x_.places : y_.places));
    const uint64_t line = capped_product(Reach(x_.window, 0, largest.width).copied, pixel_bytes());
    // The last step of a patch may reach past it.
    return offsets_bytes() + capped_product(Reach(y_.window, 0, largest.height).copied, line) + kCacheLine;
  }

  void run(const Context& ctx, const uint8_t* input, uint8_t* result, const ThreadScratch& scratch) const {
    const uint64_t bytes = scratch_bytes();
    const size_t image_bytes = layer_.in_offset(1, 0, 0) * element_bytes();
    parts_.run(ctx, [&](const Parts::Part& part, bool follows, size_t thread) {
      uint8_t* own = bytes > 0 ? scratch.of(ctx, thread, bytes) : nullptr;
      const Area area = area_of(part.line, part.lines);
      const Patches patches = find_patches(input + part.index * image_bytes, area, follows, own);
      for (size_t row = 0; row < y_.phases; ++row) {
        const Phase y = y_.phase(row, area.y, area.height);
        for (size_t column = 0; column < x_.phases && y.count > 0; ++column) {
          const Phase x = x_.phase(column, area.x, area.width);
          if (x.count > 0) run_phase(product_of(patches, area, y, x, own), y, x, part, result);
        }
      }
    });
  }

 private:
  // A signal is cut up as if each of its pixels were a line.
  bool is_signal() const { return y_.places == 1; }
  Area area_of(size_t first, size_t count) const {
    return is_signal() ? Area{0, 1, first, count} : Area{first, count, 0, x_.places};
  }
  size_t element_bytes() const { return is_raw_ ? 1 : term_bytes_; }
  bool is_dense() const { return layer_.in_pitch() == layer_.in.channels && !layer_.storage.is_enlarged(); }
  size_t pixel_bytes() const { return layer_.in.channels * term_bytes_; }
  size_t most_segments() const { return y_.window.taps * (joins_taps_ ? 1 : x_.window.taps); }
  uint64_t offsets_bytes() const {
    return most_segments() > 1
               ? round_up(most_segments(), kCacheLine / sizeof(size_t)) * uint64_t{sizeof(size_t)}
               : 0;
  }

  // Whether the kernel cannot read the input as it is, or would read past its end.
  bool converts() const {
    if (!is_dense()) return true;
    const size_t depth = inputs_ * (joins_taps_ ? x_.taps : 1);
    return is_raw_ &&
           (levels_->bytes != 1 || levels_->offset != layer_.flip || depth % layer_.kernel.tile.terms != 0);
  }

  Parts cut(const Context& ctx) const {
    const size_t columns = layer_.groups * padded_columns_;
    const size_t terms = y_.taps * x_.taps * inputs_;
    const size_t lines_read = std::min(y_.window.stride, y_.window.taps);
    if (!is_signal()) {
      return Parts::by_input(ctx, layer_.kernel, {layer_.out.count, y_.places, x_.places, columns, terms},
                             lines_read * layer_.in.width * pixel_bytes(), 1);
    }
    size_t read = y_.window.taps * std::min(x_.window.stride, x_.window.taps) * layer_.in.channels;
    if (levels_ == nullptr && read == terms) read = even_block(terms, kBlockTerms);
    return Parts::by_input(ctx, layer_.kernel, {layer_.out.count, x_.places, 1, columns, terms},
                           read * term_bytes_, layer_.kernel.tile.rows);
  }

  Patches find_patches(const uint8_t* image, const Area& area, bool is_copied, uint8_t* scratch) const {
    const Reach y(y_.window, area.y, area.height);
    const Reach x(x_.window, area.x, area.width);
    const size_t pixel = pixel_bytes();
    if (!converts() && y.is_inside(layer_.in.height) && x.is_inside(layer_.in.width)) {
      const size_t line = layer_.in.width * pixel;
      return {image + y.start * as_offset(line) + x.start * as_offset(pixel), line, pixel, y_.window.dilation,
              x_.window.dilation};
    }
    uint8_t* copy = scratch + offsets_bytes();
    if (!is_copied) gather(image, y, x, copy);
    return {copy, x.copied * pixel, pixel, y.gap, x.gap};
  }

  void gather(const uint8_t* image, const Reach& y, const Reach& x, uint8_t* to) const {
    const ImageSize& in = layer_.in;
    const size_t piece = x.gap < x_.window.dilation ? x.run : x.copied;
    for (size_t i = 0; i < y.copied; ++i) {
      // It wraps around above the image.
      const size_t line = static_cast<size_t>(y.start) + i / y.gap * y_.window.dilation + i % y.gap;
      for (size_t tap = 0; tap * piece < x.copied; ++tap) {
        const Overlap part(x.start + as_offset(tap * x_.window.dilation), piece,
                           line < in.height ? in.width : 0);
        to = pad(part.before * in.channels, to);
        const size_t pixels = is_dense() ? part.inside : 1;
        for (size_t at = part.first; at < part.first + part.inside; at += pixels)
          to = copy(image + layer_.in_offset(0, line, at) * element_bytes(), pixels * in.channels, to);
        to = pad(part.after * in.channels, to);
      }
    }
  }

  uint8_t* pad(size_t terms, uint8_t* to) const {
    const int zero = is_raw_ ? layer_.epilogue.zero_point + levels_->offset : 0;
    if (term_bytes_ == sizeof(int16_t)) {
      std::fill_n(reinterpret_cast<int16_t*>(to), terms, static_cast<int16_t>(zero));
    } else if (terms > 0) {
      std::memset(to, zero, terms * term_bytes_);
    }
    return to + terms * term_bytes_;
  }

  uint8_t* copy(const uint8_t* from, size_t terms, uint8_t* to) const {
    if (is_raw_) {
      levels_->store(from, terms, layer_.flip, to);
    } else {
      std::memcpy(to, from, terms * term_bytes_);
    }
    return to + terms * term_bytes_;
  }

  // All of it that is the same for every group and column.
  Product product_of(const Patches& patches, const Area& area, const Phase& y, const Phase& x,
                     uint8_t* scratch) const {
    Product product;
    product.lines = y.count;
    product.rows = x.count;
    product.depth = inputs_ * (joins_taps_ ? x.taps.count : 1);
    const size_t across = joins_taps_ ? 1 : x.taps.count;
    product.segments = {kOneSegment, y.taps.count * across};
    if (product.segments.size() > 1) {
      auto* offsets = reinterpret_cast<size_t*>(scratch);
      product.segments = {offsets, product.segments.size()};
      for (size_t row = 0; row < y.taps.count; ++row) {
        for (size_t tap = 0; tap < across; ++tap)
          *offsets++ = row * patches.y_gap * patches.line + tap * patches.x_gap * patches.pixel;
      }
    }
    product.a = {patches.first, x_.window.stride * patches.pixel, y_.window.stride * patches.line};
    if (product.terms() > 0) {
      product.a.data = product.a.at(y.first - area.y, x.first - area.x) + y.skipped * patches.line +
                       x.skipped * patches.pixel;
    }
    const size_t joined = joins_taps_ ? x_.taps : 1;
    product.panel_stride =
        panel_bytes(layer_.kernel, y_.taps * x_.taps / joined, joined * inputs_, layer_.group);
    product.group = layer_.group;
    return product;
  }

  void run_phase(Product product, const Phase& y, const Phase& x, const Parts::Part& part,
                 uint8_t* result) const {
    const ImageSize& out = layer_.out;
    const size_t element = is_raw_ ? 1 : sizeof(float);
    const size_t pitch = layer_.out_pitch();
    const size_t row = (part.index * out.height + y.result) * out.width + x.result;
    const size_t taps_before = y.taps.before * x_.taps + y.taps.count * x.taps.before;
    const uint8_t* weights =
        layer_.weights + (taps_before > 0 ? panel_bytes(layer_.kernel, taps_before, inputs_) : 0);
    const uint8_t* patches = product.a.data;
    for (size_t at = part.column, end = at + part.columns; at < end;) {
      const size_t group = at / padded_columns_;
      const size_t first = at - group * padded_columns_;
      const size_t column = group * columns_ + first;
      const size_t offset = (row * pitch + column) * element;
      product.columns = std::min(columns_ - first, end - at);
      product.a.data = patches + group * inputs_ * term_bytes_;
      product.weights =
          weights + (group * divide_up(columns_, kPanel) + first / kPanel) * product.panel_stride;
      if (layer_.group_scales != nullptr)
        product.group_scales = layer_.group_scales + column * (inputs_ / layer_.group);
      product.c = {result + offset, x_.phases * pitch * element, y_.phases * out.width * pitch * element};
      product.epilogue = layer_.epilogue.from(row, column, offset);
      multiply(layer_.kernel, product);
      at += padded_columns_ - first;
    }
  }

  const Layer& layer_;
  const Levels* levels_;  // Null for floats.
  Sweep y_, x_;
  size_t inputs_, columns_, padded_columns_;  // Of one group.
  bool joins_taps_;
  bool is_raw_;  // Whether the input and the result are 8-bit tensors.
  size_t term_bytes_;
  Parts parts_;
};

// If every window is one pixel, all images are one line.
Layer flattened(const Layer& layer) {
  Layer flat = layer;
  if (layer.window.y.is_identity() && layer.window.x.is_identity() && layer.in.height == layer.out.height &&
      layer.in.width == layer.out.width && !layer.storage.is_enlarged()) {
    flat.in = ImageSize::of_rows(layer.in.count * layer.in.pixels(), layer.in.channels);
    flat.out = ImageSize::of_rows(flat.in.width, layer.out.channels);
  }
  return flat;
}

}  // namespace

void multiply(const Kernel& kernel, const Product& product) {
  // With one row nothing is read twice.
  if (kernel.integers != nullptr || product.terms() <= kBlockTerms || product.lines * product.rows == 1)
    return kernel.run(kernel, product);
  const size_t all_segments = product.segments.size();
  const size_t depth = even_block(product.depth, kBlockTerms);
  const size_t segments = even_block(all_segments, std::max<size_t>(kBlockTerms / product.depth, 1));
  Product block = product;
  for (size_t segment = 0; segment < all_segments; segment += segments) {
    block.segments = product.segments.subspan(segment, std::min(segments, all_segments - segment));
    for (size_t term = 0; term < product.depth; term += depth) {
      block.depth = std::min(depth, product.depth - term);
      block.a.data = product.a.data + term * sizeof(float);
      block.weights = product.weights + panel_bytes(kernel, 1, segment * product.depth + term);
      const bool is_last = segment + segments >= all_segments && term + depth >= product.depth;
      block.epilogue.activation = is_last ? product.epilogue.activation : Activation();
      block.epilogue.slopes = is_last ? product.epilogue.slopes : nullptr;
      kernel.run(kernel, block);
      block.epilogue.bias = nullptr;
      block.epilogue.addend = product.c.data;
    }
  }
}

uint64_t Layer::scratch_bytes(const Context& ctx) const {
  return Driver(ctx, flattened(*this)).scratch_bytes();
}

void Layer::run(const Context& ctx, const void* input, void* result, const ThreadScratch& scratch) const {
  Driver(ctx, flattened(*this))
      .run(ctx, static_cast<const uint8_t*>(input), static_cast<uint8_t*>(result), scratch);
}

}  // namespace wick::dot
