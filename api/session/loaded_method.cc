#include "api/session/loaded_method.h"

#include <algorithm>

#include "api/model/names.h"
#include "api/session/scratch_places.h"
#include "api/session/signature.h"
#include "optimizer/import/decode.h"
#include "optimizer/import/lift.h"
#include "runtime/execute/method_state.h"
#include "runtime/limit_checks.h"

namespace wick {
namespace {

// The graphs of a method with this many instructions have taken megabytes, which its arena would come on top
// of.
constexpr size_t kLongMethod = 2000;

uint64_t unplanned_output_bytes(MethodInfo method) {
  uint64_t total = 0;
  for (size_t i = 0; i < method.output_count(); ++i) {
    const ValueInfo info = method.output(i);
    if (info.unplanned) total = opt::saturating_add(total, bytes_of(info.declared.tensor()));
  }
  return total;
}

bool has_large_input(MethodInfo method) {
  for (size_t i = 0; i < method.input_count(); ++i) {
    if (bytes_of(method.input(i).declared.tensor()) >= kSmallestInputInPlace) return true;
  }
  return false;
}

}  // namespace

Status LoadedMethod::load(const Program& program, std::string_view name, MethodConfig config,
                          Diagnostic& diag) {
  MethodInfo info;
  WICK_TRY(program.find_method(name, info, diag));
  WICK_TRY(check_arena_limit(info, unplanned_output_bytes(info), config.limits, diag));
  WICK_TRY(reserve_arenas(info, config.arenas, diag));
  config.tables = &tables_;
  config.arenas = arenas_;
  config.arenas_are_zeroed = true;
  config.scratch = &scratch_;
  config.packs = &packs_;
  WICK_TRY(method_.load(program, name, config, diag));
  program_ = &program;
  inputs_.start(method_, arenas_);
  WICK_TRY(outputs_.start(method_, diag));
  // Before the weights are packed, whose pages can then take the place of the graph that this makes.
  const bool places_scratch = model_.options.optimize && !arenas_.empty() && has_large_scratch(method_);
  if (has_large_input(info) || places_scratch) {
    const std::optional<opt::Graph> graph = lifted_graph();
    find_movables(graph);
    if (graph && places_scratch) scratch_places_ = find_scratch_places(*graph, arenas_[0], method_);
    if (!scratch_places_.empty()) MethodInternals::state(method_).scratch_places = scratch_places_.data();
  }
  packs_.finish_load();
  if (MethodInternals::state(method_).steps.size() >= kLongMethod) release_free_heap();
  return Status::Ok;
}

Status LoadedMethod::reserve_arenas(const MethodInfo& info, Span<const Span<uint8_t>> given,
                                    Diagnostic& diag) {
  for (size_t i = 0; i < info.arena_count(); ++i) {
    if (i < given.size() && !given[i].empty()) {
      arenas_.push_back(given[i]);
      continue;
    }
    ReservedMemory& memory = arena_memory_.emplace_back();
    WICK_TRY_AT(diag, memory.reserve(info.arena_bytes(i), diag), "arena {} of '{}' ", i, info.name());
    arenas_.push_back(memory.bytes());
  }
  return Status::Ok;
}

std::optional<opt::Graph> LoadedMethod::lifted_graph() const {
  const MethodInfo info = method_.info();
  opt::Graph graph;
  Diagnostic ignored;
  const bool is_lifted =
      !opt::is_rewritten_by_decoding(ProgramInternals::root(info)) &&
      opt::decode(*program_, info, {}, model_.files.custom_operators(), graph, ignored) == Status::Ok &&
      opt::lift(graph, ignored) == Status::Ok;
  return is_lifted ? std::optional(std::move(graph)) : std::nullopt;
}

void LoadedMethod::find_movables(const std::optional<opt::Graph>& graph) {
  Movables found = wick::find_movables(graph, method_);
  inputs_.set_movables(std::move(found.inputs));
  outputs_.set_movables(std::move(found.outputs));
  has_sought_movables_ = true;
}

Status LoadedMethod::find_state(State*& state, Diagnostic& diag) {
  if (state_.has_value()) {
    state = &*state_;
    return Status::Ok;
  }
  std::vector<opt::Var> buffers;
  WICK_TRY(wick::find_state(model_.files, name(), buffers, diag));
  state = &state_.emplace(std::move(buffers), arenas_);
  return Status::Ok;
}

Status LoadedMethod::run(Span<const ValueView> inputs, Diagnostic& diag) {
  WICK_TRY(inputs_.set(inputs, outputs_, diag));
  WICK_TRY(outputs_.place(diag));
  const Status status = method_.execute(diag);
  if (status != Status::Ok) outputs_.explain_failure(diag);
  WICK_TRY(status);
  return outputs_.collect(diag);
}

Status LoadedMethod::run_by_name(Span<const NamedInput> inputs, Diagnostic& diag) {
  const auto has_name = [](const NamedInput& input) { return !input.name.empty(); };
  const size_t count = method_.info().input_count();
  arranged_.resize(count);
  if (std::none_of(inputs.begin(), inputs.end(), has_name)) {
    WICK_TRY(check_input_count(method_.info(), inputs.size(), diag));
    for (size_t i = 0; i < count; ++i) arranged_[i] = inputs[i].value;
    return run(arranged_, diag);
  }
  if (input_names_ == nullptr) input_names_ = &model_.names(method_.info()).inputs;
  sources_.resize(count);
  WICK_TRY(arrange(*input_names_, inputs, sources_, diag));
  for (size_t i = 0; i < count; ++i) arranged_[i] = inputs[sources_[i]].value;
  return run(arranged_, diag);
}

Status LoadedMethod::bind_output(size_t index, Span<uint8_t> buffer, Diagnostic& diag) {
  const auto has_it = [&](Bytes arena) { return overlap(arena, buffer); };
  WICK_CHECK(diag, std::none_of(arenas_.begin(), arenas_.end(), has_it), InvalidArgument,
             "cannot be bound to the session's own memory.\nGive it a buffer of the app's.");
  if (!has_sought_movables_) find_movables(lifted_graph());
  return outputs_.bind(index, buffer, diag);
}

void LoadedMethod::release_memory() {
  discard_pages(scratch_.bytes());
  inputs_.release_memory();
  outputs_.release_memory();
  release_arenas();
}

// An arena in which state cannot be told from the rest stays as it is.
void LoadedMethod::release_arenas() {
  State* state = nullptr;
  Diagnostic ignored;
  if (find_state(state, ignored) != Status::Ok) return;
  std::vector<Span<uint8_t>> kept = state->memory_outside({});
  std::sort(kept.begin(), kept.end(), [](Bytes a, Bytes b) { return std::less<>()(a.data(), b.data()); });
  for (const ReservedMemory& arena : arena_memory_) {
    const uint8_t* from = arena.bytes().begin();
    for (const Bytes buffer : kept) {
      if (!overlap(buffer, arena.bytes())) continue;
      discard_pages({from, static_cast<size_t>(buffer.begin() - from)});
      from = buffer.end();
    }
    discard_pages({from, static_cast<size_t>(arena.bytes().end() - from)});
  }
}

}  // namespace wick
