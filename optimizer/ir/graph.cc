#include "optimizer/ir/graph.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <wick/operators.h>

#include "kernels/core/cursor.h"
#include "runtime/file/flatbuffer.h"
#include "runtime/load/linker.h"

namespace wick::opt {
namespace {

// Only the count of a dynamic tensor's elements is held to its bounds, so a dimension of 1 can grow.
bool lies_in(const TensorType& type, const uint8_t* order) {
  return type.dynamic ? std::equal(type.dim_order.begin(), type.dim_order.end(), order)
                      : same_layout(type.shape(), type.dim_order.data(), order);
}

}  // namespace

DimOrder c_order(size_t rank) { return {kCOrder, kCOrder + rank}; }

int32_t Encoding::level_of(double real) const {
  const float steps = std::nearbyint(static_cast<float>(real) * (1 / scale));
  return static_cast<int32_t>(std::clamp<double>(static_cast<double>(steps) + zero_point, low, high));
}

TensorType TensorType::in_c_order(DType dtype, std::vector<int32_t> sizes, bool dynamic) {
  DimOrder order = c_order(sizes.size());
  return {dtype, std::move(sizes), std::move(order), dynamic};
}

bool TensorType::is_contiguous() const { return lies_in(*this, kCOrder); }

std::string TensorType::describe() const {
  std::string text = std::string(dtype_name(dtype)) + (dynamic ? "[<= " : "[");
  for (size_t dim = 0; dim < rank(); ++dim) text += (dim > 0 ? ", " : "") + std::to_string(sizes[dim]);
  return text + "]";
}

bool operator==(const TensorType& a, const TensorType& b) {
  return a.dtype == b.dtype && a.sizes == b.sizes && a.dynamic == b.dynamic && lies_in(a, b.dim_order.data());
}

bool lie_alike(const TensorType& a, const TensorType& b) {
  if (a.dtype != b.dtype) return false;
  if (a.dynamic || b.dynamic) return a.is_contiguous() && b.is_contiguous();
  const auto walk = [](const TensorType& type) {
    return Cursor(type.shape(), dense_strides(type.shape(), type.dim_order.data()));
  };
  return a.numel() == b.numel() && (a.numel() == 0 || walk(a).walks_like(walk(b)));
}

std::optional<int64_t> Argument::as_int() const {
  if (var != kNoVar || (kind != Kind::Int && kind != Kind::Bool)) return std::nullopt;
  return literal.as_int();
}

std::optional<double> Argument::as_double() const {
  if (var == kNoVar && kind == Kind::Double) return literal.as_double();
  const std::optional<int64_t> number = as_int();
  return number ? std::optional(static_cast<double>(*number)) : std::nullopt;
}

std::optional<std::vector<int64_t>> Argument::as_ints() const {
  if (kind != Kind::IntList) return std::nullopt;
  std::vector<int64_t> numbers;
  for (const Argument& member : members) {
    const std::optional<int64_t> number = member.as_int();
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

Node Node::call(std::string_view name, std::vector<Argument> args) {
  Node node;
  node.op = find_operator(all_operators(), name, {});
  node.args = std::move(args);
  return node;
}

Node Node::view(VarId base, Argument sizes, VarId out) {
  return call("executorch_prim::et_view.default",
              {Argument::tensor(base), std::move(sizes), Argument::tensor(out, Access::Write)});
}

std::string Node::name() const {
  switch (kind) {
    case NodeKind::Kernel: break;
    case NodeKind::Delegate: return "delegate";
    case NodeKind::Move: return "move";
    case NodeKind::JumpIfFalse: return "jump";
    case NodeKind::Label: return "label";
    case NodeKind::Free: return "free";
  }
  if (op != nullptr) return op->name;
  if (exported_operator == nullptr) return "no operator";
  const std::string overload(text_of(exported_operator->overload()));
  return std::string(text_of(exported_operator->name())) + (overload.empty() ? "" : ".") + overload;
}

VarId Node::sole_result() const {
  VarId result = kNoVar;
  size_t count = 0;
  for (const Argument& argument : args) {
    if (argument.access == Access::Update) return kNoVar;
    if (argument.access == Access::Read) continue;
    result = argument.var;
    ++count;
  }
  return count == 1 ? result : kNoVar;
}

std::string_view Graph::name() const { return text_of(exported->name()); }

uint64_t Graph::arena_bytes() const {
  return std::accumulate(arena_sizes.begin(), arena_sizes.end(), uint64_t{0}, saturating_add);
}

void Graph::remove_nodes(const std::vector<bool>& is_removed) {
  const auto removed = [&](const Node& node) {
    return is_removed[static_cast<size_t>(&node - nodes.data())];
  };
  nodes.erase(std::remove_if(nodes.begin(), nodes.end(), removed), nodes.end());
}

VarId Graph::add_temporary(TensorType type) {
  type.encoding.reset();
  type.proven.clear();
  for (size_t dim = 0; type.dynamic && dim < type.rank(); ++dim)
    type.proven.push_back({static_cast<VarId>(vars.size()), static_cast<int64_t>(dim)});
  Var& var = vars.emplace_back();
  var.type = std::move(type);
  var.place.arena = 1;
  return static_cast<VarId>(vars.size() - 1);
}

VarId Graph::add_constant(TensorType type, Data data) {
  Var& var = vars.emplace_back();
  var.role = Role::Constant;
  var.type = std::move(type);
  var.data = std::move(data);
  return static_cast<VarId>(vars.size() - 1);
}

VarId Graph::add_scalar() {
  Var& var = vars.emplace_back();
  var.role = Role::Scalar;
  var.initial = Value::of_int(0);
  return static_cast<VarId>(vars.size() - 1);
}

}  // namespace wick::opt
