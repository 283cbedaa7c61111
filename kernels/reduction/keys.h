// Elements of every real dtype are ordered through one kind of key, so there is one sort for all.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/reduction/lanes.h"

namespace wick {

/// Keys compare as their elements do. Both zeros have one key, and every NaN has the highest.
using Key = uint64_t;

/// `from` is bool, integer or floating.
void load_keys(ConstRow from, Key* keys, size_t count);

inline bool is_nan_key(Key key, DType dtype) { return key == UINT64_MAX && is_floating(dtype); }

inline Status check_sortable(Context& ctx, DType dtype) {
  return dtype == DType::UInt64 ? Status::Ok : check_ordered(ctx, dtype);
}

}  // namespace wick
