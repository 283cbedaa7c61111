#include "optimizer/passes/views.h"

namespace wick::opt {

Argument append_size(Graph& graph, std::vector<Node>& nodes, VarId tensor, int dim) {
  if (!graph.type(tensor).dynamic)
    return Argument::of_int(graph.type(tensor).sizes[static_cast<size_t>(dim)]);
  const VarId size = graph.add_scalar();
  nodes.push_back(Node::call("aten::sym_size.int", {Argument::tensor(tensor), Argument::of_int(dim),
                                                    Argument::scalar(size, Access::Write)}));
  return Argument::scalar(size);
}

void append_view(Graph& graph, std::vector<Node>& nodes, VarId base, const std::vector<int>& dims,
                 VarId out) {
  Argument sizes = Argument::list(Kind::IntList, {});
  for (const int dim : dims)
    sizes.members.push_back(dim == kUnitDim ? Argument::of_int(1) : append_size(graph, nodes, base, dim));
  nodes.push_back(Node::view(base, std::move(sizes), out));
}

}  // namespace wick::opt
