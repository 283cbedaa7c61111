// A dim order lists a dense tensor's dimensions from the outermost in memory to the innermost.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <wick/shape.h>
#include <wick/span.h>

namespace wick {

inline constexpr uint8_t kCOrder[kMaxRank] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

/// In elements, by logical dimension.
using Strides = std::array<ptrdiff_t, kMaxRank>;

bool is_permutation(Span<const uint8_t> dim_order);

Strides dense_strides(const Shape& shape, const uint8_t* dim_order = kCOrder);

/// Whether two dim orders put the elements of this shape in the same places. Dimensions of size 1
/// do not count, as the exporter orders them freely.
bool same_layout(const Shape& shape, const uint8_t* a, const uint8_t* b);

/// Copies a dense tensor into another dim order. The two may overlap only if they have the same layout.
void copy_reordered(const Shape& shape, size_t element_bytes, const void* from, const uint8_t* from_order,
                    void* to, const uint8_t* to_order);

}  // namespace wick
