#include "cli/io/json.h"
#include "api/model/names.h"
#include "cli/inspect/report.h"
#include "cli/io/console.h"
#include "optimizer/ir/state.h"

namespace wick::cli {
namespace {

using namespace json;

using NamedInfo = std::pair<std::string, ValueInfo>;

std::vector<NamedInfo> with_names(const Names& names, MethodInfo method,
                                  ValueInfo (MethodInfo::*info_at)(size_t) const) {
  std::vector<NamedInfo> values;
  values.reserve(names.size());
  for (size_t i = 0; i < names.size(); ++i) values.emplace_back(names[i], (method.*info_at)(i));
  return values;
}

Json value_json(const NamedInfo& named) {
  const ValueInfo& info = named.second;
  const Json name = string_or_null(named.first);
  const ValueView& value = info.declared;
  const auto scalar = [&](const Json& json) {
    return object({{"kind", string(kind_name(value.kind()))}, {"value", json}, {"name", name}});
  };
  switch (value.kind()) {
    case Kind::Tensor: break;
    case Kind::Int: return scalar(std::to_string(value.as_int()));
    case Kind::Bool: return scalar(boolean(value.as_bool()));
    case Kind::Double: return scalar(real(value.as_double()));
    case Kind::String: return scalar(string(value.as_string()));
    default: return scalar("null");
  }
  return object({{"kind", string(kind_name(value.kind()))},
                 {"dtype", string(dtype_name(value.tensor().dtype()))},
                 {"shape", format("{}", value.tensor().shape())},
                 {"dynamic", boolean(info.dynamic)},
                 {"dim_order", array(value.tensor().dim_order(), number)},
                 {"planned", boolean(!info.unplanned)},
                 {"name", name}});
}

Json state_json(const StateReport& state) {
  const opt::Var& buffer = state.buffer;
  return object({{"name", string_or_null(opt::name_of_state(buffer))},
                 {"dtype", string(dtype_name(buffer.type.dtype))},
                 {"shape", format("{}", buffer.type.shape())},
                 {"bytes", number(buffer.type.nbytes())},
                 {"shared", boolean(state.is_shared)},
                 {"has_first_value", boolean(state.has_first_value)}});
}

Json operator_json(const OperatorUse& use) {
  return object(
      {{"name", string(use.name)}, {"calls", number(use.calls)}, {"missing", boolean(use.is_missing)}});
}

Json backend_json(const BackendUse& use) {
  return object({{"name", string(use.name)},
                 {"delegates", number(use.delegates)},
                 {"missing", boolean(use.is_missing)},
                 {"operators", array(use.operators, operator_json)}});
}

Json large_tensor_json(const opt::Footprint::LargeTensor& tensor) {
  return object({{"bytes", number(tensor.bytes)}, {"description", string(tensor.description)}});
}

Json plan_json(const MethodReport& method, const std::optional<PlanReport>& plan) {
  if (!plan) return "null";
  const Json memory =
      object({{"arena_bytes", array(plan->arenas, number)},
              {"scratch_bytes", number_or_null(plan->memory.scratch_bytes)},
              {"scratch_is_exact", boolean(plan->memory.scratch_bytes && plan->memory.scratch_is_exact)},
              {"table_bytes", number_or_null(plan->memory.table_bytes)},
              {"measured_delegate_bytes", number_or_null(plan->memory.delegate_bytes)},
              {"estimated_workspace_bytes", number(plan->footprint.workspace_bytes)},
              {"peak_bytes", number(method.peak_bytes(*plan))}});
  return object({{"instructions", number(plan->footprint.instructions)},
                 {"memory", memory},
                 {"largest_tensors", array(plan->footprint.largest, large_tensor_json)},
                 {"operators", array(plan->operators, operator_json)},
                 {"backends", array(plan->backends, backend_json)}});
}

Json method_json(const MethodReport& method) {
  const auto inputs = with_names(input_names_of(method.info), method.info, &MethodInfo::input);
  const auto outputs = with_names(output_names_of(method.info), method.info, &MethodInfo::output);
  const Json weights = object({{"bytes", number(method.weights.bytes)},
                               {"external_bytes", number(method.weights.external_bytes)},
                               {"complete", boolean(method.as_is && method.weights.is_complete)}});
  return object({{"name", string(method.info.name())},
                 {"problem", string_or_null(method.problem)},
                 {"inputs", array(inputs, value_json)},
                 {"outputs", array(outputs, value_json)},
                 {"state", array(method.state, state_json)},
                 {"weights", weights},
                 {"as_is", plan_json(method, method.as_is)},
                 {"optimized", plan_json(method, method.optimized)},
                 {"not_optimized_because", string_or_null(method.not_optimized_because)}});
}

}  // namespace

std::string to_json(const ModelReport& report) {
  return object({{"model", string(report.path)},
                 {"threads", number(report.threads)},
                 {"methods", array(report.methods, method_json)}}) +
         '\n';
}

}  // namespace wick::cli
