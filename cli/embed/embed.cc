#include <filesystem>
#include <numeric>
#include <ostream>

#include "api/model/file_bytes.h"
#include "cli/commands.h"
#include "cli/embed/c_entry_points.h"
#include "cli/embed/cpp_text.h"
#include "cli/embed/generate.h"
#include "cli/io/files.h"
#include "devtools/bundle.h"
#include "optimizer/import/decode.h"
#include "optimizer/import/shared_state.h"
#include "optimizer/plan/footprint.h"

namespace wick::cli {
namespace {

// A compiler takes some GiB to read an array of this size.
constexpr size_t kMaxFileBytes = size_t{64} << 20;

Status open_file(const std::string& path, std::vector<FileBytes>& files, Bytes& bytes, Diagnostic& diag) {
  WICK_TRY(files.emplace_back().open(path, diag));
  bytes = files.back().bytes();
  WICK_CHECK(diag, bytes.size() <= kMaxFileBytes, LimitExceeded,
             "'{}' has {} bytes, but at most {} can be embedded.\n"
             "Quantize the model, or store the file itself and pass its bytes to Program::load().",
             path, bytes.size(), kMaxFileBytes);
  return Status::Ok;
}

void survey_shared_state(const Program& program, Span<const DataFile> data_files, EmbeddedModel& model) {
  opt::SharedLayout layout;
  Diagnostic ignored;
  if (opt::find_shared_state(program, layout, ignored) != Status::Ok || layout.methods < 2) return;
  model.shared_state_bytes = layout.bytes;
  NamedData named_data(program, data_files);
  for (const auto& [offset, buffer] : layout.buffers) {
    const Bytes stored = opt::first_value_of(*buffer, program, named_data);
    if (!stored.empty()) model.first_values.push_back({offset, stored});
  }
}

Status check_memory(const Program& program, MethodInfo method, Span<const DataFile> data_files,
                    uint64_t limit, Diagnostic& diag) {
  opt::Graph graph;
  WICK_TRY(opt::decode(program, method, data_files, {}, graph, diag));
  NamedData named_data(program, data_files);
  return opt::check_limit(opt::footprint_of(graph, named_data), limit, diag);
}

Status survey_interpreted(EmbeddedModel& model, Span<const DataFile> data_files, uint64_t memory_limit,
                          Diagnostic& diag) {
  Program program;
  WICK_TRY(program.load(model.program, diag));
  for (size_t i = 0; i < program.method_count(); ++i) {
    WICK_TRY(find_needs(program, program.method(i), data_files, model.methods.emplace_back(), diag));
    if (memory_limit != 0) WICK_TRY(check_memory(program, program.method(i), data_files, memory_limit, diag));
  }
  survey_shared_state(program, data_files, model);
  return Status::Ok;
}

// `model` comes to point into `prepared`.
Status survey(const EmbedOptions& options, Span<const DataFile> data_files, PreparedModel& prepared,
              EmbeddedModel& model, Diagnostic& diag) {
  model.program = model.file;
  const bool has_cases = is_bundle(model.file);
  if (has_cases) WICK_TRY(find_bundled_program(model.file, model.program, diag));
  Program exported;
  WICK_TRY(exported.load(model.program, diag));
  model.has_c_entry_points = options.for_c;
  for (size_t i = 0; i < exported.method_count(); ++i) {
    model.exported.push_back(exported.method(i));
    if (options.for_c) WICK_TRY(check_for_c(exported.method(i), diag));
  }
  if (!options.as_is && !has_cases) WICK_TRY(prepare(exported, prepared, diag));
  WICK_CHECK(diag, prepared.bytes.size() <= kMaxFileBytes, LimitExceeded,
             "with its weights packed it has {} bytes, but at most {} can be embedded.\nAdd --as-is.",
             prepared.bytes.size(), kMaxFileBytes);
  if (!prepared.bytes.empty()) model.file = model.program = {prepared.bytes.data(), prepared.bytes.size()};
  model.compiled = std::move(prepared.compiled);
  for (const CompiledPart& part : model.compiled) {
    WICK_CHECK(diag, options.memory_limit == 0 || part.method.arena_bytes <= options.memory_limit,
               LimitExceeded,
               "'{}' needs an arena of {} bytes, but the limit is {}. The most is in use at {}.\n"
               "Make that layer's tensors smaller, or raise --memory-limit.",
               part.name, part.method.arena_bytes, options.memory_limit, part.method.fullest_layer);
  }
  const bool is_all_compiled = !prepared.bytes.empty() && !prepared.has_program;
  return is_all_compiled ? Status::Ok : survey_interpreted(model, data_files, options.memory_limit, diag);
}

Status write_text(const std::string& path, const std::string& text, Diagnostic& diag) {
  const Bytes parts[] = {{reinterpret_cast<const uint8_t*>(text.data()), text.size()}};
  return write_file(path, parts, diag);
}

void describe(const MethodNeeds& method, const Console& console) {
  console.out << format("{}: {} operators, {} bytes of arenas, {}{} bytes of scratch", method.name,
                        method.operators.size(),
                        std::accumulate(method.arena_bytes.begin(), method.arena_bytes.end(), uint64_t{0}),
                        method.scratch_is_exact ? "" : "at least ", method.scratch_bytes)
              << '\n';
}

}  // namespace

Status embed(const EmbedOptions& options, const Console& console, Diagnostic& diag) {
  std::vector<FileBytes> files;
  EmbeddedModel model;
  WICK_TRY(open_file(options.model, files, model.file, diag));
  std::vector<DataFile> data_files;
  for (const std::string& path : options.data) {
    Bytes& bytes = model.data_files.emplace_back();
    WICK_TRY(open_file(path, files, bytes, diag));
    WICK_TRY_AT(diag, data_files.emplace_back().load(bytes, diag), "cannot load '{}': ", path);
  }
  PreparedModel prepared;
  WICK_TRY_AT(diag, survey(options, data_files, prepared, model, diag), "cannot embed '{}': ", options.model);

  const std::string stem = std::filesystem::path(options.model).stem();
  const std::string name = options.name.empty() ? identifier_from(stem) : options.name;
  WICK_CHECK(diag, !name.empty(), InvalidArgument,
             "'{}' has no letter or digit to make a C++ name of.\nGive one with --name.", stem);
  model.name = "wick_" + name;  // So that it is no keyword or macro, and hides no header such as time.h.

  const GeneratedCode code = generate(model);
  const std::string path = std::filesystem::path(options.output_dir) / model.name;
  WICK_TRY(create_folder(options.output_dir, diag));
  WICK_TRY(write_text(path + ".cc", code.source, diag));
  WICK_TRY(write_text(path + ".h", code.header, diag));
  for (const std::string& note : prepared.notes) console.note(note);
  for (const CompiledPart& part : model.compiled) {
    console.out << format("{}: compiled into {} steps, with an arena of {} bytes", part.name,
                          part.method.steps.size(), part.method.arena_bytes)
                << '\n';
  }
  for (const MethodNeeds& method : model.methods) describe(method, console);
  if (model.shared_state_bytes > 0)
    console.out << format("the methods share one arena of {} bytes, for their state",
                          model.shared_state_bytes)
                << '\n';
  console.out << format("wrote {}.h and {}.cc", path, path) << '\n';
  return Status::Ok;
}

}  // namespace wick::cli
