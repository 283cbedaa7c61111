#include "cli/size_flag.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdlib>
#include <string>

namespace wick::cli {

std::optional<uint64_t> parse_size(std::string_view text) {
  const std::string number(text.substr(0, text.find_first_not_of("0123456789.")));
  std::string unit(text.substr(number.size()));
  unit.erase(0, unit.find_first_not_of(' '));
  std::transform(unit.begin(), unit.end(), unit.begin(), [](unsigned char c) { return std::tolower(c); });

  const size_t prefix = unit.empty() ? std::string_view::npos : std::string_view("kmgt").find(unit[0]);
  const bool has_prefix = prefix != std::string_view::npos;
  if (has_prefix) unit.erase(0, 1);
  if (!unit.empty() && unit != "b" && !(has_prefix && unit == "ib")) return std::nullopt;

  char* end = nullptr;
  const double bytes =
      std::ldexp(std::strtod(number.c_str(), &end), has_prefix ? 10 * static_cast<int>(prefix + 1) : 0);
  return *end == '\0' && bytes >= 1 && bytes < 0x1p63 ? std::optional(static_cast<uint64_t>(bytes))
                                                      : std::nullopt;
}

}  // namespace wick::cli
