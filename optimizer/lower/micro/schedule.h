// The steps of a compiled method and the buffers that they use, before any buffer has a place in the arena.
#pragma once

#include <cstring>
#include <memory>
#include <string_view>

#include "optimizer/lower/micro/compile.h"
#include "optimizer/plan/overlap_plan.h"

#define WICK_MICRO_CALL(function) \
  { #function, micro::function }

namespace wick::opt {

using BufferId = size_t;

/// A member of a struct of kernels/micro/steps.h, which holds an offset in a buffer.
struct Use {
  const int32_t& place;
  BufferId buffer;
};

/// A step's own constants: such a struct, and the arrays that follow it.
class StepConstants {
 public:
  StepConstants() = default;
  template <class Struct>
  StepConstants(const Struct& fields, std::initializer_list<Use> uses) : fields_(sizeof(fields)) {
    set(fields);
    for (const Use& use : uses) places_.push_back({offset_in(fields, use.place), use.buffer});
  }

  /// Of the struct that it was made from, or of a base of that.
  template <class Struct>
  Struct get() const {
    Struct fields;
    std::memcpy(static_cast<void*>(&fields), fields_.data(), sizeof(fields));
    return fields;
  }
  template <class Struct>
  void set(const Struct& fields) {
    std::memcpy(fields_.data(), &fields, sizeof(fields));
  }
  size_t struct_bytes() const { return fields_.size(); }

  /// In the order of the uses. One can be there twice.
  std::vector<BufferId> buffers() const;
  /// Makes the uses of one buffer those of another, from this offset in it on.
  void redirect(BufferId from, BufferId to, int32_t offset = 0);

  /// Copies of a step share its arrays.
  std::shared_ptr<std::vector<uint8_t>> arrays = std::make_shared<std::vector<uint8_t>>();

  /// Appends the struct, with each of its places in the arena.
  void write(const std::vector<int64_t>& offsets, std::vector<uint8_t>& constants) const;

 private:
  struct Place {
    size_t member;
    BufferId buffer;
  };

  template <class Struct>
  static size_t offset_in(const Struct& fields, const int32_t& member) {
    return static_cast<size_t>(reinterpret_cast<const char*>(&member) -
                               reinterpret_cast<const char*>(&fields));
  }

  std::vector<uint8_t> fields_;
  std::vector<Place> places_;
};

/// The first uses of one that slides a window are its input, its result and then its residual, if it has one.
/// The rest are scratch.
struct Step {
  CompiledCall<micro::StepFunction> call;
  StepConstants constants;
  std::string layer;
  /// It counts as a part of the step before it: the buffers of both are in use all through both.
  bool continues = false;

  bool is(std::string_view name) const { return call.name == name; }
  bool has_residual() const { return is("convolve_and_add") || is("depthwise_and_add"); }
  /// Its struct is a micro::Filter.
  bool filters() const {
    return is("convolve") || is("depthwise") || is("convolve_any_scale") || is("depthwise_any_scale") ||
           has_residual();
  }
  /// Its struct is a micro::Window.
  bool slides() const { return filters() || is("average_pool") || is("max_pool"); }
};

struct InputStep {
  CompiledCall<micro::InputFunction> call;
  StepConstants constants;
};

struct Schedule {
  /// Their lives are left to planned().
  std::vector<OverlapBuffer> buffers;
  std::vector<InputStep> inputs;
  std::vector<Step> steps;
  std::vector<BufferId> outputs;
  /// One for each buffer of state, which it gives its first contents.
  std::vector<Step> resets;

  BufferId add_buffer(int64_t bytes, std::vector<OverlapBuffer::Operand> may_overwrite = {});
  /// For each buffer, how often the inputs, the steps, the outputs and the resets name it.
  std::vector<int> use_counts() const;
  /// The buffers with their lives, in which step 1 is the first. One that is not used has no bytes.
  std::vector<OverlapBuffer> planned() const;
  int64_t arena_bytes() const;
};

/// Plans the arena, and writes the constants.
Status lay_out(const Schedule& schedule, CompiledMethod& method, Diagnostic& diag);

}  // namespace wick::opt
