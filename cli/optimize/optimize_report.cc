#include "cli/optimize/optimize_report.h"

#include <algorithm>
#include <iomanip>
#include <map>
#include <sstream>

#include "cli/io/console.h"

namespace wick::cli {
namespace {

// Rounded down, so that 100% means all.
std::string share_delegated(const opt::Footprint& footprint) {
  const size_t total = footprint.delegated_operators + footprint.kernel_operators;
  return format("{}% ({} of {})", 100 * footprint.delegated_operators / std::max<size_t>(total, 1),
                footprint.delegated_operators, total);
}

void add_row(std::ostream& out, const char* label, const std::string& before, const std::string& after) {
  constexpr int kLabelWidth = 20;
  constexpr int kColumnWidth = 30;
  out << "  " << std::left << std::setw(kLabelWidth) << label << std::right << std::setw(kColumnWidth)
      << before << "  " << std::setw(kColumnWidth) << after << '\n';
}

void add_reasons(std::ostream& out, const opt::Graph& graph) {
  std::map<std::string, size_t> counts;
  for (const opt::Node& node : graph.nodes) {
    if (node.kind == opt::NodeKind::Kernel && !node.is_free() && !node.is_fused() && !node.reason.empty())
      ++counts[node.name() + ": " + node.reason];
  }
  std::vector<std::pair<std::string, size_t>> rows(counts.begin(), counts.end());
  std::stable_sort(rows.begin(), rows.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  if (!rows.empty()) out << "  not delegated:\n";
  for (const auto& [line, count] : rows) out << std::setw(9) << count << " x " << line << '\n';
}

}  // namespace

std::string describe_change(const opt::Footprint& before, const opt::Footprint& after,
                            const opt::OptimizedMethod& method) {
  if (before.instructions == 0) return {};
  std::ostringstream out;
  out << format("method '{}'", after.method) << '\n';
  add_row(out, "", "before", "after");
  add_row(out, "instructions", std::to_string(before.instructions), std::to_string(after.instructions));
  add_row(out, "operators delegated", share_delegated(before), share_delegated(after));
  add_row(out, "delegates", std::to_string(before.delegates), std::to_string(after.delegates));
  if (after.fused_operators > 0)
    add_row(out, "fused operators", std::to_string(before.fused_operators),
            std::to_string(after.fused_operators));
  add_row(out, "arena", opt::describe_size(before.arena_bytes), opt::describe_size(after.arena_bytes));
  if (method.left_because.empty())
    add_row(out, "arena lower bound", "", opt::describe_size(method.arenas.lower_bound));
  if (before.delegates + after.delegates > 0) {
    add_row(out, "XNNPACK, estimated", opt::rounded_size(before.workspace_bytes),
            opt::rounded_size(after.workspace_bytes));
  }
  if (after.joined_bytes > 0) {
    out << format("  running in bands copies {} in each run, beside the {} that the layers write\n",
                  opt::rounded_size(after.joined_bytes), opt::rounded_size(after.computed_bytes));
  }
  if (!method.left_because.empty()) out << "  left as it was exported: " << method.left_because << '\n';
  add_reasons(out, method.graph);
  return out.str();
}

}  // namespace wick::cli
