#pragma once

namespace wick::xnn {

/// False in a build with -DWICK_XNNPACK=OFF, whose backend refuses every delegate.
bool is_built_in();

}  // namespace wick::xnn
