#include "cli/embed/generate.h"

#include <algorithm>
#include <functional>
#include <set>

#include <wick/operators.h>

#include "cli/embed/c_entry_points.h"
#include "cli/embed/cpp_text.h"
#include "cli/io/console.h"

namespace wick::cli {
namespace {

using std::to_string;

constexpr char kNotice[] = "// Written by `wick embed`. Do not edit.\n// clang-format off\n";
constexpr char kLoad[] =
    "wick::Status load(wick::EmbeddedMethod& method, Memory& memory, wick::Diagnostic& diag, "
    "wick::MethodConfig config";

// Generated code is committed and compiled against later releases, so a row keeps its name for ever.
const char* row_name(const Op* op) {
  static constexpr const char* kRows[] = {
#define WICK_OP(row) #row,
#include "kernels/operators.inc"
#undef WICK_OP
  };
  const Span<const Op* const> all = all_operators();
  return kRows[std::find(all.begin(), all.end(), op) - all.begin()];
}

// FNV-1a.
uint64_t hash_of(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char c : text) hash = (hash ^ static_cast<uint8_t>(c)) * 0x100000001b3;
  return hash;
}

class Generator {
 public:
  explicit Generator(const EmbeddedModel& model) : model_(model), c_(model.name) {}

  GeneratedCode run() {
    h_ = kNotice + format("#pragma once\n\n{}", model_.has_c_entry_points ? "#ifdef __cplusplus" : "");
    h_ += format("\n#include <wick/embedded.h>\n\nnamespace {} {\n\n", model_.name);
    cc_ = kNotice + format("#include \"{}.h\"\n\n", model_.name);
    if (!model_.data_files.empty()) cc_ += "#include <new>\n\n";
    if (model_.shared_state_bytes > 0) cc_ += "#include <cstring>\n\n";
    if (!model_.methods.empty()) declare_operators();
    if (!model_.compiled.empty()) declare_steps();
    cc_ += format("namespace {} {\n", model_.name);
    add_files();
    if (model_.shared_state_bytes > 0) add_shared_state();
    for (const MethodInfo& method : model_.exported) add_method(method);

    // Each file is written whole or not at all, but one may be written without the other.
    const uint64_t stamp = hash_of(h_);
    const std::string end = format("\n}  // namespace {}\n", model_.name);
    h_ += format("\ninline constexpr uint64_t kHeaderStamp = {}U;\n", stamp) + end;
    cc_ += format("\nstatic_assert(kHeaderStamp == {}U, \"the header is of another model: embed again\");\n",
                  stamp);
    cc_ += end;
    if (model_.has_c_entry_points) {
      h_ += "#endif\n" + c_.header();
      cc_ += c_.source();
    }
    return {std::move(h_), std::move(cc_)};
  }

 private:
  void declare_operators() {
    std::set<std::string_view> rows;
    for (const MethodNeeds& method : model_.methods) {
      for (const Op* op : method.operators) rows.insert(row_name(op));
    }
    cc_ += "namespace wick::ops {\n";
    for (const std::string_view row : rows) cc_ += format("extern const Op {};\n", row);
    cc_ += "}  // namespace wick::ops\n\n";
  }

  void declare_steps() {
    std::set<std::string> declarations;
    for (const CompiledPart& part : model_.compiled) {
      for (const auto& input : part.method.inputs)
        declarations.insert(
            format("void {}(const uint8_t*, const void*, const int32_t*, uint8_t*);\n", input.name));
      for (const auto* steps : {&part.method.steps, &part.method.resets}) {
        for (const auto& step : *steps)
          declarations.insert(format("void {}(const uint8_t*, uint8_t*);\n", step.name));
      }
    }
    cc_ += format(
        "static_assert(wick::kCompiledVersion == {}, \"this is for another release of wick: embed "
        "again\");\n\n",
        kCompiledVersion);
    cc_ += "namespace wick::micro {\n";
    for (const std::string& declaration : declarations) cc_ += declaration;
    cc_ += "}  // namespace wick::micro\n\n";
  }

  void add_array(const std::string& name, Bytes bytes) {
    h_ += format("alignas(wick::kAlignment) extern const uint8_t {}[{}];\n", name, bytes.size());
    cc_ += format("\nalignas(wick::kAlignment) const uint8_t {}[{}] = {", name, bytes.size());
    append_elements(bytes, cc_);
    cc_ += "};\n";
  }

  void add_files() {
    if (model_.program.size() != model_.file.size()) h_ += "/// A bundle, for wick::Bundle::load().\n";
    add_array("kFile", model_.file);
    h_ += format("inline constexpr wick::Bytes kProgram{kFile + {}, {}};\n",
                 model_.program.data() - model_.file.data(), model_.program.size());
    for (size_t i = 0; i < model_.data_files.size(); ++i)
      add_array("kDataFile" + to_string(i), model_.data_files[i]);
  }

  std::string address_of(Bytes stored) const {
    const auto lies_in = [&](Bytes file) {
      return !std::less<>()(stored.data(), file.begin()) && std::less<>()(stored.data(), file.end());
    };
    const auto file = std::find_if(model_.data_files.begin(), model_.data_files.end(), lies_in);
    if (file == model_.data_files.end()) return format("kFile + {}", stored.data() - model_.file.data());
    return format("kDataFile{} + {}", file - model_.data_files.begin(), stored.data() - file->data());
  }

  void add_shared_state() {
    h_ += format("\ninline constexpr size_t kSharedStateBytes{{}U};\n", model_.shared_state_bytes);
    h_ +=
        "/// The state of all the methods. The first load() gives it its first values, and later ones keep "
        "it.\n"
        "alignas(wick::kAlignment) extern uint8_t shared_state[kSharedStateBytes];\n"
        "/// Writes those first values. With kSpec and buffers of your own, call it for the one that is "
        "arena 1 of\n"
        "/// every method, and set MethodConfig::keeps_shared_state.\n"
        "void reset_shared_state(uint8_t (&state)[kSharedStateBytes] = shared_state);\n";
    cc_ +=
        "\nalignas(wick::kAlignment) uint8_t shared_state[kSharedStateBytes];\n"
        "static bool has_first_values = false;\n\n"
        "void reset_shared_state(uint8_t (&state)[kSharedStateBytes]) {\n"
        "  std::memset(state, 0, kSharedStateBytes);\n";
    for (const FirstValue& value : model_.first_values) {
      cc_ += format("  std::memcpy(state + {}, {}, {});\n", value.offset, address_of(value.bytes),
                    value.bytes.size());
    }
    cc_ += "  if (&state == &shared_state) has_first_values = true;\n}\n";
  }

  std::string unique_namespace(std::string_view method) {
    const std::string plain = identifier_from(method);
    const std::string first = "method_" + (plain.empty() ? "unnamed" : plain);
    // C's macros have the name in capitals.
    const auto is_new = [&](const std::string& name) {
      return namespaces_.insert(model_.has_c_entry_points ? in_capitals(name) : name).second;
    };
    std::string name = first;
    for (int copy = 2; !is_new(name); ++copy) name = first + "_" + to_string(copy);
    return name;
  }

  void add_method(MethodInfo method) {
    const std::string name = unique_namespace(method.name());
    if (model_.has_c_entry_points) c_.add(method, name.substr(name.find('_') + 1));
    const std::string start = format("\nnamespace {} {\n\n", name);
    h_ += start;
    cc_ += start;
    if (next_compiled_ < model_.compiled.size() && model_.compiled[next_compiled_].name == method.name()) {
      add_compiled(model_.compiled[next_compiled_++]);
    } else {
      const MethodNeeds& needs = model_.methods[next_interpreted_++];
      add_sizes(needs);
      add_spec(needs);
      add_memory(needs.arena_bytes, needs.scratch_bytes);
    }
    const std::string end = format("\n}  // namespace {}\n", name);
    h_ += end;
    cc_ += end;
  }

  // Gives its name, or an empty span.
  template <class Rows, class Write>
  std::string add_table(const char* type, const char* name, const Rows& rows, const Write& write) {
    if (rows.empty()) return "{}";
    cc_ += format("constexpr {} {}[] = {\n", type, name);
    for (const auto& row : rows) cc_ += "  " + write(row) + ",\n";
    cc_ += "};\n";
    return name;
  }

  void add_compiled(const CompiledPart& part) {
    const opt::CompiledMethod& method = part.method;
    h_ += format("inline constexpr size_t kArena0Bytes{{}U};\n", method.arena_bytes);
    h_ +=
        "inline constexpr size_t kTableBytes = wick::kCompiledTableBytes;\n"
        "inline constexpr size_t kScratchBytes{0U};\n\n"
        "extern const wick::CompiledSpec kSpec;\n";
    const std::string inputs = add_table(
        "wick::CompiledSpec::Input", "kInputs", method.inputs,
        [](const auto& input) { return format("{wick::micro::{}, {}}", input.name, input.offset); });
    const auto row_of = [](const auto& step) {
      return format("{wick::micro::{}, {}, \"{}\"}", step.name, step.offset, step.name);
    };
    const std::string steps = add_table("wick::CompiledSpec::Step", "kSteps", method.steps, row_of);
    const std::string resets = add_table("wick::CompiledSpec::Step", "kResets", method.resets, row_of);
    const std::string outputs =
        add_table("uint32_t", "kOutputs", method.outputs, [](uint32_t place) { return to_string(place); });
    cc_ += format("constexpr wick::CompiledSpec kSpec{kFile + {}, kFile + {}, {}, {}, {}, {}};\n\n",
                  part.declaration, part.constants, inputs, steps, outputs, resets);
    add_memory({method.arena_bytes}, 0, false);
  }

  void add_sizes(const MethodNeeds& method) {
    for (size_t i = 0; i < method.arena_bytes.size(); ++i)
      h_ += format("inline constexpr size_t kArena{}Bytes{{}U};\n", i, method.arena_bytes[i]);
    const TableCounts& n = method.tables;
    h_ += format(
        "inline constexpr size_t kTableBytes = wick::table_bytes({{}, {}, {}, {}, {}, {}, {}, {}, {}});\n",
        n.inputs, n.values, n.tensors, n.dynamic_dims, n.operators, n.permuted_tensors, n.view_dims,
        n.instructions, n.calls);
    if (!method.scratch_is_exact) h_ += "/// At least: only a run can size some of the calls.\n";
    h_ += format("inline constexpr size_t kScratchBytes{{}U};\n", method.scratch_bytes);
  }

  void add_spec(const MethodNeeds& method) {
    if (!method.operators.empty()) {
      h_ += format("\nextern const wick::Op* const kOperators[{}];\n", method.operators.size());
      cc_ += "const wick::Op* const kOperators[] = {\n";
      for (const Op* op : method.operators)
        cc_ += format("  &wick::ops::{},  // {}\n", row_name(op), op->name);
      cc_ += "};\n\n";
    }
    h_ += "inline constexpr wick::MethodSpec kSpec{kProgram, {" + string_literal(method.name) +
          format(", {}}, {}, kTableBytes, kScratchBytes};\n", method.name.size(),
                 method.operators.empty() ? "{}" : "kOperators");
  }

  // C++ has no empty arrays, so a part of no bytes is left out.
  std::string add_buffer(const std::string& name, const std::string& size, bool is_needed) {
    if (!is_needed) return "{}";
    h_ += format("  alignas(wick::kAlignment) uint8_t {}[{}];\n", name, size);
    return "memory." + name;
  }

  void add_memory(const std::vector<uint64_t>& arena_bytes, uint64_t scratch_bytes,
                  bool reads_data_files = true) {
    const bool shares_state = model_.shared_state_bytes > 0 && arena_bytes.size() > kSharedStateArena;
    h_ += format("\n/// All the RAM that the method needs, but for the stack{}.\n",
                 shares_state ? " and shared_state" : "");
    h_ += "struct Memory {\n";
    std::string arenas;
    for (size_t i = 0; i < arena_bytes.size(); ++i) {
      arenas += i > 0 ? ", " : "";
      arenas += shares_state && i == kSharedStateArena
                    ? "shared_state"
                    : add_buffer(format("arena{}", i), format("kArena{}Bytes", i), arena_bytes[i] > 0);
    }
    const std::string scratch = add_buffer("scratch", "kScratchBytes", scratch_bytes > 0);
    add_buffer("tables", "kTableBytes", true);
    // As bytes, so that a Memory needs no constructor.
    const size_t data_files = reads_data_files ? model_.data_files.size() : 0;
    add_buffer("data_files", format("{} * sizeof(wick::DataFile)", data_files), data_files > 0);
    h_ += format("};\n\n{} = {});\n", kLoad, "{}");

    cc_ += format("{}) {\n", kLoad);
    if (data_files > 0) {
      cc_ += format(
          "  auto* data = new (memory.data_files) wick::DataFile[{}];\n  config.data_files = {data, {}};\n",
          data_files, data_files);
    }
    for (size_t i = 0; i < data_files; ++i) {
      cc_ += format(
          "  if (auto status = data[{}].load(kDataFile{}, diag); status != wick::Status::Ok) return "
          "status;\n",
          i, i);
    }
    if (shares_state)
      cc_ += "  if (!has_first_values) reset_shared_state();\n  config.keeps_shared_state = true;\n";
    if (!arenas.empty()) cc_ += "  const wick::Span<uint8_t> arenas[] = {" + arenas + "};\n";
    cc_ += format("  return method.load(kSpec, {memory.tables, {}, {}}, diag, config);\n}\n",
                  arenas.empty() ? "{}" : "arenas", scratch);
  }

  const EmbeddedModel& model_;
  CEntryPoints c_;
  std::set<std::string> namespaces_;
  size_t next_compiled_ = 0;
  size_t next_interpreted_ = 0;
  std::string h_;
  std::string cc_;
};

}  // namespace

GeneratedCode generate(const EmbeddedModel& model) { return Generator(model).run(); }

}  // namespace wick::cli
