#include "api/session/movable.h"

#include <algorithm>
#include <unordered_map>

#include "optimizer/ir/uses.h"
#include "runtime/execute/method_state.h"

namespace wick {
namespace {

using opt::VarId;

// The tensors that share the elements of an input or an output, by the one that owns those.
class Families {
 public:
  Families(const opt::Graph& graph, size_t tensor_count) : graph_(graph), uses_(graph) {
    for (const auto* ends : {&graph.inputs, &graph.outputs}) {
      for (const opt::Argument& end : *ends) {
        if (end.kind == Kind::Tensor) ++families_[uses_.root(end.var)].ends;
      }
    }
    // Decoding numbers the tensors first, and in the file's order.
    for (VarId id = 0; id < tensor_count; ++id) {
      if (Family* family = find(id)) family->members.push_back(id);
    }
    for (const opt::Node& node : graph.nodes) {
      for_each_read(node, [&](VarId id) {
        if (Family* family = find(id)) family->is_delegated |= node.kind == opt::NodeKind::Delegate;
      });
    }
  }

  /// Empty unless the tensor has one value, in C order, which no other input or output shows.
  std::vector<uint32_t> members(const opt::Argument& end, opt::Role role) {
    if (end.kind != Kind::Tensor) return {};
    const Family& family = *find(end.var);
    const opt::Var& root = graph_.vars[uses_.root(end.var)];
    // XNNPACK reads past the end of its inputs, and is slow to take new addresses.
    const bool suits = root.role == role && root.is_planned() && family.ends == 1 && !family.is_delegated &&
                       !uses_.is_mutable(end.var) && root.type.is_contiguous() &&
                       graph_.type(end.var).is_contiguous();
    return suits ? family.members : std::vector<uint32_t>();
  }

 private:
  struct Family {
    std::vector<uint32_t> members;
    size_t ends = 0;
    bool is_delegated = false;
  };

  Family* find(VarId id) {
    const auto found = families_.find(uses_.root(id));
    return found != families_.end() ? &found->second : nullptr;
  }

  const opt::Graph& graph_;
  opt::Uses uses_;
  std::unordered_map<VarId, Family> families_;
};

}  // namespace

Movable::Movable(const Method& method, const std::vector<uint32_t>& tensors) : method_(&method) {
  if (tensors.empty()) return;
  const MethodState& state = MethodInternals::state(method);
  for (const uint32_t index : tensors)
    homes_.push_back({&state.tensors[index], state.tensors[index].storage()});
  for (uint32_t index = 0; index < state.calls.size(); ++index) {
    const Call& call = state.calls[index];
    bool is_user = false;
    for (size_t i = 0; i < call.param_count() && call.is_fixed(); ++i) {
      call.args().for_each_tensor(i, [&](const Tensor& tensor) {
        is_user |= std::binary_search(tensors.begin(), tensors.end(), &tensor - state.tensors.data());
      });
    }
    if (is_user) calls_.push_back(index);
  }
}

Status Movable::move_to(const Storage& storage, Diagnostic& diag) {
  for (const Home& home : homes_) place(*home.tensor, storage);
  return prepare_calls(diag);
}

Status Movable::move_home(Diagnostic& diag) {
  for (const Home& home : homes_) place(*home.tensor, home.storage);
  return prepare_calls(diag);
}

void Movable::place(Tensor& tensor, const Storage& storage) {
  const uint32_t version = tensor.version();
  tensor.set_storage(storage);
  is_settled_ &= tensor.version() == version;
}

Status Movable::prepare_calls(Diagnostic& diag) {
  if (is_settled_) return Status::Ok;
  MethodState& state = MethodInternals::state(*method_);
  Context ctx = state.context(diag);
  for (const uint32_t index : calls_) WICK_TRY(state.calls[index].prepare(ctx, state.config.limits));
  is_settled_ = true;
  return Status::Ok;
}

Movables find_movables(const std::optional<opt::Graph>& graph, const Method& method) {
  const MethodInfo info = method.info();
  Movables found{std::vector<Movable>(info.input_count()), std::vector<Movable>(info.output_count())};
  if (!graph) return found;
  // Each one costs a pass over the calls.
  constexpr size_t kMostOfEach = 256;
  Families families(*graph, MethodInternals::state(method).tensors.size());
  for (size_t i = 0; i < std::min(found.inputs.size(), kMostOfEach); ++i)
    found.inputs[i] = {method, families.members(graph->inputs[i], opt::Role::Input)};
  for (size_t i = 0; i < std::min(found.outputs.size(), kMostOfEach); ++i)
    found.outputs[i] = {method, families.members(graph->outputs[i], opt::Role::Temporary)};
  return found;
}

}  // namespace wick
