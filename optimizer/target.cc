#include "optimizer/target.h"

#include "kernels/dot/kernel.h"
#include "kernels/simd/fast_loops.h"

namespace wick::opt {

Target Target::any_host() {
  Target target;
  target.trust = xnn::Trust::IntegerWeights;  // A load on a CPU that allows less lifts those layers.
  target.fuses_floats = target.fuses_integers = target.packs_ahead = true;
  return target;
}

Target Target::this_host() {
  Target target = any_host();
  const bool has_vectors = fast_loops() != nullptr;
#ifdef __ARM_NEON
  target.trust = xnn::Trust::Layers;
  target.fuses_floats = sizeof(void*) == 8 && has_vectors;  // 32-bit Arm has too few registers for the tiles.
#else
  if (!has_vectors) target.trust = xnn::Trust::NoLayer;
#endif
  target.fuses_integers =
      target.fuses_floats && dot::fast_kernel(fast_loops(), dot::Element::Int8) != nullptr;
  target.packs_ahead = false;
  return target;
}

Target Target::firmware() {
  Target target;
  target.is_host = false;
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
  target.fuses_floats = target.fuses_integers = false;
  return target;
}

}  // namespace wick::opt
