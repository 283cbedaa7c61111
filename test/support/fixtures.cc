#include "test/support/fixtures.h"

#include <cmath>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>
#include <stdexcept>

#include "cli/io/console.h"
#include "cli/io/npy.h"
#include "cli/io/numbers.h"
#include "test/support/files.h"

namespace wick::test {
namespace {

using cli::format;

std::vector<std::string> split_list(const std::string& field) {
  std::vector<std::string> items;
  std::istringstream text(field == "-" ? "" : field);
  for (std::string item; std::getline(text, item, ',');) items.push_back(item);
  return items;
}

ValueView parse_literal(const std::string& word) {
  if (word == "true" || word == "false") return word == "true";
  if (word.find('.') != std::string::npos) return std::stod(word);
  return std::stoll(word);
}

// The catalog's, and that of each folder beside it.
std::set<std::string> manifest_names() {
  std::set<std::string> names{"manifest.txt"};
  for (const auto& entry : std::filesystem::directory_iterator(fixture_path(""))) {
    if (entry.is_directory() && exists(entry.path() / "manifest.txt"))
      names.insert(entry.path().filename().string() + "/manifest.txt");
  }
  return names;
}

class Manifest {
 public:
  explicit Manifest(const std::set<std::string>& names) {
    for (const std::string& name : names) {
      std::ifstream file(fixture_path(name));
      for (std::string line; std::getline(file, line);) {
        if (!line.empty() && line[0] != '#') add_case(line);
      }
    }
    if (fixtures_.empty()) throw std::runtime_error("there is no manifest; run tests in the project's root");
  }

  const std::vector<Fixture>& fixtures() const { return fixtures_; }

 private:
  void add_case(const std::string& line) {
    FixtureCase added;
    std::string program;
    std::string data;
    std::string inputs;
    std::string outputs;
    std::istringstream fields(line);
    fields >> program >> data >> added.method >> added.rtol >> added.atol >> inputs >> outputs;
    if (!fields) throw std::runtime_error("the manifest has the bad line: " + line);

    for (const std::string& word : split_list(inputs)) {
      const bool is_file = word.find(".npy") != std::string::npos;
      added.input_words.push_back(is_file ? fixture_path(word) : word);
      added.inputs.push_back(is_file ? keep(word) : parse_literal(word));
    }
    for (const std::string& name : split_list(outputs)) added.outputs.push_back(keep(name));

    if (fixtures_.empty() || fixtures_.back().path != fixture_path(program)) {
      fixtures_.push_back({program.substr(0, program.rfind('.')), fixture_path(program), {}, {}});
      for (const std::string& name : split_list(data))
        fixtures_.back().data_paths.push_back(fixture_path(name));
    }
    fixtures_.back().cases.push_back(added);
  }

  TensorView keep(const std::string& name) {
    return tensors_.emplace_back(load_npy(fixture_path(name))).view();
  }

  std::vector<Fixture> fixtures_;
  std::vector<OwnedTensor> tensors_;
};

std::string compare(const TensorView& got, const TensorView& want, double rtol, double atol) {
  if (got.dtype() != want.dtype() || got.shape() != want.shape()) {
    return format("{} {} should be {} {}", got.dtype(), got.shape(), want.dtype(), want.shape());
  }
  for (size_t i = 0; i < want.numel(); ++i) {
    const double ours = cli::element_at(got, i).real;
    const double theirs = cli::element_at(want, i).real;
    if (std::isnan(ours) && std::isnan(theirs)) continue;
    if (std::isinf(theirs) ? ours == theirs : std::abs(ours - theirs) <= atol + rtol * std::abs(theirs))
      continue;
    return format("element {} is {}, but should be {}", i, ours, theirs);
  }
  return "";
}

std::string compare(const ValueView& got, const TensorView& want, double rtol, double atol) {
  const auto as_scalar = [&](auto value) { return compare(TensorView(&value, {}), want, rtol, atol); };
  switch (got.kind()) {
    case Kind::Tensor: return compare(got.tensor(), want, rtol, atol);
    case Kind::Int: return as_scalar(got.as_int());
    case Kind::Double: return as_scalar(got.as_double());
    case Kind::Bool: return as_scalar(got.as_bool());
    default: return format("it is of kind {}", got.kind());
  }
}

}  // namespace

std::string FixtureCase::difference(Span<const ValueView> got) const {
  if (got.size() != outputs.size()) return format("there are {} outputs, not {}", got.size(), outputs.size());
  for (size_t i = 0; i < got.size(); ++i) {
    const std::string found = compare(got[i], outputs[i], rtol, atol);
    if (!found.empty()) return format("output {}: {}", i, found);
  }
  return "";
}

std::string FixtureCase::check(Session& session) const {
  const Result<Module::Outputs> got = session.run(method, inputs);
  return got ? difference(*got) : "the run failed: " + got.error().message();
}

Result<Module> Fixture::load(ModuleOptions options) const {
  options.data_paths = data_paths;
  return Module::load(path, options);
}

std::string Fixture::check(Session& session) const {
  for (size_t i = 0; i < cases.size(); ++i) {
    const std::string found = cases[i].check(session);
    if (!found.empty()) return format("{}, case {}: ", name, i) + found;
  }
  return "";
}

size_t Fixture::state_count() const {
  const auto is_named = [&](const char* part) { return name.find(part) != std::string::npos; };
  return is_named("kv_cache_shared") || is_named("kv_cache_pair") || is_named("delta_net") ? 2
         : is_named("kv_cache")                                                            ? 1
                                                                                           : 0;
}

const std::vector<Fixture>& all_fixtures() {
  static const Manifest manifest(manifest_names());
  return manifest.fixtures();
}

const std::vector<Fixture>& default_only_fixtures() {
  static const Manifest manifest({"lifted/with_defaults.txt", "repaired/with_defaults.txt"});
  return manifest.fixtures();
}

const std::vector<Fixture>& compiled_fixtures() {
  static const Manifest manifest({"micro/compiled.txt"});
  return manifest.fixtures();
}

static const std::vector<Fixture>& session_fixtures() {
  static const Manifest manifest({"sessions/sessions.txt"});
  return manifest.fixtures();
}

const Fixture& fixture(std::string_view name) {
  for (const Fixture& candidate : name.substr(0, 9) == "sessions/" ? session_fixtures() : all_fixtures()) {
    if (candidate.name == name) return candidate;
  }
  throw std::runtime_error("the manifest has no " + std::string(name));
}

OwnedTensor load_npy(const std::string& path) {
  Result<OwnedTensor> tensor = cli::read_npy(read_file(path));
  if (!tensor) throw std::runtime_error(path + ": " + tensor.error().message());
  return *std::move(tensor);
}

}  // namespace wick::test
