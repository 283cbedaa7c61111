#include <optional>
#include <ostream>
#include <vector>

#include <wick/bundle.h>
#include <wick/module.h>

#include "api/model/file_bytes.h"
#include "cli/commands.h"
#include "cli/io/inputs.h"
#include "cli/run/job.h"
#include "cli/run/recording.h"
#include "cli/verify/layers.h"
#include "devtools/bundle.h"
#include "devtools/compare.h"

namespace wick::cli {
namespace {

/// Runs cases, and prints a line for each check.
class Verifier {
 public:
  Verifier(const VerifyOptions& options, Module& module, LayerCheck* layers, const Console& console)
      : options_(options), module_(module), layers_(layers), console_(console) {}

  Status run_suites(const Bundle& bundle, Recording& recording, Diagnostic& diag) {
    Result<void> first_load;  // The first that failed, once one has.
    for (size_t i = 0; i < bundle.suite_count(); ++i) {
      const TestSuite suite = bundle.suite(i);
      recording.set_bundled_case(-1);
      const Result<void> loaded = module_.load_method(suite.method_name());
      if (first_load) first_load = loaded;
      for (size_t n = 0; n < suite.case_count(); ++n) {
        recording.set_bundled_case(static_cast<int32_t>(n));
        const std::string name = format("{} case {}", suite.method_name(), n);
        if (loaded) {
          run_case(name, suite.method_name(), suite.test_case(n), diag);
        } else {
          print(name, status_of(loaded, diag), diag);
        }
      }
    }
    WICK_TRY(status_of(first_load, diag));
    WICK_CHECK(diag, total_ > 0, NotFound, "'{}' has no test cases.\nBundle the model again with some.",
               options_.model);
    return verdict(layers_ != nullptr ? "checks" : "cases", diag);
  }

  /// The one case that --input and --expect give.
  Status run_flags(Diagnostic& diag) {
    MethodInfo method;
    WICK_TRY(choose_method(module_, options_.method, method, diag));
    Inputs inputs;
    WICK_TRY(inputs.read(method, options_.inputs, console_, diag));
    if (!options_.expected.empty()) WICK_TRY(check_outputs(method, inputs.values(), diag));
    if (layers_ != nullptr) {
      const Status status = layers_->run(method.name(), inputs.values(), diag);
      if (status != Status::Mismatch) WICK_TRY(status);
      print(format("{} layers", method.name()), status, diag);
    }
    return verdict("checks", diag);
  }

 private:
  void run_case(const std::string& name, std::string_view method, const TestCase& test_case,
                Diagnostic& diag) {
    std::vector<ValueView> inputs(test_case.input_count());
    for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = test_case.input(i);
    const Result<Module::Outputs> outputs = module_.run(method, inputs);
    print(name,
          outputs ? test_case.check_outputs(*outputs, options_.tolerance, diag) : status_of(outputs, diag),
          diag);
    if (layers_ != nullptr) print(name + " layers", layers_->run(method, inputs, diag), diag);
  }

  Status check_outputs(const MethodInfo& method, Span<const ValueView> inputs, Diagnostic& diag) {
    const size_t count = method.output_count();
    WICK_CHECK(diag, options_.expected.size() == count, InvalidArgument,
               "'{}' has {} output{}, but --expect gives {}.\nPass one for each. `wick inspect` lists them.",
               method.name(), count, count == 1 ? "" : "s", options_.expected.size());
    const Result<const Names*> names = module_.model().output_names(method.name());
    WICK_TRY(status_of(names, diag));
    std::vector<std::string> words;
    WICK_TRY(arrange_words(**names, options_.expected, words, diag));
    Inputs expected;
    for (size_t i = 0; i < count; ++i) {
      const std::string name = format("expected output {} of '{}'", i, method.name());
      WICK_TRY_AT(diag, expected.add(method.output(i), words[i], name, console_, diag), "{}: ", name);
    }

    const Result<Module::Outputs> outputs = module_.run(method.name(), inputs);
    WICK_TRY(status_of(outputs, diag));
    for (size_t i = 0; i < count; ++i) {
      const Status status = compare_values((*outputs)[i], expected.values()[i], options_.tolerance, diag);
      if (status != Status::Ok) WICK_MESSAGE(Prepend, diag, "it ");
      const std::string& name = (**names)[i];
      print(format("{} output {}", method.name(), i) + (name.empty() ? "" : format(" ({})", name)), status,
            diag);
    }
    return Status::Ok;
  }

  void print(const std::string& name, Status status, const Diagnostic& diag) {
    ++total_;
    failed_ += status == Status::Ok ? 0 : 1;
    console_.out << name << ": " << (status == Status::Ok ? "ok" : std::string("FAILED: ") + diag.message())
                 << '\n'
                 << std::flush;
  }

  Status verdict(const char* unit, Diagnostic& diag) const {
    WICK_CHECK(diag, failed_ == 0, Mismatch, "{} of {} {} failed, with rtol {} and atol {}", failed_, total_,
               unit, options_.tolerance.rtol, options_.tolerance.atol);
    return Status::Ok;
  }

  const VerifyOptions& options_;
  Module& module_;
  LayerCheck* layers_;  // Null without --layers.
  const Console& console_;
  size_t total_ = 0;
  size_t failed_ = 0;
};

/// Leaves `bundle` empty if the flags give the case.
Status find_cases(Bytes file, const VerifyOptions& options, std::optional<Bundle>& bundle, Diagnostic& diag) {
  const bool flags_give_case =
      !options.inputs.empty() || !options.expected.empty() || !options.method.empty();
  if (is_bundle(file) && !flags_give_case) return bundle.emplace().load(file, diag);
  WICK_CHECK(diag, options.layers || !options.expected.empty(), InvalidArgument,
             "{}.\nPass --input and --expect with .npy files, or pass --layers.",
             flags_give_case ? "there is nothing to compare with"
                             : "it is not a bundled program, so it has no test cases");
  return Status::Ok;
}

}  // namespace

Status verify(const VerifyOptions& options, const Console& console, Diagnostic& diag) {
  FileBytes file;
  WICK_TRY(file.open(options.model, diag));
  std::optional<Bundle> bundle;
  WICK_TRY_AT(diag, find_cases(file.bytes(), options, bundle, diag), "cannot verify '{}': ", options.model);
  const Bytes program = bundle ? bundle->program() : file.bytes();
  ModuleOptions module_options;
  module_options.data_paths = options.data;
  module_options.limits = options.limits;
  module_options.optimize = !options.as_is;
  Recording recording(options.trace);
  WICK_TRY(recording.attach(module_options, console, diag));
  Result<Module> module = Module::from_buffer(program, module_options);
  WICK_TRY_AT(diag, status_of(module, diag), "cannot verify '{}': ", options.model);

  std::optional<LayerCheck> layers;
  if (options.layers) {
    Result<LayerCheck> loaded = LayerCheck::load(program, module_options, options.tolerance);
    WICK_TRY(status_of(loaded, diag));
    layers.emplace(std::move(*loaded));
  }
  Verifier verifier(options, *module, layers ? &*layers : nullptr, console);
  return recording.save(bundle ? verifier.run_suites(*bundle, recording, diag) : verifier.run_flags(diag),
                        console, diag);
}

}  // namespace wick::cli
