// The steps of a method that is being compiled, and where its tensors lie.
#pragma once

#include <cstring>
#include <unordered_map>

#include "optimizer/ir/graph.h"
#include "optimizer/lower/micro/compile.h"
#include "optimizer/plan/overlap_plan.h"

#define WICK_MICRO_CALL(function) \
  { #function, micro::function }

namespace wick::opt {

/// Each layer packs its own weights, even if it shares them in the file.
inline constexpr size_t kMostConstantBytes = size_t{64} << 20;

using BufferId = size_t;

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
  /// A member of a step that holds an offset in a buffer. finish() makes it one in the arena.
  struct Use {
    const int32_t& place;
    BufferId buffer;
  };

  explicit StepList(const Graph& graph) : graph_(graph), inputs_(graph.inputs.size()) {}

  /// Names the steps that follow.
  void start_layer(std::string description) { layer_ = std::move(description); }

  BufferId add_buffer(int64_t bytes, std::vector<OverlapBuffer::Operand> may_overwrite = {});
  /// Gives a variable a buffer of its own.
  BufferId add_result(VarId id, DimOrder order, std::vector<OverlapBuffer::Operand> may_overwrite = {});
  void alias(VarId id, Placed placed) { placed_[id] = std::move(placed); }
  bool has(VarId id) const { return placed_.count(id) > 0 || waiting_.count(id) > 0; }

  /// An input is stored in the order that its first reader wants. With an encoding, it is quantized on the
  /// way.
  void add_input(VarId id, size_t index, std::optional<Encoding> encoding) {
    waiting_[id] = {index, encoding};
  }
  /// Lets another variable of the same shape stand for the same elements.
  void rename(VarId from, VarId to);

  /// As it lies, or for an input that has yet to be stored, in this order.
  Placed preferring(VarId id, const DimOrder& order);
  /// Of 8-bit elements. It adds a copy, if it has to.
  BufferId in_order(VarId id, const DimOrder& order);

  template <class Step>
  void add(CompiledCall<micro::StepFunction> call, const Step& step, std::initializer_list<Use> uses) {
    layers_.push_back(layer_);
    call.offset = write(step, uses, static_cast<uint32_t>(layers_.size()));
    method_.steps.push_back(call);
  }
  /// Appends an array to the last step's constants.
  template <class T>
  void append(const std::vector<T>& numbers) {
    append_bytes(numbers.data(), numbers.size() * sizeof(T));
  }

  void add_output(BufferId buffer) { outputs_.push_back(buffer); }
  Status check_limits(Diagnostic& diag) const;
  Status finish(CompiledMethod& method, Diagnostic& diag) &&;

 private:
  struct WaitingInput {
    size_t index;
    std::optional<Encoding> encoding;
  };

  template <class Step>
  uint32_t write(const Step& step, std::initializer_list<Use> uses, uint32_t time) {
    const size_t start = method_.constants.size();
    append_bytes(&step, sizeof(step));
    for (const Use& use : uses) {
      const ptrdiff_t member =
          reinterpret_cast<const char*>(&use.place) - reinterpret_cast<const char*>(&step);
      places_.emplace_back(start + static_cast<size_t>(member), use.buffer);
      buffers_[use.buffer].life.include(time);
    }
    return static_cast<uint32_t>(start);
  }
  void append_bytes(const void* bytes, size_t count);
  void store_input(VarId id, const DimOrder& order);

  const Graph& graph_;
  CompiledMethod method_;
  std::vector<CompiledCall<micro::InputFunction>> inputs_;
  std::vector<OverlapBuffer> buffers_;
  std::vector<std::pair<size_t, BufferId>> places_;  // In the constants.
  std::vector<BufferId> outputs_;
  std::unordered_map<VarId, Placed> placed_;
  std::unordered_map<VarId, WaitingInput> waiting_;
  std::vector<std::string> layers_;  // By step.
  std::string layer_;
};

}  // namespace wick::opt
