// Layers that follow one another, run a band of lines at a time. A tensor between two of them never exists
// whole: its buffer holds only the lines that the next layer has yet to read. No line is made twice.
//
// The lines of a signal are its frames, and those of a linear layer its rows.
#pragma once

#include <optional>
#include <vector>

#include "optimizer/lower/micro/schedule.h"

namespace wick::opt {

/// A step that slides a window over one image, in terms of lines.
struct LineLayer {
  /// Empty for any other step.
  static std::optional<LineLayer> of(const Step& step);

  /// Whether it reads the lines that `before` makes.
  bool follows(const LineLayer& before) const;
  /// The first line of the input that a line of the result needs, and the one after the last. They can lie in
  /// the padding.
  int64_t first_read(int64_t line) const { return line * axis.stride - axis.pad_before; }
  int64_t end_read(int64_t line) const {
    return first_read(line) + int64_t{axis.taps - 1} * axis.dilation + 1;
  }

  const Step* step;
  bool is_signal;
  micro::Axis axis;
  int32_t in_lines, out_lines;
  int32_t in_line_bytes, out_line_bytes;
  BufferId in, out;
  std::optional<BufferId> residual;
  std::vector<BufferId> scratch;
};

class Chain {
 public:
  /// Of two or more layers, whose last makes `height` lines at a time. Empty if that takes too many turns, or
  /// if the result is state that the chain reads.
  static std::optional<Chain> of(std::vector<LineLayer> layers, int32_t height);

  size_t step_count() const;
  /// What the tensors between the layers and the layers' scratch take, which is less than before.
  int64_t bytes_saved(const Schedule& schedule) const;
  BufferId result() const { return layers_.back().out; }
  /// For each tensor that it reads, how far before that the result has to start.
  std::vector<OverlapBuffer::Operand> leads() const;

  /// Gives the steps that take the layers' place, and resizes their buffers.
  std::vector<Step> apply(Schedule& schedule) const;

 private:
  struct Band {
    size_t layer;
    int32_t begin, end;        // The lines that it makes.
    int32_t in_begin, in_end;  // Those that its input's buffer holds.
    int32_t out_begin;         // The first that its result's buffer holds.
    int32_t dropped;           // The lines that leave the start of that buffer, to make room.

    bool moves_lines() const { return dropped > 0 && begin > out_begin; }
  };

  std::vector<int64_t> ends_for(int64_t end) const;
  int64_t held_bytes(size_t layer) const;
  Step step_of(const Band& band) const;

  std::vector<LineLayer> layers_;
  std::vector<Band> bands_;
};

}  // namespace wick::opt
