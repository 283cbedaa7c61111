// An 8-bit tensor has 256 values. So each elementwise node that depends on no other tensor is run here on all
// of those, in a graph of samples.
#include <numeric>
#include <unordered_map>

#include "optimizer/ir/conversions.h"
#include "optimizer/ir/patterns.h"
#include "optimizer/ir/uses.h"
#include "optimizer/passes/evaluate.h"
#include "optimizer/passes/passes.h"

namespace wick::opt {
namespace {

constexpr int32_t kLevels = 256;

bool is_byte(DType dtype) { return dtype == DType::Int8 || dtype == DType::UInt8; }

class Tabulator {
 public:
  Tabulator(Graph& graph, const Limits& limits) : graph_(graph), uses_(graph), evaluator_(limits) {}

  void run() {
    for (Node& node : graph_.nodes) {
      const std::optional<Function> function = sample(node);
      if (!function) continue;
      const VarId result = node.sole_result();
      functions_[result] = *function;
      if (!is_byte(graph_.type(result).dtype) || !function->has_floats) continue;
      const Var& table = samples_.vars[function->sample];
      node = Node::call(
          "wick::integer_table.out",
          {Argument::tensor(function->source), Argument::tensor(graph_.add_constant(table.type, table.data)),
           Argument::tensor(result, Access::Write)});
    }
  }

 private:
  struct Function {
    VarId source;
    VarId sample;  // Its value for each byte of the source.
    bool has_floats;
  };

  const Function* function_of(VarId id) {
    if (const auto found = functions_.find(id); found != functions_.end()) return &found->second;
    const DType dtype = graph_.type(id).dtype;
    if (!graph_.vars[id].is_tensor() || !is_byte(dtype) || uses_.is_mutable(id) ||
        graph_.vars[id].role == Role::Constant)
      return nullptr;
    std::vector<uint8_t> bytes(kLevels);
    std::iota(bytes.begin(), bytes.end(), 0);
    const VarId sample =
        samples_.add_constant(TensorType::in_c_order(dtype, {kLevels}), Data::own(std::move(bytes)));
    return &(functions_[id] = {id, sample, false});
  }

  std::optional<Function> sample(Node node) {
    const VarId result = node.sole_result();
    if (result == kNoVar || !(converts(node) || is_position_blind(node)) || !uses_.is_pure(node) ||
        uses_.is_mutable(result))
      return std::nullopt;
    const TensorType type = graph_.type(result);
    Function made{kNoVar, kNoVar, !is_byte(type.dtype)};
    bool fits = true;
    for_each_read(node, [&](VarId& id) {
      const Var& var = graph_.vars[id];
      if (var.is_known() && var.type.numel() == 1 && !var.type.dynamic && var.type.rank() <= type.rank()) {
        // Whether it has dimensions bears on the result's dtype.
        id = samples_.add_constant(
            TensorType::in_c_order(var.type.dtype, std::vector(std::min<size_t>(var.type.rank(), 1), 1)),
            var.data);
        return;
      }
      const Function* operand = function_of(id);
      fits = fits && operand != nullptr && (made.source == kNoVar || made.source == operand->source) &&
             type.rank() > 0 && var.type.sizes == type.sizes && var.type.dynamic == type.dynamic;
      if (!fits) return;
      made = {operand->source, kNoVar, made.has_floats || operand->has_floats};
      id = operand->sample;
    });
    if (!fits || made.source == kNoVar) return std::nullopt;
    const TensorType row = TensorType::in_c_order(type.dtype, {kLevels});
    const Data data = Data::own(std::vector<uint8_t>(static_cast<size_t>(row.nbytes())));
    made.sample = samples_.add_constant(row, data);
    for_each_write(node, [&](VarId& id) { id = made.sample; });
    return evaluator_.run(samples_, node, {data}) ? std::optional(made) : std::nullopt;
  }

  Graph& graph_;
  const Uses uses_;
  Evaluator evaluator_;
  Graph samples_;
  std::unordered_map<VarId, Function> functions_;
};

}  // namespace

Status tabulate_functions(Graph& graph, Workshop& workshop) {
  Tabulator(graph, workshop.options().limits).run();
  return Status::Ok;
}

}  // namespace wick::opt
