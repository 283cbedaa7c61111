#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/reduction/folds.h"

namespace wick {

/// The portable SoftmaxLoop.
template <class T>
void softmax_block(const Block<T>& block, bool take_log, T* out) {
  constexpr size_t kStretch = 16;
  for (size_t lane = 0; lane < block.lanes; ++lane) {
    T top = Max::identity<T>();
    for (size_t i = 0; i < block.length; ++i) top = std::max(top, block.at(lane, i));
    Wide<T> total = 0;
    for (size_t start = 0; start < block.length; start += kStretch) {
      T part = 0;
      for (size_t i = start; i < std::min(start + kStretch, block.length); ++i) {
        const T shifted = block.at(lane, i) - top;
        const T power = std::exp(shifted);
        out[block.offset(lane, i)] = take_log ? shifted : power;
        part += power;
      }
      total += part;
    }
    const T factor = take_log ? 1 : 1 / static_cast<T>(total);
    const T offset = take_log ? std::log(static_cast<T>(total)) : 0;
    for (size_t i = 0; i < block.length; ++i) {
      T& result = out[block.offset(lane, i)];
      result = result * factor - offset;
    }
  }
}

}  // namespace wick
