// All that `wick inspect` finds out, as plain data. It borrows from the model's files.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <wick/program.h>

#include "optimizer/ir/graph.h"
#include "optimizer/plan/footprint.h"

namespace wick::cli {

struct OperatorUse {
  std::string name;
  size_t calls = 0;
  bool is_missing = false;
};

/// The delegates of one backend.
struct BackendUse {
  std::string name;
  size_t delegates = 0;
  bool is_missing = false;
  /// Of the payloads that could be read.
  std::vector<OperatorUse> operators;
};

/// A tensor's place in an arena, and how long it is needed there.
struct PlannedTensor {
  enum class Use : uint8_t { Temporary, Input, Output, State };

  opt::Place place;
  uint64_t bytes = 0;
  /// Time is counted in columns: 0 is for setting the inputs, i + 1 for instruction i, and the last for
  /// reading the outputs.
  size_t first = 0;
  size_t last = 0;
  Use use = Use::Temporary;
  std::string description;
};

/// What a load takes besides the arenas, with dynamic tensors at their bounds. Each is empty if unknown.
struct LoadedMemory {
  std::optional<uint64_t> table_bytes;
  std::optional<uint64_t> scratch_bytes;
  /// False if a call can be sized only by a run, and so may need more.
  bool scratch_is_exact = true;
  /// Measured on the heap: packed weights, workspace and operators.
  std::optional<uint64_t> delegate_bytes;
};

/// One way to run a method: as it is in the file, or optimized.
struct PlanReport {
  const char* title = "";
  opt::Footprint footprint;
  std::vector<uint64_t> arenas;
  LoadedMemory memory;
  /// Roughly, the part of the delegates' memory that grows with the shapes.
  double delegate_bytes_for_shapes = 0;
  /// The most called first.
  std::vector<OperatorUse> operators;
  std::vector<BackendUse> backends;
  std::vector<PlannedTensor> tensors;
};

struct Weights {
  uint64_t bytes = 0;
  /// The part of them that lies in .ptd files.
  uint64_t external_bytes = 0;
  /// False if there are more, in a delegate that could not be read.
  bool is_complete = true;
};

struct StateReport {
  opt::Var buffer;
  bool is_shared = false;
  /// Whether the model stores one. If not, it starts as zeros.
  bool has_first_value = false;
};

struct MethodReport {
  MethodInfo info;
  /// Why wick cannot run it, as an error would say. Empty if it can.
  std::string problem;
  /// Why a method that can run has no optimized plan.
  std::string not_optimized_because;
  std::vector<StateReport> state;
  Weights weights;
  /// Empty for a method that uses a part of the format that wick does not support.
  std::optional<PlanReport> as_is;
  std::optional<PlanReport> optimized;

  /// All that a session of the method holds at once.
  uint64_t peak_bytes(const PlanReport& plan) const {
    const LoadedMemory& memory = plan.memory;
    uint64_t total = plan.footprint.arena_bytes;
    for (const uint64_t part :
         {weights.bytes, memory.scratch_bytes.value_or(0), memory.table_bytes.value_or(0),
          memory.delegate_bytes.value_or(plan.footprint.workspace_bytes)})
      total = opt::saturating_add(total, part);
    return total;
  }

  std::vector<const PlanReport*> plans() const {
    std::vector<const PlanReport*> result;
    if (as_is) result.push_back(&*as_is);
    if (optimized) result.push_back(&*optimized);
    return result;
  }
};

struct ModelReport {
  std::string path;
  size_t threads = 0;
  std::vector<MethodReport> methods;
};

std::string to_text(const ModelReport& report);
std::string to_json(const ModelReport& report);
/// Each arena of each plan, as offset against time.
std::string to_svg(const ModelReport& report);

}  // namespace wick::cli
