// Optimizes any program, saves it, and loads and runs the result. The optimizer may refuse only what does
// not run as it is, and what does must still run and give outputs of the same types and elements.
// Whatever it can compile for firmware is run too.
#include <algorithm>
#include <cstdlib>

#include <wick/module.h>

#include "optimizer/emit/writer.h"
#include "optimizer/lower/micro/compile.h"
#include "optimizer/optimizer.h"
#include "test/fuzz/optimizer/elements.h"
#include "test/fuzz/seeds/optimizer_seeds.h"
#include "test/fuzz/support/finding.h"
#include "test/fuzz/support/mutate.h"
#include "test/fuzz/support/sandbox.h"

using namespace wick;
using namespace wick::fuzz;

namespace {

bool is_a_limit(Status status) { return status == Status::LimitExceeded || status == Status::OutOfMemory; }

void require_same_type(const ValueView& got, const ValueView& wanted) {
  require_readable(got);
  require(got.kind() == wanted.kind() && got.tensor().dtype() == wanted.tensor().dtype() &&
              got.tensor().shape() == wanted.tensor().shape(),
          "an output keeps its kind, dtype and shape");
}

std::vector<uint8_t> save(const Program& source, const opt::Graph& graph) {
  const opt::ProgramImage image = opt::write_program(source, {&graph}, opt::Destination::File);
  const opt::FileParts parts(image);
  std::vector<uint8_t> file;
  file.reserve(parts.size());
  for (const Bytes& part : parts.parts()) file.insert(file.end(), part.begin(), part.end());
  return file;
}

// The steps check nothing as they run, so the compiler must keep them within their constants and their arena.
void compile_and_run(const opt::Graph& graph, Diagnostic& diag) {
  opt::CompiledMethod method;
  if (graph.arena_bytes() > kMaxBytes || explained(opt::compile(graph, method, diag), diag) != Status::Ok)
    return;
  Blocks blocks;
  uint8_t* arena = blocks.zeros(method.arena_bytes).data();
  uint8_t* constants = blocks.zeros(method.constants.size()).data();
  std::copy(method.constants.begin(), method.constants.end(), constants);
  for (const auto& step : method.resets) step.function(constants + step.offset, arena);
  const float element = 0.5F;
  const int32_t same_everywhere[4] = {};
  for (const auto& input : method.inputs)
    input.function(constants + input.offset, &element, same_everywhere, arena);
  for (const auto& step : method.steps) step.function(constants + step.offset, arena);
  for (size_t i = 0; i < method.outputs.size(); ++i) {
    require(method.outputs[i] + graph.type(graph.outputs[i].var).nbytes() <= method.arena_bytes,
            "a compiled output lies in the arena");
  }
}

opt::Target some_target(Dice& dice) {
  if (dice.one_in(4)) return opt::Target::executorch(/*has_xnnpack=*/!dice.one_in(4));
  if (dice.one_in(4)) return opt::Target::firmware();
  opt::Target target;
  target.fuses_floats = !dice.one_in(3);
  target.fuses_integers = target.fuses_floats && dice.one_in(2);
  if (!dice.one_in(4)) target.trust = dice.one_in(2) ? xnn::Trust::IntegerWeights : xnn::Trust::Layers;
  return target;
}

// `as_is` has run, or is null.
void optimize_and_save(Bytes exported, const Program& program, MethodInfo method, const Method* as_is,
                       Dice& dice) {
  opt::Options options;
  options.limits = small_limits();
  options.target = some_target(dice);
  if (dice.one_in(2)) options.data_files = fixture_data_files();
  char message[512];
  Diagnostic diag(message);
  opt::Workshop workshop(options, diag);
  opt::OptimizedMethod optimized;
  Status status = explained(opt::optimize(program, method, workshop, optimized), diag);
  const bool is_excused = is_a_limit(status) || (!options.target.has_wick && status == Status::Unsupported);
  require(status == Status::Ok || as_is == nullptr || is_excused, "what runs can be optimized", message);
  if (status != Status::Ok) return;

  if (!options.target.is_host && options.target.has_wick) compile_and_run(optimized.graph, diag);

  const std::vector<uint8_t> file = save(program, optimized.graph);
  Program saved;
  status = saved.load(file, diag);
  require(status == Status::Ok, "a saved file loads", message);

  Sandbox sandbox;
  status = sandbox.load(saved, saved.method(0));
  if (status == Status::Ok) status = sandbox.run();
  require(status == Status::Ok || as_is == nullptr || is_a_limit(status), "what ran still runs",
          sandbox.message());
  if (status != Status::Ok) return;
  for (size_t i = 0; as_is != nullptr && i < method.output_count(); ++i)
    require_same_type(sandbox.method().output(i), as_is->output(i));
  if (as_is != nullptr) require_same_elements(exported, method, file);
  (void)sandbox.run(&dice);
}

// As an app would, which writes the result to memory and lets go of weights that have been packed.
void optimize_at_load(Bytes file, const Method& as_is) {
  ModuleOptions options;
  options.threads = 1;
  options.limits = small_limits();
  Result<Module> module = Module::from_buffer(file, options);
  require(module.ok(), "a Module takes what a Program does", module.error().message());
  const MethodInfo method = as_is.info();
  Blocks blocks;
  const std::vector<ValueView> inputs = inputs_for(method, blocks);
  const Result<Module::Outputs> outputs = module->run(method.name(), inputs);
  const Status status = outputs.error().code();
  require(outputs || is_a_limit(status) || status == Status::NotFound, "what ran still runs in a Module",
          outputs.error().message());
  if (!outputs) return;
  for (size_t i = 0; i < outputs->size(); ++i) require_same_type((*outputs)[i], as_is.output(i));
  (void)module->reset_state(method.name());
  require_same_elements(file, method, file);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer calls them.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  if (const char* folder = std::getenv("WICK_WRITE_SEEDS")) {
    write_optimizer_seeds(folder);
    std::exit(0);
  }
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity, unsigned seed) {
  Dice dice(seed);
  return mutate_program(data, size, capacity, dice);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Diagnostic ignored;
  Program program;
  if (program.load({data, size}, ignored) != Status::Ok || program.method_count() == 0) return 0;
  Dice dice({data, size});
  MethodInfo method;
  if (program.find_method(program.method(dice.below(program.method_count())).name(), method, ignored) !=
      Status::Ok)
    return 0;

  Sandbox as_is;
  const bool runs = as_is.load(program, method) == Status::Ok && as_is.run() == Status::Ok;
  if (runs && dice.one_in(4)) {
    optimize_at_load({data, size}, as_is.method());
  } else {
    optimize_and_save({data, size}, program, method, runs ? &as_is.method() : nullptr, dice);
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
