#include "examples/executor_runner/flags.h"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <map>
#include <optional>
#include <stdexcept>
#include <variant>

namespace runner {
namespace {

struct Flag {
  const char* name;
  std::variant<std::string Flags::*, int64_t Flags::*, double Flags::*, bool Flags::*> member;
  const char* help;
  int64_t least = 0;
};

constexpr Flag kFlags[] = {
    {"model_path", &Flags::model_path, "A program, or a bundled program to check"},
    {"bundled_program_path", &Flags::model_path, "A bundled program, to run as example_runner does"},
    {"data_path", &Flags::data_path, "A .ptd file of external weights"},
    {"method_name", &Flags::method_name, "The default is the first method"},
    {"inputs", &Flags::inputs, "Raw files, with commas between them. Without, tensors are ones"},
    {"output_file", &Flags::output_file, "Writes tensor output I, raw, to VALUE-I.bin"},
    {"print_output", &Flags::print_output, "none, summary or all"},
    {"num_executions", &Flags::num_executions, "How often to run the method", 1},
    {"cpu_threads", &Flags::cpu_threads, "-1 is one for each performance core", -1},
    {"etdump_path", &Flags::etdump_path, "Where to write an ETDump. The model then runs unoptimized"},
    {"bundleio_rtol", &Flags::bundleio_rtol, "The relative tolerance for a bundled case"},
    {"bundleio_atol", &Flags::bundleio_atol, "The absolute tolerance for a bundled case"},
    {"testset_idx", &Flags::testset_idx, "The bundled case to run"},
    {"output_verification", &Flags::output_verification, "Compares with the bundled outputs"},
    {"dump_outputs", &Flags::dump_outputs, "Adds the method's outputs to the ETDump"},
    {"dump_intermediate_outputs", &Flags::dump_intermediate_outputs, "Adds every result to the ETDump"},
    {"debug_output_path", &Flags::debug_output_path, "Where the elements of those tensors go"},
    {"debug_buffer_size", &Flags::debug_buffer_size, "The bytes that they may take"},
    {"server_mode", &Flags::server_mode, "Only false is supported"},
    {"help", &Flags::help, "Prints this"},
};

const Flag* find_flag(const std::string& name) {
  const Flag* found =
      std::find_if(std::begin(kFlags), std::end(kFlags), [&](const Flag& flag) { return name == flag.name; });
  return found != std::end(kFlags) ? found : nullptr;
}

// --print_output is a word for one runner and a boolean for the other.
bool is_boolean(const Flag* flag) {
  return flag != nullptr &&
         (std::holds_alternative<bool Flags::*>(flag->member) || flag == find_flag("print_output"));
}

bool is_print_mode(const std::string& text) { return text == "none" || text == "summary" || text == "all"; }

std::optional<bool> parse_bool(std::string text) {
  std::transform(text.begin(), text.end(), text.begin(), [](unsigned char c) { return std::tolower(c); });
  if (text == "true" || text == "t" || text == "yes" || text == "y" || text == "1") return true;
  if (text == "false" || text == "f" || text == "no" || text == "n" || text == "0") return false;
  return std::nullopt;
}

void set(Flags& flags, const Flag& flag, const std::string& text) {
  const auto require = [&](bool holds, const std::string& wanted) {
    if (!holds) throw std::runtime_error("--" + (flag.name + (" is '" + text)) + "', but must be " + wanted);
  };
  const std::optional<bool> truth = parse_bool(text);
  char* end = nullptr;
  errno = 0;
  if (const auto* integer = std::get_if<int64_t Flags::*>(&flag.member)) {
    const int64_t value = flags.** integer = std::strtoll(text.c_str(), &end, 10);
    require(!text.empty() && *end == '\0' && errno == 0 && value >= flag.least && value <= INT32_MAX,
            "a number from " + std::to_string(flag.least) + " to " + std::to_string(INT32_MAX));
  } else if (const auto* real = std::get_if<double Flags::*>(&flag.member)) {
    const double value = flags.** real = std::strtod(text.c_str(), &end);
    require(!text.empty() && *end == '\0' && value >= 0, "a number that is not negative");
  } else if (const auto* boolean = std::get_if<bool Flags::*>(&flag.member)) {
    require(truth.has_value(), "true or false");
    flags.** boolean = *truth;
  } else if (is_boolean(&flag)) {
    require(truth.has_value() || is_print_mode(text), "none, summary, all, true or false");
    flags.print_output = !truth ? text : *truth ? "all" : "none";
  } else {
    flags.*std::get<std::string Flags::*>(flag.member) = text;
  }
}

// The value of each flag that was given, by name. The last of a name wins.
std::map<std::string, std::string> split(const std::vector<std::string>& arguments) {
  std::map<std::string, std::string> given;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    if (word == "--" && i + 1 == arguments.size()) break;
    if (word.size() < 2 || word[0] != '-') {
      throw std::runtime_error("'" + word + "' is not a flag.\nPass a model as --model_path=FILE");
    }
    const size_t start = word[1] == '-' ? 2 : 1;
    const size_t equals = word.find('=');
    std::string name = word.substr(start, equals - start);
    std::replace(name.begin(), name.end(), '-', '_');
    const Flag* flag = find_flag(name);
    const bool has_next = i + 1 < arguments.size();
    if (equals == std::string::npos && name.rfind("no", 0) == 0 && is_boolean(find_flag(name.substr(2)))) {
      given[name.substr(2)] = "false";
    } else if (flag == nullptr) {
      throw std::runtime_error("there is no flag --" + name + ".\nSee --help");
    } else if (equals != std::string::npos) {
      given[name] = word.substr(equals + 1);
    } else if (is_boolean(flag) && !(name == "print_output" && has_next && is_print_mode(arguments[i + 1]))) {
      given[name] = "true";
    } else if (has_next) {
      given[name] = arguments[++i];
    } else {
      throw std::runtime_error("--" + name + " needs a value");
    }
  }
  return given;
}

Flags example_runner_defaults() {
  Flags flags;
  flags.needs_bundle = true;
  flags.model_path = "model_bundled.bpte";
  flags.print_output = "none";
  flags.etdump_path = "etdump.etdp";
  flags.output_verification = false;
  flags.bundleio_rtol = 1e-3;
  flags.bundleio_atol = 1e-5;
  return flags;
}

}  // namespace

Flags parse_flags(const std::vector<std::string>& arguments) {
  const std::map<std::string, std::string> given = split(arguments);
  const auto has = [&](const char* name) { return given.count(name) > 0; };
  if (has("model_path") && has("bundled_program_path")) {
    throw std::runtime_error("both --model_path and --bundled_program_path were given.\nPass one of them");
  }
  const char* const own_flags[] = {
      "bundled_program_path",      "testset_idx",       "output_verification", "dump_outputs",
      "dump_intermediate_outputs", "debug_output_path", "debug_buffer_size"};
  // With only flags that both have, the default model that is there decides.
  const bool has_only_bundle =
      !std::ifstream(Flags().model_path) && std::ifstream(example_runner_defaults().model_path);
  const bool is_example_runner =
      !has("model_path") && (std::any_of(std::begin(own_flags), std::end(own_flags), has) || has_only_bundle);
  Flags flags = is_example_runner ? example_runner_defaults() : Flags();
  for (const auto& [name, text] : given) set(flags, *find_flag(name), text);
  if (flags.server_mode)
    throw std::runtime_error("--server_mode is not supported.\nRun the program once for each input");
  flags.needs_case = has("testset_idx") || (has("output_verification") && flags.output_verification);
  if (flags.etdump_path.empty() && (flags.dump_outputs || flags.dump_intermediate_outputs)) {
    flags.etdump_path = "model.etdump";
  }
  return flags;
}

std::string usage() {
  std::string text = "Runs a program as ExecuTorch's executor_runner and example_runner do.\n\n";
  for (const Flag& flag : kFlags) {
    std::string line = std::string("  --") + flag.name;
    line.resize(31, ' ');
    text += line + flag.help + '\n';
  }
  return text;
}

}  // namespace runner
