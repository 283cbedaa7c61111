#include "cli/limit_flag.h"

#include "api/limit_names.h"
#include "cli/io/console.h"
#include "cli/size_flag.h"

namespace wick::cli {

std::string set_limit(std::string_view setting, Limits& limits) {
  const std::string_view name = setting.substr(0, setting.find('='));
  const std::string_view text = setting.substr(std::min(name.size() + 1, setting.size()));
  std::string names;
  for (const auto& row : kNamedLimits) {
    names += format("{}{}", names.empty() ? "" : ", ", row.name);
    if (row.name != name) continue;
    const std::optional<uint64_t> value = text == "0" ? 0 : parse_size(text);
    if (!value) return format("'{}' lacks a value, as in {}=1000 or {}=2G", setting, name, name);
    limits.*row.member = *value;
    return {};
  }
  return format("'{}' is not one of the limits: {}", name, names);
}

}  // namespace wick::cli
