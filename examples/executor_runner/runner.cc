#include "examples/executor_runner/runner.h"

#include <algorithm>
#include <fstream>
#include <memory>
#include <optional>
#include <sstream>

#include <wick/bundle.h>
#include <wick/etdump.h>
#include <wick/module.h>

#include "examples/executor_runner/flags.h"
#include "examples/executor_runner/values.h"

namespace runner {
namespace {

// Only the pages that are used take up memory.
constexpr size_t kEtDumpBytes = size_t{256} << 20;

bool is_bundle(const std::string& path) {
  char header[8] = {};
  std::ifstream(path, std::ios::binary).read(header, sizeof(header));
  return std::string_view(header + 4, 4) == "BP08";
}

double milliseconds_since(uint64_t start_ns) {
  return static_cast<double>(wick::steady_clock_ns() - start_ns) / 1e6;
}

class Runner {
 public:
  Runner(Flags flags, std::ostream& out, std::ostream& log)
      : flags_(std::move(flags)), out_(out), log_(log) {}

  void run() {
    wick::Module module = load();
    const wick::MethodInfo method = take(module.method_info(method_name_));
    const std::optional<wick::TestCase> test_case = find_case();
    if (!test_case && flags_.needs_case) {
      throw std::runtime_error(
          "there is no bundled case to choose or to verify.\nPass a bundled program, and leave out --inputs");
    }
    const std::vector<wick::ValueView> inputs = test_case ? inputs_of(*test_case) : make_inputs(method);

    if (etdump_ && test_case) etdump_->set_bundled_case(static_cast<int32_t>(flags_.testset_idx));
    wick::Module::Outputs outputs;
    const uint64_t start_ns = wick::steady_clock_ns();
    for (int64_t i = 0; i < flags_.num_executions; ++i) {
      wick::Result<wick::Module::Outputs> result = module.run(method_name_, inputs);
      if (!result && etdump_) write_etdump();
      outputs = take(std::move(result));
    }
    log_ << "Model executed successfully " << flags_.num_executions << " time(s) in "
         << milliseconds_since(start_ns) << " ms.\n";

    report(outputs, method);
    if (etdump_) save_etdump();
    if (test_case && flags_.output_verification) verify(*test_case, outputs);
  }

 private:
  void check(wick::Status status) const {
    if (status != wick::Status::Ok) throw std::runtime_error(diag_.message());
  }

  bool dumps_values() const { return flags_.dump_outputs || flags_.dump_intermediate_outputs; }

  void start_etdump() {
    event_memory_.reset(
        new uint8_t[kEtDumpBytes]);  // NOLINT(modernize-make-unique): that would touch it all.
    etdump_.emplace(wick::Span<uint8_t>(event_memory_.get(), kEtDumpBytes), wick::steady_clock_ns);
    if (!dumps_values()) return;
    using Values = wick::EtDump::Values;
    tensor_memory_.resize(static_cast<size_t>(flags_.debug_buffer_size));
    etdump_->keep_values(flags_.dump_intermediate_outputs ? Values::All : Values::Outputs, tensor_memory_);
  }

  wick::Module load() {
    const uint64_t start_ns = wick::steady_clock_ns();
    wick::ModuleOptions options;
    if (!flags_.data_path.empty()) options.data_paths = {flags_.data_path};
    options.threads = static_cast<size_t>(std::max<int64_t>(flags_.cpu_threads, 0));
    if (!flags_.etdump_path.empty()) {
      start_etdump();
      options.tracer = &*etdump_;
      options.optimize = false;
      log_ << "The model runs as it was exported, so that the ETDump matches its ETRecord.\n";
    }
    wick::Module module = take(wick::Module::load(flags_.model_path, options));
    log_ << "Model file " << flags_.model_path << " is loaded.\n";
    if (module.method_names().empty()) throw std::runtime_error("the program has no methods");
    method_name_ = flags_.method_name.empty() ? module.method_names()[0] : flags_.method_name;
    const wick::Result<void> loaded = module.load_method(method_name_);
    if (!loaded) throw std::runtime_error(loaded.error().message());
    log_ << "Model loaded in " << milliseconds_since(start_ns) << " ms.\n";
    return module;
  }

  std::optional<wick::TestCase> find_case() {
    if (!is_bundle(flags_.model_path)) {
      if (!flags_.needs_bundle) return std::nullopt;
      throw std::runtime_error("'" + flags_.model_path +
                               "' is not a bundled program.\nPass it as --model_path");
    }
    if (!flags_.inputs.empty()) return std::nullopt;
    bundle_file_ = read_file(flags_.model_path);
    wick::Bundle bundle;
    check(bundle.load(bundle_file_, diag_));
    const auto wanted = static_cast<size_t>(flags_.testset_idx);
    size_t count = 0;
    for (size_t i = 0; i < bundle.suite_count(); ++i) {
      if (bundle.suite(i).method_name() != method_name_) continue;
      count = bundle.suite(i).case_count();
      if (wanted < count) return bundle.suite(i).test_case(wanted);
    }
    throw std::runtime_error("--testset_idx is " + std::to_string(wanted) + ", but the bundle has " +
                             std::to_string(count) + " cases for the method");
  }

  static std::vector<wick::ValueView> inputs_of(const wick::TestCase& test_case) {
    std::vector<wick::ValueView> inputs(test_case.input_count());
    for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = test_case.input(i);
    return inputs;
  }

  std::vector<wick::ValueView> make_inputs(const wick::MethodInfo& method) {
    std::vector<std::string> paths;
    std::istringstream list(flags_.inputs);
    for (std::string path; std::getline(list, path, ',');) paths.push_back(path);
    if (!paths.empty() && paths.size() != method.input_count()) {
      throw std::runtime_error("--inputs names " + std::to_string(paths.size()) +
                               " files, but the method takes " + std::to_string(method.input_count()));
    }
    paths.resize(method.input_count());
    input_memory_.resize(paths.size());
    std::vector<wick::ValueView> inputs(paths.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      inputs[i] = make_input(method.input(i).declared, paths[i], input_memory_[i]);
    }
    return inputs;
  }

  void report(wick::Module::Outputs outputs, const wick::MethodInfo& method) const {
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!flags_.output_file.empty() && outputs[i].kind() == wick::Kind::Tensor) {
        write_output(flags_.output_file + "-" + std::to_string(i) + ".bin", outputs[i].tensor(),
                     method.output(i).declared.tensor());
      }
      if (flags_.print_output == "summary") print_summary(i, outputs[i], out_);
      if (flags_.print_output == "all") print_elements(i, outputs[i], out_);
    }
  }

  void write_etdump() {
    write_file(flags_.etdump_path, etdump_->file());
    if (dumps_values()) write_file(flags_.debug_output_path, tensor_memory_);
  }

  void save_etdump() {
    write_etdump();
    if (etdump_->check_complete(diag_) == wick::Status::Ok) return;
    throw std::runtime_error(diag_.message() + std::string(" --debug_buffer_size sets the room for tensors"));
  }

  void verify(const wick::TestCase& test_case, wick::Module::Outputs outputs) {
    const wick::Status status =
        test_case.check_outputs(outputs, {flags_.bundleio_rtol, flags_.bundleio_atol}, diag_);
    log_ << "TEST: BundleIO index[" << flags_.testset_idx
         << "] Test_result: " << (status == wick::Status::Ok ? "PASS\n" : "FAIL\n");
    check(status);
    log_ << "Model verified successfully.\n";
  }

  Flags flags_;
  std::ostream& out_;
  std::ostream& log_;
  char message_[1024] = {};
  wick::Diagnostic diag_{message_};

  std::string method_name_;
  Buffer bundle_file_;
  std::vector<Buffer> input_memory_;
  std::unique_ptr<uint8_t[]> event_memory_;
  Buffer tensor_memory_;
  std::optional<wick::EtDump> etdump_;
};

}  // namespace

int run(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& log) {
  try {
    Flags flags = parse_flags(arguments);
    if (flags.help) {
      out << usage();
    } else {
      Runner(std::move(flags), out, log).run();
    }
    if (!out.flush()) throw std::runtime_error("cannot write to standard output");
    return 0;
  } catch (const std::exception& error) {
    log << "error: " << error.what() << '\n';
    return 1;
  }
}

}  // namespace runner
