// The rows for quantized weights on cores with dot products, from the Cortex-A55 and A75 on.
#include <hwy/highway.h>

#if HWY_ARCH_ARM_A64
#include "kernels/dot/arm/dot_product-inl.h"
#include "kernels/dot/vector/depthwise-inl.h"
#include "kernels/dot/vector/finish-inl.h"
#include "kernels/dot/vector/rows.h"

HWY_BEFORE_NAMESPACE();
namespace wick::simd::HWY_NAMESPACE {
namespace panel {
namespace {

constexpr dot::Tile kTile{kIntegerRows, kIntegerStrip, DotProduct::kTerms};
constexpr dot::IntegerLoops kBytes{{1, 0, 0, store_bytes<0>},
                                   sum_block<DotProduct, false>,
                                   1,
                                   to_floats<int32_t>,
                                   to_levels,
                                   sum_depthwise<DotProduct>,
                                   kDepthwiseStrip};
constexpr dot::IntegerLoops kNibbles{
    {1, 0, 0, store_bytes<0, 4>}, sum_block<DotProduct, true>, 16, to_floats<float>};

}  // namespace
}  // namespace panel

constexpr dot::Kernel kInt8DotProduct{"dot product", dot::Element::Int8,      dot::Isa::DotProduct,
                                      panel::kTile,  dot::multiply_in_blocks, &panel::kBytes};
constexpr dot::Kernel kInt4DotProduct{"dot product", dot::Element::Int4,      dot::Isa::DotProduct,
                                      panel::kTile,  dot::multiply_in_blocks, &panel::kNibbles};

}  // namespace wick::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
