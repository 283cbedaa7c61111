#include <string>
#include <unordered_map>

#include "kernels/core/half.h"
#include "optimizer/ir/encodings.h"
#include "optimizer/ir/layers.h"
#include "optimizer/ir/patterns.h"
#include "optimizer/passes/evaluate.h"
#include "optimizer/passes/passes.h"

namespace wick::opt {
namespace {

template <class T>
void append_bytes(std::string& key, Span<const T> items) {
  const size_t count = items.size();
  key.append(reinterpret_cast<const char*>(&count), sizeof(count));
  if (count > 0) key.append(reinterpret_cast<const char*>(items.data()), count * sizeof(T));
}

template <class T>
void append_value(std::string& key, const T& value) {
  key.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

class Folder {
 public:
  Folder(Graph& graph, Workshop& workshop, bool keep_weights)
      : graph_(graph),
        workshop_(workshop),
        uses_(graph),
        keep_weights_(keep_weights),
        reads_left_(graph.vars.size()) {
    for (VarId id = 0; id < graph.vars.size(); ++id) reads_left_[id] = uses_.read_count(id);
  }

  Status run() {
    std::vector<bool> folded(graph_.nodes.size());
    for (size_t i = 0; i < graph_.nodes.size(); ++i) {
      Node& node = graph_.nodes[i];
      for_each_read(node, [&](VarId& id) { id = first_copy_of(id); });
      if (!is_foldable(node)) continue;
      bool done = false;
      WICK_TRY(fold(node, done));
      folded[i] = done;
      if (done)
        for_each_read(node,
                      [&](VarId id) { workshop_.done_reading(graph_.vars[id], --reads_left_[id] == 0); });
    }
    graph_.remove_nodes(folded);
    return Status::Ok;
  }

 private:
  VarId first_copy_of(VarId id) const {
    const auto found = duplicates_.find(id);
    return found != duplicates_.end() ? found->second : id;
  }

  bool is_foldable(const Node& node) const {
    if (node.kind != NodeKind::Kernel || node.has(kRandom | kDataDependent) || !uses_.is_pure(node))
      return false;
    bool foldable = true;
    uint64_t read_bytes = 0;
    uint64_t written_bytes = 0;
    for_each_read(node, [&](VarId id) {
      foldable = foldable && graph_.vars[id].is_known() && !graph_.type(id).dynamic;
      read_bytes += graph_.type(id).nbytes();
    });
    for_each_write(node, [&](VarId id) {
      const Var& var = graph_.vars[id];
      foldable =
          foldable && var.is_tensor() && !var.type.dynamic && !uses_.is_output(id) && !uses_.is_mutable(id);
      written_bytes += var.type.nbytes();
    });
    if (!foldable) return false;

    const std::optional<Conversion> conversion = conversion_of(node);
    const bool dequantizes = conversion && conversion->direction == Direction::Dequantize &&
                             (conversion->scales == Scales::Literal || conversion->scales == Scales::Channel);
    if (keep_weights_ && node.sole_result() != kNoVar && find_weights(graph_, uses_, node.sole_result())) {
      if (dequantizes || is_multiplied(node.sole_result())) return false;
    }
    // Firmware is short of flash, so there weights stay quantized. A host is better off not dequantizing on
    // every run.
    if (dequantizes && graph_.type(node.args[0].var).dtype != DType::Int32) return workshop_.target().is_host;
    // Such as the positions of a cache's slots, which would else be counted for each token.
    constexpr uint64_t kLongestRange = 1 << 20;
    if (is_one_of(node, {"aten::arange.out", "aten::arange.start_out"}) && workshop_.target().is_host)
      return written_bytes <= kLongestRange;
    constexpr uint64_t kHarmlessGrowth = 1024;
    return written_bytes <= read_bytes + kHarmlessGrowth;
  }

  bool is_multiplied(VarId matrix) const {
    const NodeId reader = uses_.sole_reader(matrix);
    if (reader == kNoNode) return true;
    const std::optional<Dot> dot = dot_of(graph_.nodes[reader]);
    return dot && dot->is_by_columns;
  }

  // An unrolled loop has the same node once for each turn.
  std::string key_of(const Node& node) const {
    std::string key = node.op->name;
    for (const Argument& argument : node.args) append_argument(key, argument, argument.access);
    return key;
  }

  void append_argument(std::string& key, const Argument& argument, Access access) const {
    append_value(key, argument.kind);
    append_value(key, argument.members.size());
    for (const Argument& member : argument.members) append_argument(key, member, access);
    if (argument.var != kNoVar) {
      const Var& var = graph_.vars[argument.var];
      append_value(key, access == Access::Read ? argument.var : kNoVar);
      append_value(key, var.type.dtype);
      append_bytes<int32_t>(key, var.type.sizes);
      append_bytes<uint8_t>(key, var.type.dim_order);
    } else if (argument.kind == Kind::DoubleList) {
      append_bytes(key, argument.literal.items<double>());
    } else if (argument.kind == Kind::String || argument.kind == Kind::BoolList) {
      append_bytes(key, argument.literal.items<char>());
    } else if (!argument.has_members()) {
      append_value(key, argument.kind == Kind::Double ? bit_cast<int64_t>(argument.literal.as_double())
                                                      : argument.literal.as_int());
    }
  }

  Status fold(const Node& node, bool& done) {
    std::vector<VarId> results;
    for_each_write(node, [&](VarId id) { results.push_back(id); });
    const std::string key = key_of(node);
    const auto earlier = results_of_.find(key);
    const auto is_intact = [&](VarId id) { return graph_.vars[id].is_known(); };
    if (earlier != results_of_.end() &&
        std::all_of(earlier->second.begin(), earlier->second.end(), is_intact)) {
      for (size_t i = 0; i < results.size(); ++i) {
        duplicates_[results[i]] = earlier->second[i];
        reads_left_[earlier->second[i]] += reads_left_[results[i]];
      }
      done = true;
      return Status::Ok;
    }

    std::vector<Data> data(results.size());
    if (node.is_view()) {
      const Data& base = graph_.vars[node.args[0].var].data;
      data[0] = {base.blob, {}, base.owner};
      done = true;
    } else {
      for (size_t i = 0; i < results.size(); ++i)
        WICK_TRY(workshop_.allocate(graph_.type(results[i]), data[i]));
      // A node that fails stays, and reports that when it runs.
      done = evaluator_.run(graph_, node, data);
    }
    if (!done) return Status::Ok;
    for (size_t i = 0; i < results.size(); ++i) {
      Var& var = graph_.vars[results[i]];
      var.role = Role::Constant;
      var.place = {};
      var.data = std::move(data[i]);
    }
    results_of_[key] = std::move(results);
    return Status::Ok;
  }

  Graph& graph_;
  Workshop& workshop_;
  Uses uses_;
  bool keep_weights_;
  std::vector<uint32_t> reads_left_;
  std::unordered_map<std::string, std::vector<VarId>> results_of_;
  std::unordered_map<VarId, VarId> duplicates_;
  Evaluator evaluator_{workshop_.options().limits};
};

}  // namespace

Status fold_constants(Graph& graph, Workshop& workshop) { return Folder(graph, workshop, false).run(); }

Status fold_constants_but_weights(Graph& graph, Workshop& workshop) {
  return Folder(graph, workshop, true).run();
}

}  // namespace wick::opt
