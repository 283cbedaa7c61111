#include <algorithm>

#include "api/model/names.h"
#include "cli/inspect/report.h"
#include "cli/io/console.h"
#include "cli/io/outputs.h"
#include "optimizer/ir/state.h"
#include "runtime/dim_order.h"

namespace wick::cli {
namespace {

using opt::describe_size;

// `text` has been through format(), so only wick's own line breaks are left in it.
std::string row(size_t indent, const std::string& label, std::string_view text) {
  constexpr size_t kTextColumn = 17;
  std::string lines = std::string(indent, ' ') + label;
  lines.resize(std::max(lines.size() + 1, kTextColumn), ' ');
  for (const char c : text) {
    lines += c;
    if (c == '\n') lines.append(kTextColumn, ' ');
  }
  return lines + '\n';
}

std::string list_row(const char* label, const std::vector<std::string>& items) {
  std::string rows;
  for (const std::string& item : items) rows += row(4, rows.empty() ? label : "", item);
  return rows;
}

std::string counted(size_t count, const char* noun) {
  return format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string describe_value(const ValueInfo& info) {
  if (info.declared.kind() == Kind::None) return "None";
  if (info.declared.kind() != Kind::Tensor)
    return format("{} ", info.declared.kind()) + summarize(info.declared);
  const TensorView& tensor = info.declared.tensor();
  std::string text = format("{} {}{}", tensor.dtype(), info.dynamic ? "up to " : "", tensor.shape());
  if (!same_layout(tensor.shape(), tensor.dim_order().data(), kCOrder)) {
    Shape order;
    for (const uint8_t dim : tensor.dim_order()) order.push_back(dim);
    text += format(", dim order {}", order);
  }
  return text + (info.unplanned ? ", outside the arenas" : "");
}

std::string describe_state(const StateReport& state) {
  const std::string_view name = opt::name_of_state(state.buffer);
  return format("{} {}", state.buffer.type.dtype, state.buffer.type.shape()) +
         (name.empty() ? "" : format(" '{}'", name)) + (state.is_shared ? ", shared between methods" : "") +
         (state.has_first_value ? "" : ", no stored first value");
}

std::string describe_weights(const Weights& weights) {
  std::string text = describe_size(weights.bytes);
  if (!weights.is_complete) text += " outside the delegates that cannot be read";
  if (weights.external_bytes > 0)
    text += ", with " + opt::rounded_size(weights.external_bytes) + " in .ptd files";
  return text;
}

std::vector<std::string> describe_operators(const std::vector<OperatorUse>& operators) {
  std::vector<std::string> lines;
  const size_t width = operators.empty() ? 0 : std::to_string(operators[0].calls).size();
  for (const OperatorUse& use : operators) {
    const std::string calls = std::to_string(use.calls);
    lines.push_back(std::string(width - calls.size(), ' ') + calls +
                    format(" x {}{}", use.name, use.is_missing ? " (missing)" : ""));
  }
  return lines;
}

std::string describe_memory(const PlanReport& plan, size_t threads) {
  const LoadedMemory& memory = plan.memory;
  std::string text;
  for (size_t i = 0; i < plan.arenas.size(); ++i)
    text += row(4, format("arena {}", i), describe_size(plan.arenas[i]));
  if (memory.scratch_bytes) {
    text += row(4, "scratch",
                format("{}{}, for {}", memory.scratch_is_exact ? "" : "at least ",
                       describe_size(*memory.scratch_bytes), counted(threads, "thread")));
  }
  if (memory.table_bytes) text += row(4, "tables", describe_size(*memory.table_bytes));
  if (plan.backends.empty()) return text;
  if (memory.delegate_bytes) {
    return text +
           row(4, "delegates",
               opt::rounded_size(*memory.delegate_bytes) + " measured, for packed weights and workspace");
  }
  const uint64_t estimate = plan.footprint.workspace_bytes;
  return text + row(4, "delegates",
                    estimate == 0
                        ? "not measured"
                        : "not measured; their workspace is estimated at " + opt::rounded_size(estimate));
}

std::string describe_plan(const MethodReport& method, const PlanReport& plan, size_t threads) {
  std::string text = format("\n  {}: {}\n", plan.title, counted(plan.footprint.instructions, "instruction"));
  text += row(4, "peak", "about " + opt::rounded_size(method.peak_bytes(plan)) + ", with the weights");
  text += describe_memory(plan, threads);
  std::vector<std::string> largest;
  largest.reserve(plan.footprint.largest.size());
  for (const opt::Footprint::LargeTensor& tensor : plan.footprint.largest)
    largest.push_back(format("{}: {}", opt::rounded_size(tensor.bytes), tensor.description));
  text += list_row("largest", largest) + list_row("kernels", describe_operators(plan.operators));
  for (const BackendUse& backend : plan.backends) {
    text += row(4, "backend",
                format("{}{}, {}", backend.name, backend.is_missing ? " (missing)" : "",
                       counted(backend.delegates, "delegate")));
    text += list_row("", describe_operators(backend.operators));
  }
  return text;
}

std::string describe_method(const MethodReport& method, size_t threads) {
  const MethodInfo& info = method.info;
  std::string text = format("\nmethod '{}'\n", info.name());
  if (!method.problem.empty()) text += row(2, "cannot run", method.problem);
  const Names inputs = input_names_of(info);
  const Names outputs = output_names_of(info);
  const auto named = [](std::string_view name) { return name.empty() ? "" : format("'{}', ", name); };
  for (size_t i = 0; i < info.input_count(); ++i)
    text += row(2, format("input {}", i), named(inputs[i]) + describe_value(info.input(i)));
  for (size_t i = 0; i < info.output_count(); ++i)
    text += row(2, format("output {}", i), named(outputs[i]) + describe_value(info.output(i)));
  for (size_t i = 0; i < method.state.size(); ++i)
    text += row(2, format("state {}", i), describe_state(method.state[i]));
  const auto lacks_first_value = [](const StateReport& state) { return !state.has_first_value; };
  if (std::any_of(method.state.begin(), method.state.end(), lacks_first_value)) {
    text += row(2, "",
                "A buffer with no stored first value starts as zeros, whatever it held in PyTorch.\n"
                "To store one, export with InitializedMutableBufferPass.");
  }
  // There is no more to say of a constant method.
  if (!method.as_is || (method.as_is->footprint.instructions == 0 && info.input_count() == 0)) return text;
  text += row(2, "weights", describe_weights(method.weights));
  if (!method.not_optimized_because.empty()) text += row(2, "runs as is", method.not_optimized_because);
  for (const PlanReport* plan : method.plans()) text += describe_plan(method, *plan, threads);
  return text;
}

}  // namespace

std::string to_text(const ModelReport& report) {
  std::string text = format("{}: {}\n", report.path, counted(report.methods.size(), "method"));
  for (const MethodReport& method : report.methods) text += describe_method(method, report.threads);
  return text;
}

}  // namespace wick::cli
