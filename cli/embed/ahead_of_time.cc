#include "cli/embed/ahead_of_time.h"

#include <algorithm>
#include <deque>

#include "cli/io/console.h"
#include "optimizer/emit/overlaps.h"
#include "optimizer/emit/writer.h"
#include "optimizer/import/decode.h"
#include "optimizer/ir/conversions.h"
#include "optimizer/optimizer.h"
#include "runtime/file/program_internals.h"

namespace wick::cli {
namespace {

// Statically, as only such a method gains.
bool is_quantized(const opt::OptimizedMethod& method) {
  return std::any_of(method.graph.nodes.begin(), method.graph.nodes.end(), [](const opt::Node& node) {
    return node.name().rfind("wick::integer_", 0) == 0 || opt::converts(node, opt::Direction::Quantize);
  });
}

size_t append_aligned(Bytes part, std::vector<uint8_t>& bytes) {
  const size_t start = (bytes.size() + kAlignment - 1) / kAlignment * kAlignment;
  bytes.resize(start);
  bytes.insert(bytes.end(), part.begin(), part.end());
  return start;
}

void append_program(const Program& source, const std::vector<const opt::Graph*>& graphs,
                    std::vector<uint8_t>& bytes) {
  const opt::ProgramImage image = opt::write_program(source, graphs, opt::Destination::File);
  const opt::FileParts file(image);
  for (const Bytes& part : file.parts()) bytes.insert(bytes.end(), part.begin(), part.end());
}

void append_compiled(const Program& source, const opt::Graph& graph, CompiledPart& part,
                     std::vector<uint8_t>& bytes) {
  part.constants = append_aligned({part.method.constants.data(), part.method.constants.size()}, bytes);
  const opt::Graph declaration = opt::declaration_of(graph, part.method);
  const std::vector<uint8_t> table =
      opt::write_program(source, {&declaration}, opt::Destination::Memory).flatbuffer;
  const auto* method = reinterpret_cast<const uint8_t*>(fb::GetProgram(table.data())->methods()->Get(0));
  part.declaration =
      append_aligned({table.data(), table.size()}, bytes) + static_cast<size_t>(method - table.data());
}

}  // namespace

Status prepare(const Program& program, PreparedModel& model, Diagnostic& diag) {
  // With no data files, external weights stay in theirs, and so are not embedded twice.
  opt::Options options;
  options.target = opt::Target::firmware();
  options.target.has_xnnpack = false;
  options.target.trust = xnn::Trust::NoLayer;
  options.target.band_bytes = 0;  // The compiler lays results over their inputs itself.
  opt::Workshop workshop(options, diag);
  std::deque<opt::OptimizedMethod> methods;
  for (size_t i = 0; i < program.method_count(); ++i) {
    const Status status = opt::optimize(program, program.method(i), workshop, methods.emplace_back());
    if (status == Status::Ok) continue;
    if (opt::has_operators_to_replace(ProgramInternals::root(program.method(i)))) return status;
    model.notes.push_back(format("the model is embedded as it is: {}", diag.message()));
    return Status::Ok;
  }
  if (std::none_of(methods.begin(), methods.end(), is_quantized)) return Status::Ok;

  std::vector<const opt::Graph*> interpreted, compiled;
  for (const opt::OptimizedMethod& method : methods) {
    CompiledPart part{std::string(method.graph.name()), {}};
    if (opt::compile(method.graph, part.method, diag) == Status::Ok) {
      model.compiled.push_back(std::move(part));
      compiled.push_back(&method.graph);
    } else {
      if (is_quantized(method))
        model.notes.push_back(
            format("{} is interpreted, which is several times slower: {}", part.name, diag.message()));
      interpreted.push_back(&method.graph);
    }
  }
  model.has_program = !interpreted.empty();
  WICK_TRY(opt::check_overlaps(program, interpreted, options.limits, diag));
  if (model.has_program) append_program(program, interpreted, model.bytes);
  for (size_t i = 0; i < compiled.size(); ++i)
    append_compiled(program, *compiled[i], model.compiled[i], model.bytes);
  return Status::Ok;
}

}  // namespace wick::cli
