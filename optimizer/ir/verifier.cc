#include "optimizer/ir/verifier.h"

#include <algorithm>
#include <set>

#include "backends/xnnpack/payload/argument_order.h"
#include "optimizer/ir/joins.h"
#include "optimizer/ir/node_call.h"
#include "optimizer/ir/uses.h"

namespace wick::opt {
namespace {

std::vector<TensorType> interface_of(const Graph& graph) {
  std::vector<TensorType> types;
  for (const auto* side : {&graph.inputs, &graph.outputs}) {
    for (const Argument& argument : *side)
      types.push_back(argument.kind == Kind::Tensor ? graph.type(argument.var) : TensorType());
  }
  return types;
}

// Checks that variables exist, that reads follow writes, and that jumps have their labels.
class FlowCheck {
 public:
  FlowCheck(const Graph& graph, Diagnostic& diag) : graph_(graph), diag_(diag), written_(graph.vars.size()) {
    for (const Node& node : graph.nodes) {
      if (node.kind == NodeKind::Label) labels_.insert(node.label);
    }
  }

  Status check(const Node& node) {
    WICK_CHECK(
        diag_,
        node.kind != NodeKind::Kernel || (node.op != nullptr && node.args.size() == node.op->param_count),
        InvalidProgram, "it has no operator, or {} arguments are not the operator's", node.args.size());
    WICK_CHECK(diag_, node.kind != NodeKind::JumpIfFalse || labels_.count(node.label) > 0, InvalidProgram,
               "its target is gone");
    for (const Argument& argument : node.args) WICK_TRY(check(argument));
    for_each_write(node, [&](VarId id) { written_[id] = true; });
    return Status::Ok;
  }

  Status check(const Argument& argument) {
    Status status = Status::Ok;
    for_each_var(argument, [&](VarId id, Access access) {
      if (status == Status::Ok) status = check(id, access);
    });
    return status;
  }

 private:
  Status check(VarId id, Access access) {
    WICK_CHECK(diag_, id < graph_.vars.size(), InvalidProgram, "it uses variable {}, which does not exist",
               id);
    const Var& var = graph_.vars[id];
    WICK_CHECK(diag_, access != Access::Read || var.role != Role::Temporary || written_[id], InvalidProgram,
               "it reads variable {}, a {}, which nothing has written", id, var.type.describe());
    if (var.role != Role::Constant) return Status::Ok;
    WICK_CHECK(diag_, access == Access::Read, InvalidProgram, "it writes variable {}, which is a constant",
               id);
    WICK_CHECK(diag_, var.is_external || var.data.blob.bytes.size() == var.type.nbytes(), InvalidProgram,
               "variable {}, a {}, has {} bytes of data", id, var.type.describe(),
               var.data.blob.bytes.size());
    return Status::Ok;
  }

  const Graph& graph_;
  Diagnostic& diag_;
  std::vector<bool> written_;
  std::set<uint32_t> labels_;
};

Status check_subgraph(const Graph& graph, const Node& node, Diagnostic& diag) {
  WICK_TRY(xnn::check_graph(*node.subgraph, diag));
  for (const xnn::Value& value : node.subgraph->values) {
    if (value.role != xnn::Role::Input && value.role != xnn::Role::Output) continue;
    const Access access = value.role == xnn::Role::Input ? Access::Read : Access::Write;
    WICK_CHECK(diag, value.argument < node.args.size() && node.args[value.argument].access == access,
               InvalidProgram, "its subgraph has another idea of argument {}", value.argument);
    const TensorType& type = graph.type(node.args[value.argument].var);
    Shape in_memory;
    const uint8_t* order = xnn::argument_order(type.shape(), type.dim_order.data(), value.shape);
    for (size_t dim = 0; dim < type.rank(); ++dim) in_memory.push_back(type.sizes[order[dim]]);
    WICK_CHECK(diag,
               in_memory == value.shape && (type.dtype == DType::Float32) == (value.type == xnn::Type::F32),
               InvalidProgram, "argument {} is a {}, but its subgraph has it as {}", value.argument,
               type.describe(), value.shape);
  }
  return Status::Ok;
}

// Runs the prepare steps in order, with the method's inputs at their bounds.
class ShapeProbe {
 public:
  ShapeProbe(const Graph& graph, const Verifier::Shapes* expected, Diagnostic& diag)
      : graph_(graph), uses_(graph), expected_(expected), diag_(diag) {
    for (const Argument& input : graph.inputs) {
      if (input.kind == Kind::Tensor && graph.type(input.var).dynamic)
        shapes_[input.var] = graph.type(input.var).shape();
    }
  }

  bool is_static(const Node& node) const {
    bool result = true;
    for_each_read(
        node, [&](VarId id) { result = result && graph_.vars[id].is_tensor() && !graph_.type(id).dynamic; });
    return result;
  }

  Status check(const Node& node) {
    if (node.kind == NodeKind::Delegate) return check_delegate(node);
    if (is_jumped_over(node)) return Status::Ok;
    bool known = node.kind == NodeKind::Kernel;
    for_each_read(node, [&](VarId id) { known = known && is_known(id); });
    if (!known) return Status::Ok;

    NodeCall call(graph_, node);
    Status status = Status::Ok;
    for_each_read(node, [&](VarId id) {
      if (!graph_.vars[id].is_tensor()) call.slot(id).assign(scalars_[id]);
      if (graph_.type(id).dynamic && status == Status::Ok)
        status = call.slot(id).as_tensor().resize(shapes_[id], diag_);
    });
    Context ctx(diag_, nullptr, nullptr, nullptr);
    if (status == Status::Ok) status = call.call().infer(ctx);
    for_each_write(node, [&](VarId id) {
      if (status == Status::Ok && !node.has(kDataDependent) && !uses_.is_mutable(id))
        status = record(id, call.slot(id));
    });
    return status;
  }

  Verifier::Shapes take_shapes() { return std::move(shapes_); }

 private:
  bool is_known(VarId id) const {
    return graph_.vars[id].is_tensor() ? !graph_.type(id).dynamic || shapes_.count(id) > 0
                                       : scalars_.count(id) > 0;
  }

  // A bound can be more than the inputs' bounds lead to, and then the last bands do not run.
  bool is_jumped_over(const Node& node) {
    if (node.kind == NodeKind::Label) passed_labels_.insert(node.label);
    if (jump_target_ && passed_labels_.count(*jump_target_) > 0) jump_target_.reset();
    if (node.kind == NodeKind::JumpIfFalse && !jump_target_ && has_dynamic_bands_) {
      const auto condition = scalars_.find(node.args[0].var);
      if (condition != scalars_.end() && condition->second.as_int() == 0) jump_target_ = node.label;
    }
    if (!jump_target_ || is_static(node)) return false;
    for_each_write(node, [&](VarId id) {
      if (graph_.type(id).dynamic && expected_shape(id) == nullptr) shapes_[id] = graph_.type(id).shape();
    });
    return true;
  }

  const Shape* expected_shape(VarId id) const {
    if (expected_ == nullptr) return nullptr;
    const auto found = expected_->find(id);
    return found != expected_->end() ? &found->second : nullptr;
  }

  Status record(VarId id, const Value& slot) {
    if (!graph_.vars[id].is_tensor()) scalars_[id] = slot;
    if (!graph_.type(id).dynamic) return Status::Ok;
    const Shape shape = slot.as_tensor().shape();
    const Shape* expected = expected_shape(id);
    WICK_CHECK(diag_, expected == nullptr || *expected == shape, InvalidProgram,
               "it gives variable {} the shape {}, but that was {}", id, shape, *expected);
    shapes_[id] = shape;
    return Status::Ok;
  }

  // The backend checks the shapes inside a subgraph against those that it declares for its outputs.
  Status check_delegate(const Node& node) {
    for_each_write(node, [&](VarId id) {
      if (const Shape* expected = expected_shape(id)) shapes_[id] = *expected;
    });
    return node.subgraph != nullptr ? check_subgraph(graph_, node, diag_) : Status::Ok;
  }

  const Graph& graph_;
  Uses uses_;
  const Verifier::Shapes* expected_;
  Diagnostic& diag_;
  Verifier::Shapes shapes_;
  std::unordered_map<VarId, Value> scalars_;
  const bool has_dynamic_bands_ = has_dynamic_bands(graph_);
  std::optional<uint32_t> jump_target_;
  std::set<uint32_t> passed_labels_;
};

}  // namespace

Status blame(const Graph& graph, const char* pass, size_t node, Diagnostic& diag) {
  if (node < graph.nodes.size()) {
    WICK_MESSAGE(Prepend, diag, "after the pass '{}', node {} of '{}' ({}) is wrong: ", pass, node,
                 graph.name(), graph.nodes[node].name());
  } else {
    WICK_MESSAGE(Prepend, diag, "after the pass '{}', the inputs or outputs of '{}' are wrong: ", pass,
                 graph.name());
  }
  return Status::InvalidProgram;
}

Status Verifier::start(const Graph& graph, Diagnostic& diag) {
  for (const Var& var : graph.vars) types_.push_back(var.type);
  interface_ = interface_of(graph);
  ShapeProbe probe(graph, nullptr, diag);
  for (const Node& node : graph.nodes) {
    const Status status = probe.check(node);
    if (probe.is_static(node)) WICK_TRY_AT(diag, status, "{}: ", node.name());
    runs_at_bounds_ = runs_at_bounds_ && status == Status::Ok;
  }
  dynamic_shapes_ = probe.take_shapes();
  return Status::Ok;
}

Status Verifier::check_node_types(const Graph& graph, const Node& node, bool reads_only_static,
                                  Diagnostic& diag) const {
  // A delegate hides the tensors between its nodes, which the file may have declared as dynamic.
  const bool may_vary = !reads_only_static || node.has(kDataDependent) || node.kind == NodeKind::Delegate;
  Status status = Status::Ok;
  for (const Argument& argument : node.args) {
    for_each_var(argument, [&](VarId id, Access access) {
      const TensorType& now = graph.type(id);
      if (id < types_.size()) {
        const TensorType& was = types_[id];
        if (now.dtype == was.dtype && now.sizes == was.sizes && now.dynamic == was.dynamic) return;
        status = WICK_FAIL(diag, InvalidProgram, "variable {} was a {}, and is now a {}", id, was.describe(),
                           now.describe());
      } else if (access == Access::Write && now.dynamic && !may_vary) {
        status = WICK_FAIL(diag, InvalidProgram, "variable {} is a {}, though it is made from static tensors",
                           id, now.describe());
      }
    });
  }
  return status;
}

Status Verifier::check(const Graph& graph, const char* pass, Diagnostic& diag) const {
  const size_t end = graph.nodes.size();
  FlowCheck flow(graph, diag);
  for (size_t i = 0; i < end; ++i) {
    if (flow.check(graph.nodes[i]) != Status::Ok) return blame(graph, pass, i, diag);
  }
  for (const Argument& output : graph.outputs) {
    if (flow.check(output) != Status::Ok) return blame(graph, pass, end, diag);
  }

  ShapeProbe probe(graph, &dynamic_shapes_, diag);
  for (size_t i = 0; i < end; ++i) {
    const Node& node = graph.nodes[i];
    const bool is_static = probe.is_static(node);
    if (check_node_types(graph, node, is_static, diag) != Status::Ok) return blame(graph, pass, i, diag);
    const bool is_telling = is_static || runs_at_bounds_ || node.kind == NodeKind::Delegate;
    if (probe.check(node) != Status::Ok && is_telling) return blame(graph, pass, i, diag);
  }

  if (interface_of(graph) == interface_) return Status::Ok;
  WICK_MESSAGE(Replace, diag, "their number, dtypes, shapes or dim orders have changed");
  return blame(graph, pass, end, diag);
}

}  // namespace wick::opt
