#include "optimizer/target.h"

#include "backends/xnnpack/built_in.h"
#include "kernels/dot/kernel.h"
#include "kernels/simd/fast_loops.h"

namespace wick::opt {

Target Target::any_host() {
  Target target;
  target.trust = xnn::Trust::IntegerWeights;  // A load on a CPU that allows less lifts those layers.
  target.has_xnnpack = xnn::is_built_in();
  target.fuses_floats = target.fuses_integers = target.packs_ahead = true;
  target.band_bytes = 1 << 20;  // A few of them fit a second-level cache, and one keeps all threads busy.
  return target;
}

Target Target::this_host() {
  Target target = any_host();
  target.packs_ahead = false;
  if (!target.has_xnnpack) return target;
  const bool has_vectors = fast_loops() != nullptr;
#ifdef __ARM_NEON
  target.trust = xnn::Trust::Layers;
  target.fuses_floats = sizeof(void*) == 8 && has_vectors;  // 32-bit Arm has too few registers for the tiles.
#else
  if (!has_vectors) target.trust = xnn::Trust::NoLayer;
#endif
  target.fuses_integers =
      target.fuses_floats && dot::fast_kernel(fast_loops(), dot::Element::Int8) != nullptr;
  return target;
}

Target Target::firmware() {
  Target target;
  target.is_host = false;
  target.band_bytes = 64 << 10;
  return target;
}

Target Target::executorch(bool has_xnnpack) {
  Target target;
  target.is_host = has_xnnpack;
  target.has_wick = false;
  return target;
}

Target Target::unfused() const {
  Target target = *this;
  target.fuses_floats = false;
  target.fuses_integers = !has_xnnpack;
  return target;
}

}  // namespace wick::opt
