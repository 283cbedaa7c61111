#include "optimizer/emit/writer.h"

#include <algorithm>
#include <map>
#include <tuple>

#include <wick/xnnpack.h>

#include "backends/xnnpack/payload/kinds.h"
#include "kernels/core/blocks.h"
#include "kernels/core/dtypes.h"
#include "kernels/core/half.h"
#include "kernels/dot/product.h"
#include "optimizer/emit/saved_flags.h"
#include "optimizer/emit/segment_table.h"
#include "optimizer/import/payloads/lift_payloads.h"
#include "optimizer/ir/fused_layers.h"
#include "optimizer/ir/uses.h"
#include "runtime/extend/backend.h"
#include "runtime/file/flatbuffer.h"

namespace wick::opt {
namespace {

using flatbuffers::Offset;

// Each row of a panel is read as one cache line.
uint32_t alignment_of(const TensorType& type) {
  const bool may_be_panels = is_floating(type.dtype) && type.rank() == 3 && type.sizes[2] == dot::kPanel;
  return may_be_panels ? kCacheLine : kAlignment;
}

// A band of a dynamic image has that, and packs its weights like any other.
Node without_computed_padding(Node layer) {
  for (Argument& argument : layer.args) {
    for (Argument& member : argument.members) member = Argument::of_int(member.as_int().value_or(0));
  }
  return layer;
}

// The weights that one pack step reads, and nothing after it.
std::vector<bool> find_read_once(const Graph& graph) {
  // Layers pack a filter alike if they have the same groups and, if transposed, strides. Bands of one layer
  // do.
  std::map<std::tuple<VarId, int64_t, int64_t, int64_t>, uint32_t> alike;
  std::vector<bool> is_read_once(graph.vars.size());
  if (!graph.is_lifted) return is_read_once;
  const Uses uses(graph);
  for (const Node& node : graph.nodes) {
    const std::optional<FusedLayer> layer =
        node.is_fused() ? fused_layer_of(graph, without_computed_padding(node)) : std::nullopt;
    if (!layer || layer->kind == FusedLayer::Kind::DynamicDot) continue;
    for (const VarId id : {layer->expansion.weights, layer->depthwise.weights, layer->last.weights}) {
      if (id == kNoVar || graph.type(id).rank() == 3) continue;
      const auto phases = [&](size_t axis) { return layer->is_transposed ? layer->window[axis].stride : 0; };
      is_read_once[id] = uses.read_count(id) == ++alike[{id, layer->groups, phases(0), phases(1)}];
    }
  }
  return is_read_once;
}

class MethodWriter {
 public:
  MethodWriter(const Graph& graph, Destination destination, SegmentTable& segments,
               flatbuffers::FlatBufferBuilder& builder)
      : graph_(graph),
        destination_(destination),
        segments_(segments),
        builder_(builder),
        is_read_once_(find_read_once(graph)),
        slot_of_(graph.vars.size(), -1) {}

  Offset<fb::Method> write() {
    // In a method as it was exported, only their order tells a constant from a view of it.
    for (VarId id = 0; id < graph_.vars.size() && !graph_.is_lifted; ++id) slot(id);
    const std::vector<int32_t> inputs = slots(graph_.inputs);
    // State is kept even if nothing reads it here: the app or another method may.
    for (VarId id = 0; id < graph_.vars.size(); ++id) {
      if (graph_.vars[id].role == Role::State) slot(id);
    }
    const std::vector<bool> is_silent = find_silent_nodes(graph_);
    std::map<uint32_t, int32_t> targets;
    int32_t count = 0;
    for (size_t i = 0; i < graph_.nodes.size(); ++i) {
      if (graph_.nodes[i].kind == NodeKind::Label) targets[graph_.nodes[i].label] = count;
      count += is_silent[i] ? 0 : 1;
    }
    std::vector<Offset<fb::Instruction>> instructions;
    for (size_t i = 0; i < graph_.nodes.size(); ++i) {
      if (!is_silent[i]) instructions.push_back(instruction(graph_.nodes[i], targets));
    }
    const std::vector<int32_t> outputs = slots(graph_.outputs);

    const std::vector<int32_t> none;
    const std::vector chains{fb::CreateChainDirect(builder_, &none, &none, &instructions)};
    const fb::Nesting* nesting = graph_.exported->nesting();
    const auto nesting_copy =
        fb::CreateNesting(builder_, string(nesting != nullptr ? text_of(nesting->inputs()) : ""),
                          string(nesting != nullptr ? text_of(nesting->outputs()) : ""));
    return fb::CreateMethod(
        builder_, string(graph_.name()), nesting_copy, builder_.CreateVector(values_),
        builder_.CreateVector(inputs), builder_.CreateVector(outputs), builder_.CreateVector(chains),
        builder_.CreateVector(operators_), builder_.CreateVector(delegates_),
        builder_.CreateVector(std::vector<int64_t>(graph_.arena_sizes.begin(), graph_.arena_sizes.end())));
  }

 private:
  Offset<flatbuffers::String> string(std::string_view text) {
    return builder_.CreateString(text.empty() ? "" : text.data(), text.size());
  }

  template <class Body>
  int32_t add_value(Offset<Body> body) {
    values_.push_back(fb::CreateValue(builder_, fb::ValueBodyTraits<Body>::enum_value, body.Union()));
    return static_cast<int32_t>(values_.size() - 1);
  }

  int32_t add_literal(const Value& value) {
    switch (value.kind()) {
      case Kind::Int: return add_value(fb::CreateInt(builder_, value.as_int()));
      case Kind::Bool: return add_value(fb::CreateBool(builder_, value.as_bool()));
      case Kind::Double: {
        builder_.ForceDefaults(true);  // Or -0.0 would be taken for the default, and dropped.
        const auto body = fb::CreateDouble(builder_, value.as_double());
        builder_.ForceDefaults(false);
        return add_value(body);
      }
      case Kind::String: return add_value(fb::CreateString(builder_, string(value.as_string())));
      case Kind::DoubleList: return add_value(fb::CreateDoubleList(builder_, vector(value.items<double>())));
      case Kind::BoolList: return add_value(fb::CreateBoolList(builder_, vector(value.items<uint8_t>())));
      default: return add_value(fb::CreateNull(builder_));
    }
  }

  template <class T>
  Offset<flatbuffers::Vector<T>> vector(Span<const T> items) {
    return builder_.CreateVector(std::vector<T>(items.begin(), items.end()));
  }

  int32_t add_tensor(const Var& var, bool is_read_once) {
    const bool has_bytes = !var.is_external && !var.data.blob.bytes.empty() &&
                           (var.role == Role::Constant || var.role == Role::State);
    const bool is_named = has_bytes && var.role == Role::Constant && destination_ == Destination::Memory;
    uint32_t data_index = 0;
    if (has_bytes && !is_named)
      data_index = var.role == Role::State ? segments_.add_state(var.data)
                                           : segments_.add_constant(var.data, alignment_of(var.type));

    Offset<fb::TensorExtras> extras;
    if (var.is_external || is_named) {
      extras = fb::CreateTensorExtras(
          builder_, 0, string(is_named ? segments_.add_named(var.data, is_read_once) : var.data.key),
          fb::TensorLocation::External);
    } else if (!var.name.empty()) {
      extras = fb::CreateTensorExtras(builder_, 0, string(var.name));
    }
    Offset<fb::Placement> placement;
    if (var.is_planned()) {
      placement = fb::CreatePlacement(builder_, var.place.arena, static_cast<uint32_t>(var.place.offset),
                                      static_cast<uint32_t>(var.place.offset >> 32));
    }
    const auto sizes = shared(sizes_, var.type.sizes);
    const auto order = shared(orders_, var.type.dim_order);
    return add_value(fb::CreateTensor(
        builder_, static_cast<int8_t>(var.type.dtype), 0, sizes, order, false, data_index, placement, 0,
        var.type.dynamic ? fb::Dynamism::Bounded : fb::Dynamism::Static, extras));
  }

  template <class T>
  Offset<flatbuffers::Vector<T>> shared(std::map<std::vector<T>, Offset<flatbuffers::Vector<T>>>& written,
                                        const std::vector<T>& items) {
    auto& offset = written[items];
    if (offset.IsNull()) offset = builder_.CreateVector(items);
    return offset;
  }

  int32_t slot(VarId id) {
    const Var& var = graph_.vars[id];
    if (slot_of_[id] < 0)
      slot_of_[id] = var.is_tensor() ? add_tensor(var, is_read_once_[id]) : add_literal(var.initial);
    return slot_of_[id];
  }

  // No instruction assigns a literal, so equal numbers and equal lists of them share a slot.
  int32_t slot(const Argument& argument) {
    if (argument.var != kNoVar) return slot(argument.var);
    if (argument.kind == Kind::TensorList)
      return add_value(fb::CreateTensorList(builder_, builder_.CreateVector(slots(argument.members))));
    if (argument.kind == Kind::OptionalTensorList) {
      return add_value(
          fb::CreateOptionalTensorList(builder_, builder_.CreateVector(slots(argument.members))));
    }
    if (argument.kind == Kind::IntList) {
      const std::vector<int32_t> members = slots(argument.members);
      const auto [entry, is_new] = int_lists_.emplace(members, 0);
      if (is_new)
        entry->second = add_value(fb::CreateIntList(
            builder_, builder_.CreateVector(std::vector<int64_t>(members.begin(), members.end()))));
      return entry->second;
    }
    if (!argument.literal.is_assignable()) return add_literal(argument.literal);
    const int64_t bits = argument.kind == Kind::Double ? bit_cast<int64_t>(argument.literal.as_double())
                                                       : argument.literal.as_int();
    const auto [entry, is_new] = numbers_.emplace(std::pair(argument.kind, bits), 0);
    if (is_new) entry->second = add_literal(argument.literal);
    return entry->second;
  }

  std::vector<int32_t> slots(const std::vector<Argument>& arguments) {
    std::vector<int32_t> result;
    result.reserve(arguments.size() + 1);
    for (const Argument& argument : arguments) result.push_back(slot(argument));
    return result;
  }

  int32_t operator_index(const Node& node) {
    const std::string name = node.name();
    const auto [entry, is_new] = operator_indices_.emplace(name, static_cast<int32_t>(operators_.size()));
    const size_t dot = std::min(name.rfind('.'), name.size());
    if (is_new)
      operators_.push_back(fb::CreateOperator(builder_, string(name.substr(0, dot)),
                                              string(name.substr(std::min(dot + 1, name.size())))));
    return entry->second;
  }

  // Its constants go to the named data, where delegates can share them.
  Data payload_of(const Node& node) {
    xnn::Graph subgraph = *node.subgraph;
    bool is_static = true;
    for_each_read(node, [&](VarId id) { is_static = is_static && !graph_.type(id).dynamic; });
    std::vector<bool> is_filter(subgraph.values.size());
    for (const xnn::Node& inner : subgraph.nodes) {
      if (xnn::has_filter(inner.kind)) is_filter[inner.inputs[1]] = true;
    }
    for (size_t i = 0; i < subgraph.values.size(); ++i) {
      xnn::Value& value = subgraph.values[i];
      if (value.role == xnn::Role::Constant && value.data.key.empty())
        value.data.key = segments_.add_named(value.data, is_static && is_filter[i]);
      if (xnn::is_per_channel(value.type) && value.quantization.scales.key.empty())
        value.quantization.scales.key = segments_.add_named(value.quantization.scales);
    }
    return Data::own(xnn::write_payload(subgraph));
  }

  int32_t delegate_index(const Node& node) {
    const fb::Delegate* exported = node.exported_delegate;
    const auto [entry, is_new] = delegate_indices_.emplace(exported, 0);
    if (exported != nullptr && !is_new) return entry->second;
    std::vector<Offset<fb::CompileSpec>> specs;
    for (const fb::CompileSpec& spec : tables_of(exported != nullptr ? exported->compile_specs() : nullptr)) {
      specs.push_back(
          fb::CreateCompileSpec(builder_, string(text_of(spec.key())), vector(span_of(spec.value()))));
    }
    const uint32_t segment =
        segments_.add_payload(exported != nullptr ? Data::borrow(node.exported_payload) : payload_of(node));
    delegates_.push_back(fb::CreateDelegate(
        builder_, string(exported != nullptr ? text_of(exported->backend()) : xnnpack_backend().id),
        fb::CreatePayloadReference(builder_, fb::PayloadLocation::Segment, segment),
        builder_.CreateVector(specs)));
    return entry->second = static_cast<int32_t>(delegates_.size() - 1);
  }

  template <class Body>
  Offset<fb::Instruction> wrap(Offset<Body> body) {
    return fb::CreateInstruction(builder_, fb::InstructionBodyTraits<Body>::enum_value, body.Union());
  }

  Offset<fb::Instruction> instruction(const Node& node, const std::map<uint32_t, int32_t>& targets) {
    std::vector<int32_t> args = slots(node.args);
    switch (node.kind) {
      case NodeKind::Kernel:
        if (graph_.is_lifted && !node.has(kNoReturnSlot)) args.push_back(slot(return_slot(node)));
        return wrap(fb::CreateKernelCallDirect(builder_, operator_index(node), &args));
      case NodeKind::Delegate:
        return wrap(fb::CreateDelegateCallDirect(builder_, delegate_index(node), &args));
      case NodeKind::Move: return wrap(fb::CreateMove(builder_, args[0], args[1]));
      case NodeKind::JumpIfFalse:
        return wrap(fb::CreateJumpIfFalse(builder_, args[0], targets.find(node.label)->second));
      default: return wrap(fb::CreateFree(builder_, args[0]));
    }
  }

  const Graph& graph_;
  Destination destination_;
  SegmentTable& segments_;
  flatbuffers::FlatBufferBuilder& builder_;
  std::vector<bool> is_read_once_;
  std::vector<int32_t> slot_of_;
  std::vector<Offset<fb::Value>> values_;
  std::vector<Offset<fb::Operator>> operators_;
  std::vector<Offset<fb::Delegate>> delegates_;
  std::map<std::string, int32_t> operator_indices_;
  std::map<const fb::Delegate*, int32_t> delegate_indices_;
  std::map<std::pair<Kind, int64_t>, int32_t> numbers_;
  std::map<std::vector<int32_t>, int32_t> int_lists_;
  std::map<std::vector<int32_t>, Offset<flatbuffers::Vector<int32_t>>> sizes_;
  std::map<DimOrder, Offset<flatbuffers::Vector<uint8_t>>> orders_;
};

}  // namespace

Argument return_slot(const Node& node) {
  std::vector<Argument> results;
  std::copy_if(node.args.begin(), node.args.end(), std::back_inserter(results),
               [](const Argument& a) { return a.access == Access::Write; });
  if (node.has(kInPlace)) return node.args[0];
  return results.size() == 1 ? results[0] : Argument::list(Kind::TensorList, std::move(results));
}

std::vector<bool> find_silent_nodes(const Graph& graph) {
  std::vector<bool> is_placed(graph.vars.size(), true);  // Whether its data is surely at its place.
  std::vector<bool> is_silent;
  for (const Node& node : graph.nodes) {
    if (node.kind == NodeKind::Move && node.args[1].var != kNoVar) is_placed[node.args[1].var] = false;
    bool silent = node.kind == NodeKind::Label;
    if (graph.is_lifted && node.is_view()) {
      const Var& base = graph.vars[node.args[0].var];
      const VarId view = node.args.back().var;
      silent = is_placed[node.args[0].var] && base.is_planned() && !base.type.dynamic &&
               !graph.type(view).dynamic && node.args[1].as_ints();
      is_placed[view] = silent;
    }
    is_silent.push_back(silent);
  }
  return is_silent;
}

ProgramImage write_program(const Program& source, const std::vector<const Graph*>& methods,
                           Destination destination) {
  flatbuffers::FlatBufferBuilder builder;
  SegmentTable segments(
      source, destination,
      destination == Destination::File ? find_spent_keys(source, methods) : std::set<std::string>());
  if (destination == Destination::File) {
    const bool keeps = std::any_of(methods.begin(), methods.end(),
                                   [](const Graph* graph) { return graph->keeps_delegates; });
    segments.add_named(kFormatVersionKey,
                       Data::copy(std::vector{kFormatVersion, keeps ? kKeepsDelegates : 0}));
  }
  std::vector<Offset<fb::Method>> written;
  written.reserve(methods.size());
  for (const Graph* graph : methods)
    written.push_back(MethodWriter(*graph, destination, segments, builder).write());
  return std::move(segments).finish(builder, written);
}

}  // namespace wick::opt
