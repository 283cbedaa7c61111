// Every kernel is right in every dim order, so the choice made here is about speed alone.
#include "optimizer/ir/fused_layers.h"
#include "optimizer/ir/patterns.h"
#include "optimizer/lower/delegation/partition.h"
#include "optimizer/lower/delegation/selection.h"
#include "optimizer/lower/delegation/subgraph_builder.h"

namespace wick::opt {
namespace {

// Whether a kernel takes channels-last tensors as they are, and its result does not depend on their strides.
bool is_indifferent(const Graph& graph, const Uses& uses, const Node& node) {
  if (const std::optional<Pool> pool = pool_of(graph, node))
    return pool->indices == kNoVar || uses.read_count(pool->indices) == 0;
  return node.has(kAnyDimOrder) &&
         (is_position_blind(node) || norm_of(node) ||
          is_one_of(node, {"aten::cat.out", "aten::slice_copy.Tensor_out", "aten::split_with_sizes_copy.out",
                           "aten::permute_copy.out", "aten::select_copy.int_out", "aten::constant_pad_nd.out",
                           "aten::reflection_pad2d.out", "aten::replication_pad2d.out",
                           "aten::upsample_nearest2d.vec_out", "aten::upsample_bilinear2d.vec_out",
                           "aten::pixel_shuffle.out", "aten::mean.out", "aten::avg_pool2d.out",
                           "aten::_adaptive_avg_pool2d.out", "aten::sym_size.int", "aten::_to_copy.out",
                           "wick::integer_max_pool2d.out", "wick::integer_avg_pool2d.out",
                           "wick::integer_table.out"}));
}

}  // namespace

void choose_layouts(Graph& graph, const Uses& uses, const std::vector<Choice>& choices) {
  // `is_wanted`: a node that needs channels-last reads it, or reads something made from it on the way there.
  std::vector<bool> is_pinned(graph.vars.size());
  std::vector<bool> is_wanted(graph.vars.size());
  for (size_t i = choices.size(); i-- > 0;) {
    const Node& node = graph.nodes[i];
    const Choice& choice = choices[i];
    if (choice.is_absorbed) continue;
    const bool is_fused = is_own_convolution(graph, node);
    const bool pins = choice.candidate ? choice.candidate->layout == Layout::C
                                       : !is_fused && !is_indifferent(graph, uses, node);
    bool wants = choice.candidate ? choice.candidate->layout == Layout::ChannelsLast : is_fused;
    const auto note = [&](VarId id) {
      wants = wants || (is_wanted[id] && !pins);
      is_pinned[id] = is_pinned[id] || pins;
      is_wanted[id] = is_wanted[id] || is_fused;
    };
    choice.candidate ? note(choice.candidate->output) : for_each_write(node, note);
    for_each_chosen_read(node, choice, [&](VarId id) {
      is_pinned[id] = is_pinned[id] || pins;
      is_wanted[id] = is_wanted[id] || wants;
    });
  }

  // `is_natural`: it comes out channels-last at no cost.
  std::vector<bool> is_natural(graph.vars.size());
  for (size_t i = 0; i < choices.size(); ++i) {
    const Node& node = graph.nodes[i];
    const Choice& choice = choices[i];
    if (choice.is_absorbed) continue;
    bool natural = choice.candidate ? choice.candidate->layout == Layout::ChannelsLast
                                    : node.is("aten::permute_copy.out") || is_own_convolution(graph, node);
    for_each_chosen_read(node, choice, [&](VarId id) {
      natural = natural || is_natural[id] || graph.type(id).dim_order == channels_last();
    });
    const auto choose = [&](VarId id) {
      Var& var = graph.vars[id];
      if (!natural || var.type.rank() != 4) return;
      is_natural[id] = choice.candidate.has_value();
      if (is_wanted[id] && !is_pinned[id] && var.is_planned() && !uses.is_output(id) && !uses.is_mutable(id))
        var.type.dim_order = channels_last();
    };
    choice.candidate ? choose(choice.candidate->output) : for_each_write(node, choose);
  }
}

}  // namespace wick::opt
