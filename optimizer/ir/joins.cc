#include "optimizer/ir/joins.h"

#include <algorithm>

namespace wick::opt {
namespace {

constexpr std::string_view kJoin = "wick::join.out";
constexpr std::string_view kDynamicJoin = "wick::join.dynamic_out";

}  // namespace

Node call_of(const Join& join) {
  std::vector<Argument> parts;
  std::vector<int64_t> rows;
  for (const Join::Part& part : join.parts) {
    parts.push_back(Argument::tensor(part.var));
    rows.insert(rows.end(), {part.rows.begin, part.rows.count()});
  }
  std::vector args{Argument::list(Kind::TensorList, std::move(parts)),
                   Argument::of_int(static_cast<int64_t>(join.dim)),
                   Argument::of_ints(rows),
                   Argument::of_int(join.before),
                   Argument::of_int(join.after),
                   Argument::of(Value::of_double(join.fill))};
  if (join.end) {
    args.insert(args.end(), {join.end->size, Argument::of_int(join.end->first),
                             Argument::of_int(join.end->padding), Argument::of_bool(join.end->stretches)});
  }
  args.push_back(Argument::tensor(join.out, Access::Write));
  return Node::call(join.end ? kDynamicJoin : kJoin, std::move(args));
}

// Nothing has checked a dynamic call that came from a file.
std::optional<Join> join_of(const Graph& graph, const Node& node) {
  if (!node.is(kJoin) && !node.is(kDynamicJoin)) return std::nullopt;
  const std::vector<Argument>& args = node.args;
  bool fits = true;
  const auto number = [&](const Argument& argument) {
    const int64_t found = argument.as_int().value_or(-1);
    fits &= found >= 0 && found <= INT32_MAX;
    return fits ? found : 0;
  };
  Join join{{},
            static_cast<size_t>(number(args[1])),
            args.back().var,
            number(args[3]),
            number(args[4]),
            args[5].as_double().value_or(0)};
  if (node.is(kDynamicJoin))
    join.end = {args[6], number(args[7]), args[8].as_int().value_or(0), args[9].as_int() != 0};
  const TensorType& whole = graph.type(join.out);
  if (args[2].members.size() != 2 * args[0].members.size() || join.dim >= whole.rank()) return std::nullopt;
  int64_t total = join.before + join.after;
  for (size_t i = 0; i < args[0].members.size(); ++i) {
    const VarId part = args[0].members[i].var;
    const int64_t first = number(args[2].members[2 * i]);
    join.parts.push_back({part, {first, first + number(args[2].members[2 * i + 1])}});
    total += join.parts.back().rows.count();
    fits &= part != kNoVar && graph.type(part).rank() == whole.rank();
  }
  return fits && total > 0 && total == whole.sizes[join.dim] ? std::optional(std::move(join)) : std::nullopt;
}

bool has_dynamic_bands(const Graph& graph) {
  return std::any_of(graph.nodes.begin(), graph.nodes.end(),
                     [](const Node& node) { return node.is(kDynamicJoin); });
}

VarId begun_part_of(const Graph& graph, const Join& join) {
  if (join.end || join.parts.size() < 2) return kNoVar;
  const auto begun = std::find_if(join.parts.begin(), join.parts.end(), [&](const Join::Part& part) {
    return graph.type(part.var) == graph.type(join.out);
  });
  if (begun == join.parts.end()) return kNoVar;
  int64_t start = join.before;
  for (const Join::Part& part : join.parts) {
    if (part.var == begun->var && part.rows.begin != start) return kNoVar;
    start += part.rows.count();
  }
  return begun->var;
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
        type.nbytes() == static_cast<uint64_t>(part.rows.count()) * row_bytes &&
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
