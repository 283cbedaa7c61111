#include "test/fuzz/kernel/trial.h"

#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <stdexcept>

#include <wick/operators.h>

#include "test/fuzz/support/finding.h"
#include "test/kernels/support/case_parser.h"

namespace wick::fuzz {
namespace {

std::string text_of(double number, int digits) {
  char text[32];
  std::snprintf(text, sizeof(text), "%.*g", digits, number);
  return text;
}

template <class Numbers>
std::string joined(const Numbers& numbers) {
  std::string text;
  for (const auto number : numbers) text += (text.empty() ? "" : ",") + std::to_string(number);
  return text;
}

std::string elements_of(const Literal& tensor) {
  const size_t bytes = element_size(tensor.dtype) / (test::is_complex(tensor.dtype) ? 2 : 1);
  std::string text;
  for (size_t i = 0; i < tensor.bytes.size() / bytes; ++i) {
    if (i > 0) text += ',';
    if (test::is_floating(tensor.dtype)) {
      text += text_of(tensor.number(i), bytes == 8 ? 17 : 9);
    } else {
      int64_t bits = 0;
      std::memcpy(&bits, &tensor.bytes[i * bytes], bytes);
      text += std::to_string(bits);
    }
  }
  return text;
}

std::string text_of(const Literal& literal) {
  std::string text;
  switch (literal.kind) {
    case Kind::None: return "none";
    case Kind::Int: return std::to_string(literal.integer);
    case Kind::Bool: return literal.integer != 0 ? "true" : "false";
    case Kind::String: return '"' + literal.text + '"';
    case Kind::Double:
      text = text_of(literal.real, 17);
      return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
    case Kind::Tensor:
      for (const auto& [opening, dtype] : test::kTensorOpenings)
        text += dtype == literal.dtype ? opening : "";
      text += joined(literal.sizes) + ']';
      if (!literal.dim_order.empty()) text += '@' + joined(literal.dim_order);
      return literal.is_out ? text : text + '{' + elements_of(literal) + '}';
    default:
      for (const auto& [opening, kind] : test::kListOpenings) text += kind == literal.kind ? opening : "";
      for (const Literal& member : literal.members) text += (text.back() == '(' ? "" : " ") + text_of(member);
      return text + ')';
  }
}

bool is_loadable(const Literal& literal) {
  for (const Literal& member : literal.members) {
    if (member.kind > Kind::Tensor) return false;
  }
  const int64_t numel = shape_of(literal).numel();
  return numel >= 0 && numel <= PTRDIFF_MAX / static_cast<int64_t>(element_size(literal.dtype)) &&
         (literal.dim_order.empty() ||
          (literal.dim_order.size() == literal.sizes.size() && is_permutation(literal.dim_order)));
}

Trial trial_of(test::RecordedCase recorded) {
  Trial trial{test::find_operator(recorded.name), {}, std::move(recorded.args)};
  for (Literal& out : recorded.outcome.outs) trial.args.push_back(test::out_like(std::move(out)));
  return trial;
}

}  // namespace

std::optional<Trial> parse_trial(const std::string& text) {
  Trial trial;
  try {
    trial = trial_of(test::parse_case(text));
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
  if (trial.op == nullptr || trial.args.size() != trial.op->param_count + 1U ||
      trial.args[0].members.size() != kSettingCount) {
    return std::nullopt;
  }
  for (size_t i = 0; i < kSettingCount; ++i) trial.settings[i] = trial.args[0].members[i].integer;
  trial.args.erase(trial.args.begin());
  bool loadable = true;
  for_each_literal(trial.args, [&](const Literal& literal) { loadable &= is_loadable(literal); });
  return loadable ? std::optional(std::move(trial)) : std::nullopt;
}

std::string text_of(const Trial& trial) {
  std::string text = std::string(trial.op->name) + " i(";
  for (const int64_t setting : trial.settings) text += std::to_string(setting) + ' ';
  text.back() = ')';
  for (const Literal& arg : trial.args) text += (arg.is_out ? " >" : " ") + text_of(arg);
  return text;
}

std::vector<Trial> recorded_trials() {
  constexpr size_t kMostPerOperator = 24;
  std::set<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator("test/kernels/recorded")) {
    if (entry.path().extension() == ".txt") files.insert(entry.path());
  }
  std::map<const Op*, std::vector<Trial>> by_operator;
  // Some random operators are recorded only with bad parameters.
  for (const char* line :
       {"aten::exponential.out f32[2]{} 1.0 none >f32[2]", "aten::geometric.out f32[2]{} 0.5 none >f32[2]",
        "aten::log_normal.out f32[2]{} 0.0 1.0 none >f32[2]",
        "aten::cauchy.out f32[2]{} 0.0 1.0 none >f32[2]"}) {
    const Trial trial = trial_of(test::parse_case(line));
    by_operator[trial.op].push_back(trial);
  }
  for (const auto& path : files) {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
      if (line.empty() || line[0] == '#') continue;
      const test::RecordedCase recorded = test::parse_case(line);
      if (recorded.outcome.error) continue;
      Trial trial = trial_of(recorded);
      // Short seeds are quick to parse. Integers are often indices, whose order can matter.
      for_each_literal(trial.args, [](Literal& literal) {
        const size_t most = element_size(literal.dtype) * (test::is_floating(literal.dtype) ? 5 : 24);
        literal.bytes.resize(std::min(literal.bytes.size(), most));
      });
      by_operator[trial.op].push_back(std::move(trial));
    }
  }
  std::vector<Trial> sample;
  for (const Op* op : all_operators()) {
    const std::vector<Trial>& all = by_operator[op];
    require(!all.empty(), "every operator has a recorded case to start from", op->name);
    const size_t count = std::min(all.size(), op->has(kPointwise) ? 3 : kMostPerOperator);
    for (size_t i = 0; i < count; ++i) {
      sample.push_back(all[i * all.size() / count]);
      sample.back().settings[kFastLoops] = i % 2 == 0 ? 1 : 0;
    }
  }
  return sample;
}

}  // namespace wick::fuzz
