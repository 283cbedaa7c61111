#pragma once

#include <wick/span.h>

namespace executorch::runtime {

using wick::Span;

}  // namespace executorch::runtime
