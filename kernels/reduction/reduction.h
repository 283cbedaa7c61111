// The walk that all reductions share: over any set of dimensions, in any dim order and dtype, on
// several threads, and with no scratch.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "kernels/core/cursor.h"
#include "kernels/core/strided_copy.h"
#include "kernels/reduction/folds.h"
#include "kernels/reduction/lanes.h"

namespace wick {

class Tile;

/// A tensor and the dimensions to reduce. There is a lane for each index into the other dimensions.
class Reduction {
 public:
  static constexpr uint32_t kAllDims = UINT32_MAX;

  /// `dims` is a bit mask. Elements are cast to `via` as they are read.
  Reduction(const Tensor& self, uint32_t dims, DType via) : self_(&self), dims_(dims), via_(via) {}
  Reduction(const Tensor& self, uint32_t dims) : Reduction(self, dims, self.dtype()) {}

  bool reduces(int dim) const { return (dims_ >> dim & 1) != 0; }
  Shape result_shape(bool keepdim) const;
  /// For the operators that have no result for a lane without elements.
  Status check_lanes_have_elements(Context& ctx) const;

  /// Calls `body(Tile&)` on tiles that cover the lanes, on several threads.
  template <class Body>
  void for_each_tile(const Context& ctx, const Body& body) const {
    walk(
        ctx, [](const void* erased, Tile& tile) { (*static_cast<const Body*>(erased))(tile); }, &body);
  }

 private:
  friend class Tile;
  void walk(const Context& ctx, void (*visit)(const void* body, Tile& tile), const void* body) const;

  const Tensor* self_;
  uint32_t dims_;
  DType via_;
};

/// The mask for a list of dimensions in which None and [] stand for all.
Status dims_or_all(Context& ctx, const std::optional<IntList>& dims, int rank, uint32_t& mask);

/// A few neighbouring lanes.
class Tile {
 public:
  static constexpr size_t kMaxLanes = kBlockBytes / 16;

  /// The number of the first lane, counted in the input's dim order.
  size_t first() const { return first_; }
  size_t lanes() const { return lanes_; }
  size_t length() const { return length_; }

  /// Calls `visit(Block<T>, lane, start)` on blocks that cover the tile, where `lane` is the block's
  /// first and `start` its place in that lane. A uint8_t stands for a bool, and may be above 1.
  template <class T, class Visit>
  void for_each_block(const Visit& visit) {
    const BlockVisitor visitor = [](const void* erased, const Block<uint8_t>& raw, size_t lane,
                                    size_t start) {
      const Block<T> block{reinterpret_cast<const T*>(raw.data), raw.lanes, raw.lane_step, raw.length,
                           raw.step};
      (*static_cast<const Visit*>(erased))(block, lane, start);
    };
    walk(std::is_same_v<T, uint8_t> ? DType::Bool : kDType<T>, visitor, &visit);
  }

  /// Sets a total for each lane.
  template <class Rule, class T>
  void fold(Wide<T>* totals, const T* centers = kZeros<T>) {
    const Fold<T> loop = best_fold<Rule, T>(*ctx_);
    std::fill_n(totals, lanes_, Wide<T>(Rule::template identity<T>()));
    for_each_block<T>([&](const Block<T>& block, size_t lane, size_t /*start*/) {
      loop(block, centers + lane, totals + lane);
    });
  }

  /// Sets each lane's mean and its sum of squared deviations.
  template <class T>
  void moments(Wide<T>* means, Wide<T>* squares);

  /// Writes a value for each lane to its place in a result, which may or may not keep the dimensions.
  template <class T>
  void store(const T* values, Tensor& out) const {
    scatter({kDType<T>, values}, spread(out));
  }
  /// The same for an array that has the input's rank.
  void scatter(ConstRow values, const Strided& to) const;

 private:
  friend class Reduction;
  using BlockVisitor = void (*)(const void* visit, const Block<uint8_t>& raw, size_t lane, size_t start);

  template <class T>
  static constexpr T kZeros[kMaxLanes] = {};

  Tile(const Context& ctx, const Reduction& reduction);
  void walk(DType dtype, BlockVisitor visitor, const void* visit);
  Strided spread(Tensor& out) const;

  const Context* ctx_;
  const Reduction* reduction_;
  Shape kept_;
  Cursor along_;  // Within a lane. It is back at the start after each walk.
  ptrdiff_t offset_ = 0;
  ptrdiff_t lane_step_ = 0;
  size_t first_ = 0;
  size_t lanes_ = 0;
  size_t length_ = 0;
};

// Two passes. The first sums the distances from the lane's first element, so that a large common
// offset costs no digits and a constant lane has no variance at all.
template <class T>
void Tile::moments(Wide<T>* means, Wide<T>* squares) {
  T centers[kMaxLanes];
  if (length_ > 0) load(row_of(*reduction_->self_, offset_, lane_step_), centers, lanes_);
  for (size_t lane = 0; lane < lanes_; ++lane) {
    if (length_ == 0 || is_nan(centers[lane] * T(0))) centers[lane] = 0;
  }
  const auto count = static_cast<double>(length_);
  fold<Sum>(means, centers);
  for (size_t lane = 0; lane < lanes_; ++lane) {
    means[lane] = Wide<T>(centers[lane]) + means[lane] / count;
    centers[lane] = T(means[lane]);
  }
  fold<SumSquares>(squares, centers);
  for (size_t lane = 0; lane < lanes_; ++lane) {
    // The center is the mean rounded to T, which adds this much.
    squares[lane] -= count * SumSquares::term(means[lane], Wide<T>(centers[lane]));
    if (std::real(squares[lane]) < 0) squares[lane] = 0;
  }
}

}  // namespace wick
