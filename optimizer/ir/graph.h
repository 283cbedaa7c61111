// The one graph type that all passes work on: a list of nodes in the order in which they run.
//
// Most variables are written once, and passes treat those as values. The rest (state, loop counters,
// the results of a branch) are mutable, and passes leave them and the order of their uses alone.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <wick/view.h>

#include "backends/xnnpack/payload/graph.h"
#include "runtime/op.h"
#include "schema/program_generated.h"

namespace wick::opt {

/// An index into Graph::vars. Variables are only ever added, so an id means the same in every pass.
using VarId = uint32_t;
inline constexpr VarId kNoVar = UINT32_MAX;

using xnn::Data;
using DimOrder = std::vector<uint8_t>;

DimOrder c_order(size_t rank);

inline uint64_t saturating_add(uint64_t a, uint64_t b) { return a > UINT64_MAX - b ? UINT64_MAX : a + b; }

/// What is known of one size of a tensor. A bound proves nothing, but two sizes that are equal here are
/// equal in every run.
struct Size {
  /// kNoVar for a literal; else a computed number, or the first tensor that has the size, such as an input.
  VarId var = kNoVar;
  /// The literal, or that tensor's dimension.
  int64_t number = 0;

  bool is_literal() const { return var == kNoVar; }
  friend bool operator==(const Size& a, const Size& b) { return a.var == b.var && a.number == b.number; }
  friend bool operator!=(const Size& a, const Size& b) { return !(a == b); }
};

/// What the integers of a tensor with one scale stand for.
struct Encoding {
  float scale = 1;
  int32_t zero_point = 0;
  int32_t low = 0;
  int32_t high = 0;

  /// The integer that a real number is quantized to.
  int32_t level_of(double real) const;
};

struct TensorType {
  DType dtype = DType::Float32;
  /// Upper bounds, if the tensor is dynamic. The file does not say which of them can be reached.
  std::vector<int32_t> sizes;
  DimOrder dim_order;
  bool dynamic = false;
  // The file has neither of these, and == ignores them. A pass that reads one has it worked out first.
  /// For each dimension of a dynamic tensor, by prove_sizes().
  std::vector<Size> proven = {};
  /// Of an 8-bit activation, by find_encodings().
  std::optional<Encoding> encoding = {};

  static TensorType in_c_order(DType dtype, std::vector<int32_t> sizes, bool dynamic = false);

  size_t rank() const { return sizes.size(); }
  Size size(size_t dim) const { return dynamic ? proven[dim] : Size{kNoVar, sizes[dim]}; }
  Shape shape() const { return Shape(Span<const int32_t>(sizes)); }
  uint64_t numel() const { return static_cast<uint64_t>(shape().numel()); }
  uint64_t nbytes() const { return numel() * element_size(dtype); }
  bool is_contiguous() const;

  /// Like "float32[1, 8]", with "<=" before the sizes of a dynamic tensor.
  std::string describe() const;

  friend bool operator==(const TensorType& a, const TensorType& b);
  friend bool operator!=(const TensorType& a, const TensorType& b) { return !(a == b); }
};

/// Whether a tensor of one type can be viewed as the other: both put their elements in the same places.
bool lie_alike(const TensorType& a, const TensorType& b);

struct Place {
  uint32_t arena = 0;  ///< From 1. 0 means that the tensor lies in no arena.
  uint64_t offset = 0;
};

enum class Role : uint8_t {
  Temporary,
  Input,
  Constant,
  State,   ///< Keeps its contents from run to run.
  Scalar,  ///< A slot that instructions assign, such as a computed size.
};

struct Var {
  Role role = Role::Temporary;
  TensorType type;
  /// As exported, until plan_memory() assigns the offsets anew.
  Place place;
  /// A constant's bytes, or the first contents of state. For an external tensor the key is its name,
  /// and the bytes are null unless the data files were given.
  Data data;
  bool is_external = false;
  std::string_view name;  ///< Of a mutable buffer, if it was exported with one.
  Value initial;          ///< Of a Scalar.

  bool is_tensor() const { return role != Role::Scalar; }
  bool is_planned() const { return place.arena != 0; }
  /// A constant whose bytes are at hand.
  bool is_known() const {
    return role == Role::Constant && (data.blob.bytes.data() != nullptr || type.numel() == 0);
  }
  template <class T>
  Span<const T> elements() const {
    return {reinterpret_cast<const T*>(data.blob.bytes.data()), static_cast<size_t>(type.numel())};
  }
};

/// The elements of a known numeric constant, in C order.
std::vector<float> floats_of(const Var& constant);

enum class Access : uint8_t { Read, Write, Update };

/// A variable, a literal, or a list of those.
struct Argument {
  Kind kind = Kind::None;
  Access access = Access::Read;
  VarId var = kNoVar;
  /// A number or None; or a string, DoubleList or BoolList, borrowed from the program.
  Value literal;
  std::vector<Argument> members;  ///< Of an IntList or a list of tensors.

  static Argument tensor(VarId var, Access access = Access::Read) {
    return {Kind::Tensor, access, var, {}, {}};
  }
  static Argument tensor_or_none(VarId var) { return var != kNoVar ? tensor(var) : Argument(); }
  static Argument scalar(VarId var, Access access = Access::Read) { return {Kind::Int, access, var, {}, {}}; }
  static Argument of(const Value& literal) { return {literal.kind(), Access::Read, kNoVar, literal, {}}; }
  static Argument of_int(int64_t number) { return of(Value::of_int(number)); }
  static Argument of_bool(bool truth) { return of(Value::of_bool(truth)); }
  static Argument list(Kind kind, std::vector<Argument> members) {
    return {kind, Access::Read, kNoVar, {}, std::move(members)};
  }
  template <class T>
  static Argument of_ints(const std::vector<T>& numbers) {
    Argument result = list(Kind::IntList, {});
    for (const T number : numbers) result.members.push_back(of_int(number));
    return result;
  }

  bool is_none() const { return kind == Kind::None && var == kNoVar; }
  bool has_members() const { return kind == Kind::IntList || kind >= Kind::TensorList; }
  // These are empty for another kind, and for what is computed at run time.
  std::optional<int64_t> as_int() const;
  std::optional<double> as_double() const;
  std::optional<std::vector<int64_t>> as_ints() const;
};

enum class NodeKind : uint8_t {
  Kernel,
  Delegate,
  Move,         ///< from, to
  JumpIfFalse,  ///< condition
  Label,
  Free,
};

struct Node {
  NodeKind kind = NodeKind::Kernel;
  /// Null if wick lacks the operator.
  const Op* op = nullptr;
  /// Only in a graph that has not been lifted does a kernel have its return slot here.
  std::vector<Argument> args;
  uint32_t label = 0;  ///< Of a label, or of a jump's target.

  // What a node that came from the file was there.
  const fb::Operator* exported_operator = nullptr;
  const fb::Delegate* exported_delegate = nullptr;
  Blob exported_payload;

  /// Of a delegate that the optimizer made.
  std::shared_ptr<xnn::Graph> subgraph;
  /// Why a kernel was not delegated.
  std::string reason;

  /// `name` must be one of wick's operators.
  static Node call(std::string_view name, std::vector<Argument> args);
  static Node view(VarId base, Argument sizes, VarId out);

  std::string name() const;
  bool is(std::string_view operator_name) const { return op != nullptr && op->name == operator_name; }
  bool has(unsigned trait) const { return op != nullptr && op->has(trait); }
  bool is_view() const { return has(kView); }
  /// A view, or arithmetic on sizes.
  bool is_free() const { return has(kNoReturnSlot) && !has(kUpdates); }
  bool is_fused() const {
    return op != nullptr && std::string_view(op->name).substr(0, 12) == "wick::fused_";
  }
  bool is_control() const { return kind > NodeKind::Delegate; }
  /// The one variable that it writes; kNoVar if it writes none or several, or updates any.
  VarId sole_result() const;
};

/// Calls `visit(id, access)` for each variable in an argument. `id` can be assigned, unless it is const.
template <class A, class Visit>
void for_each_var(A& argument, const Visit& visit) {
  if (argument.var != kNoVar) visit(argument.var, argument.access);
  for (auto& member : argument.members) {
    if (member.var != kNoVar) visit(member.var, argument.access);
  }
}

/// Calls `visit(id)` for each variable that a node reads or updates.
template <class N, class Visit>
void for_each_read(N& node, const Visit& visit) {
  for (auto& argument : node.args) {
    if (argument.access != Access::Write)
      for_each_var(argument, [&](auto& id, Access /*access*/) { visit(id); });
  }
}

/// Calls `visit(id)` for each variable that a node writes or updates.
template <class N, class Visit>
void for_each_write(N& node, const Visit& visit) {
  for (auto& argument : node.args) {
    if (argument.access != Access::Read)
      for_each_var(argument, [&](auto& id, Access /*access*/) { visit(id); });
  }
}

/// One method. It borrows from the program that it came from.
struct Graph {
  const fb::Method* exported = nullptr;
  std::vector<Var> vars;
  std::vector<Node> nodes;
  std::vector<Argument> inputs;
  std::vector<Argument> outputs;
  /// By arena number, so entry 0 is unused.
  std::vector<uint64_t> arena_sizes;
  /// Whether its data flow is explicit. If not, tensors are tied together by their places alone.
  bool is_lifted = false;
  /// Of the named data that was read for payloads which have become nodes.
  std::vector<std::string> lifted_keys;
  /// What literals and operators borrow from, other than the program.
  std::vector<Data> kept;
  /// The user has asked for XNNPACK, so a load is to leave the delegates of the saved method as they are.
  bool keeps_delegates = false;

  std::string_view name() const;
  const TensorType& type(VarId id) const { return vars[id].type; }

  uint64_t arena_bytes() const;

  /// Keeps the order of the others.
  void remove_nodes(const std::vector<bool>& is_removed);

  // These invalidate references to variables.
  VarId add_temporary(TensorType type);
  VarId add_constant(TensorType type, Data data);
  VarId add_scalar();
};

}  // namespace wick::opt
