// What runs well where a program will run. The passes ask it, and know no platform by name.
#pragma once

#include <cstdint>

#include "backends/xnnpack/payload/exactness.h"

namespace wick::opt {

struct Target {
  /// A host, which has caches, and memory to spare for weights that make a run faster.
  bool is_host = true;
  /// False if ExecuTorch's runtime is to run the program. It lacks wick's operators, and its kernels are
  /// slow.
  bool has_wick = true;
  /// False if every node of a delegate is to be lifted, and none delegated.
  bool has_xnnpack = true;
  /// Only the nodes that are exact at this level run on XNNPACK. The others are lifted out of exported
  /// delegates.
  xnn::Trust trust = xnn::Trust::Everything;
  /// Whether float layers are fastest on wick's fused operators.
  bool fuses_floats = false;
  /// The same for int8 and 4-bit layers.
  bool fuses_integers = false;
  /// Whether float weights are stored in panels, so that a load need not pack them.
  bool packs_ahead = false;
  /// The size of the bands that large tensors are made in. 0 keeps the order of work as it is.
  uint64_t band_bytes = 0;

  /// For a file that is saved: the fused operators, and XNNPACK only where it gives PyTorch's result.
  static Target any_host();
  /// For a load, which knows more about what is fast and what is exact.
  static Target this_host();
  /// A host whose user wants all that XNNPACK takes to run there.
  static Target xnnpack() { return {}; }
  /// wick's portable kernels alone, with little memory.
  static Target firmware();
  static Target executorch(bool has_xnnpack = true);

  /// The same, with no layers whose weights have to be packed.
  Target unfused() const;
};

}  // namespace wick::opt
