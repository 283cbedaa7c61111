#pragma once

#include <cstdint>

#include <wick/status.h>

namespace wick {

class Args;
class Context;

/// A row of an operator table. Only its name is for apps to read; the other members may change.
struct Op {
  const char* name;  ///< With namespace and overload, such as "aten::add.out".
  Status (*prepare)(Context& ctx, const Args& args);
  const uint16_t* params;
  uint8_t param_count;
  uint16_t traits;

  bool has(unsigned trait) const { return (traits & trait) != 0; }
};

}  // namespace wick
