#pragma once

#include <wick/program.h>

#include "optimizer/ir/graph.h"

namespace wick::opt {

/// A method as a graph that is not yet lifted. Written back, it is the same method, provided that
/// check_supported() takes all its tensors. `custom` has the app's operators, for names that wick lacks.
/// A CpuBackend delegate becomes the calls that it holds.
Status decode(const Program& program, MethodInfo method, Span<const DataFile> data_files,
              Span<const Op* const> custom, Graph& graph, Diagnostic& diag);

/// Whether it calls operators that only decode() knows, or has state that only decode() finds a place for.
bool has_operators_to_replace(const fb::Method& method);
/// Whether decode() gives other instructions than the file has, as wick cannot run those.
bool is_rewritten_by_decoding(const fb::Method& method);

}  // namespace wick::opt
