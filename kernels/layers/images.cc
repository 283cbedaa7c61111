#include "kernels/layers/images.h"

#include "kernels/core/checks.h"
#include "runtime/slide.h"

namespace wick::layers {
namespace {

constexpr size_t kFields = 5;

Slide slide_of(const IntList& window, size_t axis) {
  const size_t first = axis * kFields;
  return {window[first], window[first + 1], window[first + 2], window[first + 3], window[first + 4]};
}

Status slide(Context& ctx, const Slide& rule, bool is_transposed, int dim, int64_t& size) {
  WICK_CHECK(ctx, size > 0, InvalidArgument, "the input is empty in dimension {}.\nGive a larger input.",
             dim);
  if (!is_transposed) return rule.apply(diagnostic_of(ctx), dim, size);
  WICK_CHECK(
      ctx, rule.span(size) > 0, InvalidArgument,
      "the input has size {} in dimension {}, of which the padding leaves nothing.\nGive a larger input.",
      size, dim);
  size = rule.span(size);
  return Status::Ok;
}

}  // namespace

Status check_window(Context& ctx, const IntList& window, int64_t largest, bool is_transposed) {
  WICK_CHECK(ctx, window.size() == 2 * kFields, InvalidArgument, "the window has {} numbers, expected {}",
             window.size(), 2 * kFields);
  const struct {
    const char* name;
    int64_t least, most;
  } fields[kFields] = {{"kernel size", 1, largest},
                       {"stride", 1, largest},
                       {"dilation", 1, is_transposed ? 1 : largest},
                       {"padding", 0, largest},
                       {"padding", is_transposed ? -largest : 0, largest}};
  for (size_t i = 0; i < window.size(); ++i) {
    const auto& [name, least, most] = fields[i % kFields];
    WICK_CHECK(ctx, window[i] >= least && window[i] <= most, InvalidArgument,
               "the {} is {}, but must be from {} to {}", name, window[i], least, most);
  }
  return Status::Ok;
}

dot::Window window_of(const IntList& checked) {
  return {dot::Axis::of(slide_of(checked, 0)), dot::Axis::of(slide_of(checked, 1))};
}

Status slide_over(Context& ctx, int64_t inputs, const IntList& window, bool is_transposed, int64_t channels,
                  Shape& product) {
  WICK_CHECK(ctx, product[1] == inputs, InvalidArgument,
             "the input has shape {}, so {} channels, but the weights take {}", product, product[1], inputs);
  // So that the bytes of a window's lines can be counted, also in 32 bits.
  const Slide y = slide_of(window, 0);
  const uint64_t line = static_cast<uint64_t>(std::max(slide_of(window, 1).padded(product[3]), product[3])) *
                        std::max<uint64_t>(static_cast<uint64_t>(inputs), kCacheLine);
  const uint64_t longest = SIZE_MAX / 2 / sizeof(float) / static_cast<uint64_t>(y.taps);
  WICK_CHECK(ctx, line <= longest, InvalidArgument,
             "the input has shape {}, so {} floats in a padded line, but the most is {}", product, line,
             longest);
  product[1] = channels;
  WICK_TRY(slide(ctx, y, is_transposed, 2, product[2]));
  return slide(ctx, slide_of(window, 1), is_transposed, 3, product[3]);
}

Status check_images(Context& ctx, const Tensor& input, int64_t inputs, const IntList& window,
                    bool is_transposed, int64_t channels, const Tensor* residual, Shape& product,
                    Tensor& out) {
  WICK_TRY(check_rank(ctx, "input", input, 4, 4));
  product = input.shape();
  WICK_TRY(slide_over(ctx, inputs, window, is_transposed, channels, product));
  return set_sum(ctx, input, product, residual, out);
}

ImageSize size_of(const Shape& images) {
  const auto size = [&](int dim) { return static_cast<size_t>(images[dim]); };
  return {size(0), size(1), images.rank() == 4 ? size(2) : 1, size(images.rank() - 1)};
}

}  // namespace wick::layers
