#include "api/model/names.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "api/attempt.h"
#include "runtime/file/program_internals.h"

namespace wick {
namespace {

using nlohmann::json;

// They keep the names of a damaged file in proportion to it. A method with deeper or longer ones has none.
constexpr size_t kDeepestNesting = 32;
constexpr size_t kLongestName = 256;
constexpr size_t kNoSource = SIZE_MAX;

struct Path {
  std::string whole;
  size_t first_key = std::string::npos;  // Positions before it tell nothing, as in "0.ids".

  Path then(const std::string& step, bool is_key) const {
    Path longer{whole.empty() ? step : whole + '.' + step, first_key};
    if (is_key && !has_key()) longer.first_key = longer.whole.size() - step.size();
    return longer;
  }
  bool has_key() const { return first_key != std::string::npos; }
  std::string name() const { return has_key() ? whole.substr(first_key) : ""; }
};

json parse(std::string_view text) { return json::parse(text, nullptr, /*allow_exceptions=*/false); }

const json* children_of(const json& node) {
  const auto children = node.find("children_spec");
  return children != node.end() && children->is_array() ? &*children : nullptr;
}

// A dict or an output of transformers has a list of keys as its context. A dataclass has that list in
// another.
std::vector<std::string> keys_of(const json& node, size_t count) {
  const auto text = node.find("context");
  if (text == node.end() || !text->is_string()) return {};
  const json context = parse(text->get_ref<const std::string&>());
  if (!context.is_array() || context.empty()) return {};
  const json& list = context[0].is_array() ? context[0] : context;
  std::vector<std::string> keys;
  for (const json& key : list) {
    if (key.is_string()) keys.push_back(key.get<std::string>());
    if (key.is_number_integer()) keys.push_back(std::to_string(key.get<int64_t>()));
  }
  return keys.size() == count ? keys : std::vector<std::string>();
}

bool collect(const json& node, const Path& path, size_t depth, std::vector<Path>& leaves) {
  const json* children = children_of(node);
  if (children == nullptr || depth > kDeepestNesting || path.whole.size() > kLongestName) return false;
  if (const auto type = node.find("type"); type == node.end() || type->is_null()) leaves.push_back(path);
  const std::vector<std::string> keys = keys_of(node, children->size());
  for (size_t i = 0; i < children->size(); ++i) {
    const Path longer = keys.empty() ? path.then(std::to_string(i), false) : path.then(keys[i], true);
    if (!collect((*children)[i], longer, depth + 1, leaves)) return false;
  }
  return true;
}

// The spec of the inputs is a pair: the positional arguments, and the keyword arguments.
std::vector<Path> leaves_of(std::string_view text, bool is_pair) {
  const json spec = parse(text);
  if (!spec.is_array() || spec.size() != 2) return {};
  std::vector<Path> leaves;
  const json* halves = is_pair ? children_of(spec[1]) : nullptr;
  const auto add = [&](const json& node) { return collect(node, {}, 0, leaves); };
  const bool is_sound = halves != nullptr ? std::all_of(halves->begin(), halves->end(), add) : add(spec[1]);
  return is_sound ? leaves : std::vector<Path>();
}

// The leaves are the last of the `count` values, as inputs that the model changes come before its outputs.
std::vector<std::string> names_of(const std::vector<Path>& leaves, size_t count) {
  std::vector<std::string> names(count);
  if (leaves.size() > count) return names;
  std::map<std::string, size_t> uses;
  for (const Path& leaf : leaves) ++uses[leaf.name()];
  auto name = names.end() - static_cast<ptrdiff_t>(leaves.size());
  for (const Path& leaf : leaves)
    *name++ = uses[leaf.name()] > 1 && leaf.has_key() ? leaf.whole : leaf.name();
  return names;
}

std::string describe(const char* what, MethodInfo method) {
  return std::string(what) + " of '" + std::string(method.name()) + "'";
}

Status find_position(const Names& names, std::string_view name, size_t& position, Diagnostic& diag) {
  size_t matches = 0;
  for (size_t i = 0; i < names.size() && !name.empty(); ++i) {
    if (names[i] == name && matches++ == 0) position = i;
  }
  if (matches == 1) return Status::Ok;
  WICK_CHECK(diag, matches == 0, InvalidArgument, "more than one {} has the name '{}'.\nGo by position.",
             names.what(), name);
  const Status status = WICK_FAIL(diag, NotFound, "no {} has the name '{}'.\n", names.what(), name);
  bool has_any = false;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!names[i].empty())
      WICK_MESSAGE(Append, diag, std::exchange(has_any, true) ? ", '{}'" : "Use one of '{}'", names[i]);
  }
  WICK_MESSAGE(Append, diag,
               has_any ? "." : "The file has no names. Go by position, or export it again with wick.export.");
  return status;
}

}  // namespace

Names input_names_of(MethodInfo method) {
  const fb::Nesting* nesting = ProgramInternals::root(method).nesting();
  std::vector<Path> leaves = leaves_of(nesting != nullptr ? text_of(nesting->inputs()) : "", true);
  if (leaves.size() != method.input_count()) leaves.clear();
  return {describe("input", method), names_of(leaves, method.input_count())};
}

Names output_names_of(MethodInfo method) {
  const fb::Nesting* nesting = ProgramInternals::root(method).nesting();
  return {describe("output", method),
          names_of(leaves_of(nesting != nullptr ? text_of(nesting->outputs()) : "", false),
                   method.output_count())};
}

Result<size_t> Names::find(std::string_view name) const {
  size_t position = 0;
  const Result<void> found =
      attempt([&](Diagnostic& diag) { return find_position(*this, name, position, diag); });
  if (!found) return found.error();
  return position;
}

Status arrange(const Names& names, Span<const NamedInput> given, Span<size_t> sources, Diagnostic& diag) {
  std::fill(sources.begin(), sources.end(), kNoSource);
  for (size_t i = 0; i < given.size(); ++i) {
    if (given[i].name.empty()) continue;
    size_t position = 0;
    WICK_TRY(find_position(names, given[i].name, position, diag));
    WICK_CHECK(diag, sources[position] == kNoSource, InvalidArgument, "'{}', an {}, is given twice",
               given[i].name, names.what());
    sources[position] = i;
  }
  size_t* free = sources.begin();
  for (size_t i = 0; i < given.size(); ++i) {
    if (!given[i].name.empty()) continue;
    free = std::find(free, sources.end(), kNoSource);
    WICK_CHECK(diag, free != sources.end(), InvalidArgument,
               "{} values are given, but the last {} is number {}", given.size(), names.what(),
               static_cast<int64_t>(names.size()) - 1);
    *free = i;
  }
  for (size_t position = 0; position < sources.size(); ++position) {
    if (sources[position] != kNoSource) continue;
    WICK_CHECK(diag, names[position].empty(), InvalidArgument, "'{}', an {}, is missing", names[position],
               names.what());
    return WICK_FAIL(diag, InvalidArgument, "the {} at position {} is missing", names.what(), position);
  }
  return Status::Ok;
}

}  // namespace wick
