// The steps of a method that is being compiled, and where its tensors lie.
#pragma once

#include <unordered_map>

#include "optimizer/ir/graph.h"
#include "optimizer/lower/micro/schedule.h"
#include "optimizer/lower/micro/state.h"

namespace wick::opt {

/// Each layer packs its own weights, even if it shares them in the file.
inline constexpr size_t kMostConstantBytes = size_t{64} << 20;

/// A dense tensor in a buffer.
struct Placed {
  BufferId buffer;
  DimOrder order;
};

/// Each dimension's stride, in elements.
std::vector<int32_t> strides_of(const std::vector<int32_t>& sizes, const DimOrder& order);

/// Of at most four dimensions. They are sorted so that the result is written in order.
micro::Copy copy_of(const std::vector<int32_t>& sizes, const std::vector<int32_t>& from,
                    const std::vector<int32_t>& to);

class StepList {
 public:
  explicit StepList(const Graph& graph) : graph_(graph) { schedule_.inputs.resize(graph.inputs.size()); }

  /// Names the steps that follow.
  void start_layer(std::string description) { layer_ = std::move(description); }

  BufferId add_buffer(int64_t bytes, std::vector<OverlapBuffer::Operand> may_overwrite = {}) {
    return schedule_.add_buffer(bytes, std::move(may_overwrite));
  }
  /// Gives a variable a buffer of its own.
  BufferId add_result(VarId id, DimOrder order, std::vector<OverlapBuffer::Operand> may_overwrite = {});
  void alias(VarId id, Placed placed) { placed_[id] = std::move(placed); }
  bool has(VarId id) const { return placed_.count(id) > 0 || waiting_.count(id) > 0; }

  /// An input is stored in the order that its first reader wants. With an encoding, it is quantized on the
  /// way.
  void add_input(VarId id, size_t index, std::optional<Encoding> encoding) {
    waiting_[id] = {index, encoding};
  }
  /// So is state. It is borrowed.
  void add_state(const Int8State& state) {
    waiting_[state.var] = {0, std::nullopt, &state};
    states_.push_back(&state);
  }
  /// Lets another variable of the same shape stand for the same elements.
  void rename(VarId from, VarId to);

  /// As it lies, or for an input that has yet to be stored, in this order.
  Placed preferring(VarId id, const DimOrder& order);
  /// Of 8-bit elements. It adds a copy, if it has to.
  BufferId in_order(VarId id, const DimOrder& order);

  template <class Struct>
  void add(CompiledCall<micro::StepFunction> call, const Struct& fields, std::initializer_list<Use> uses) {
    schedule_.steps.push_back({call, {fields, uses}, layer_});
  }
  /// Appends an array to the last step's constants.
  template <class T>
  void append(const std::vector<T>& numbers) {
    append_bytes(numbers.data(), numbers.size() * sizeof(T), schedule_.steps.back());
  }

  void add_output(BufferId buffer) { schedule_.outputs.push_back(apart_from_state(buffer)); }
  Status check_limits(Diagnostic& diag) const;
  /// Adds the steps that write the state.
  Status finish(Schedule& schedule, Diagnostic& diag) &&;

 private:
  struct Waiting {
    size_t index;
    std::optional<Encoding> encoding;
    const Int8State* state = nullptr;  // If it is not an input.
  };

  void append_bytes(const void* bytes, size_t count, Step& step);
  void store(VarId id, const DimOrder& order);
  void add_reset(const Int8State& state, const Placed& placed);
  BufferId apart_from_state(BufferId buffer);

  const Graph& graph_;
  Schedule schedule_;
  std::vector<const Int8State*> states_;
  std::unordered_map<VarId, Placed> placed_;
  std::unordered_map<VarId, Waiting> waiting_;
  std::string layer_;
  size_t array_bytes_ = 0;
};

}  // namespace wick::opt
