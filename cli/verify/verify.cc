#include <ostream>
#include <vector>

#include <wick/bundle.h>
#include <wick/module.h>

#include "api/model/file_bytes.h"
#include "cli/commands.h"
#include "cli/run/recording.h"
#include "devtools/bundle.h"

namespace wick::cli {
namespace {

Status load_bundle(Bytes file, Bundle& bundle, Diagnostic& diag) {
  WICK_CHECK(diag, is_bundle(file), InvalidProgram,
             "it is not a bundled program, so it has no test cases.\n"
             "Bundle the model with executorch.devtools.BundledProgram, and pass the .bpte file.");
  return bundle.load(file, diag);
}

Status run_case(Module& module, std::string_view method, const TestCase& test_case,
                const Tolerance& tolerance, Diagnostic& diag) {
  std::vector<ValueView> inputs(test_case.input_count());
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = test_case.input(i);
  const Result<Module::Outputs> outputs = module.run(method, inputs);
  WICK_TRY(status_of(outputs, diag));
  return test_case.check_outputs(*outputs, tolerance, diag);
}

Status run_suites(Module& module, const Bundle& bundle, const VerifyOptions& options, Recording& recording,
                  const Console& console, Diagnostic& diag) {
  size_t total = 0;
  size_t failed = 0;
  Result<void> first_load;  // The first that failed, once one has.
  for (size_t i = 0; i < bundle.suite_count(); ++i) {
    const TestSuite suite = bundle.suite(i);
    recording.set_bundled_case(-1);
    const Result<void> loaded = module.load_method(suite.method_name());
    if (first_load) first_load = loaded;
    for (size_t n = 0; n < suite.case_count(); ++n, ++total) {
      recording.set_bundled_case(static_cast<int32_t>(n));
      const Status status =
          loaded ? run_case(module, suite.method_name(), suite.test_case(n), options.tolerance, diag)
                 : status_of(loaded, diag);
      failed += status == Status::Ok ? 0 : 1;
      console.out << format("{} case {}: ", suite.method_name(), n)
                  << (status == Status::Ok ? "ok" : std::string("FAILED: ") + diag.message()) << '\n'
                  << std::flush;
    }
  }
  WICK_TRY(status_of(first_load, diag));
  WICK_CHECK(diag, total > 0, NotFound, "'{}' has no test cases.\nBundle the model again with some.",
             options.model);
  WICK_CHECK(diag, failed == 0, Mismatch, "{} of {} cases failed, with rtol {} and atol {}", failed, total,
             options.tolerance.rtol, options.tolerance.atol);
  return Status::Ok;
}

}  // namespace

Status verify(const VerifyOptions& options, const Console& console, Diagnostic& diag) {
  FileBytes file;
  WICK_TRY(file.open(options.model, diag));
  Bundle bundle;
  WICK_TRY_AT(diag, load_bundle(file.bytes(), bundle, diag), "cannot verify '{}': ", options.model);
  ModuleOptions module_options;
  module_options.data_paths = options.data;
  module_options.limits = options.limits;
  module_options.optimize = !options.as_is;
  Recording recording(options.trace);
  WICK_TRY(recording.attach(module_options, console, diag));
  Result<Module> module = Module::from_buffer(bundle.program(), module_options);
  WICK_TRY_AT(diag, status_of(module, diag), "cannot verify '{}': ", options.model);
  return recording.save(run_suites(*module, bundle, options, recording, console, diag), console, diag);
}

}  // namespace wick::cli
