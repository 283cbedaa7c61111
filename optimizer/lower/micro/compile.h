// Compiles a method of static int8 layers into the steps of kernels/micro/, which firmware runs with no
// loader.
#pragma once

#include <string>
#include <vector>

#include "kernels/micro/steps.h"
#include "optimizer/ir/graph.h"

namespace wick::opt {

/// `name` is the function's, in wick::micro. `offset` is that of its constants.
template <class Function>
struct CompiledCall {
  const char* name;
  Function* function;
  uint32_t offset = 0;
};

struct CompiledMethod {
  std::vector<uint8_t> constants;
  std::vector<CompiledCall<micro::InputFunction>> inputs;
  std::vector<CompiledCall<micro::StepFunction>> steps;
  std::vector<CompiledCall<micro::StepFunction>> resets;  ///< They give the state its first contents.
  std::vector<uint32_t> outputs;                          ///< In the arena.
  uint32_t arena_bytes = 0;
  /// The layer at which the most bytes are in use.
  std::string fullest_layer;
};

/// For a graph that has been optimized for firmware. Unsupported, with the reason, if it needs the
/// interpreter.
Status compile(const Graph& graph, CompiledMethod& method, Diagnostic& diag);

/// A method with the same name, inputs and outputs and no instructions, for Method::info().
Graph declaration_of(const Graph& graph, const CompiledMethod& method);

}  // namespace wick::opt
