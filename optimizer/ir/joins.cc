#include "optimizer/ir/joins.h"

#include <algorithm>

namespace wick::opt {
namespace {

constexpr std::string_view kJoin = "wick::join.out";

}  // namespace

Node call_of(const Join& join) {
  std::vector<Argument> parts;
  std::vector<int64_t> rows;
  for (const Join::Part& part : join.parts) {
    parts.push_back(Argument::tensor(part.var));
    rows.insert(rows.end(), {part.rows.begin, part.rows.count()});
  }
  return Node::call(
      kJoin,
      {Argument::list(Kind::TensorList, std::move(parts)), Argument::of_int(static_cast<int64_t>(join.dim)),
       Argument::of_ints(rows), Argument::of_int(join.before), Argument::of_int(join.after),
       Argument::of(Value::of_double(join.fill)), Argument::tensor(join.out, Access::Write)});
}

// The verifier has run the prepare step of a static call, so its numbers are in range.
std::optional<Join> join_of(const Graph& graph, const Node& node) {
  if (!node.is(kJoin)) return std::nullopt;
  const std::vector<Argument>& args = node.args;
  bool is_static = args[1].as_int().value_or(-1) >= 0 && !graph.type(args[6].var).dynamic;
  for_each_read(node, [&](VarId id) { is_static &= graph.vars[id].is_tensor() && !graph.type(id).dynamic; });
  if (!is_static) return std::nullopt;
  const auto number = [](const Argument& argument) { return argument.literal.as_int(); };
  Join join{{},
            static_cast<size_t>(number(args[1])),
            args[6].var,
            number(args[3]),
            number(args[4]),
            args[5].as_double().value_or(0)};
  for (size_t i = 0; i < args[0].members.size(); ++i) {
    const int64_t first = number(args[2].members[2 * i]);
    join.parts.push_back({args[0].members[i].var, {first, first + number(args[2].members[2 * i + 1])}});
  }
  return join;
}

std::vector<Inlay> inlays_of(const Graph& graph, const Join& join) {
  const TensorType& whole = graph.type(join.out);
  const auto is_outermost = [&](uint8_t dim) { return dim == join.dim || whole.sizes[dim] > 1; };
  if (*std::find_if(whole.dim_order.begin(), whole.dim_order.end(), is_outermost) != join.dim) return {};
  const uint64_t row_bytes = whole.nbytes() / static_cast<uint64_t>(whole.sizes[join.dim]);
  std::vector<Inlay> inlays;
  int64_t start = join.before;
  for (const Join::Part& part : join.parts) {
    const TensorType& type = graph.type(part.var);
    if (part.rows.count() == type.sizes[join.dim] &&
        same_layout(type.shape(), type.dim_order.data(), whole.dim_order.data()))
      inlays.push_back({part.var, static_cast<uint64_t>(start) * row_bytes});
    start += part.rows.count();
  }
  return inlays;
}

std::vector<Inlay> placed_inlays_of(const Graph& graph, const Join& join) {
  std::vector<Inlay> inlays = inlays_of(graph, join);
  const auto is_elsewhere = [&, whole = graph.vars[join.out].place](const Inlay& inlay) {
    const Place part = graph.vars[inlay.var].place;
    return whole.arena == 0 || part.arena != whole.arena || part.offset != whole.offset + inlay.offset;
  };
  inlays.erase(std::remove_if(inlays.begin(), inlays.end(), is_elsewhere), inlays.end());
  return inlays;
}

}  // namespace wick::opt
