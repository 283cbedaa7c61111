#include "cli/embed/c_entry_points.h"

#include <cmath>
#include <sstream>

#include "cli/embed/cpp_text.h"
#include "cli/io/console.h"
#include "runtime/file/program_internals.h"

namespace wick::cli {
namespace {

// Such as those that give the scale and the zero point of an int8 input.
bool is_constant(MethodInfo method) {
  return method.input_count() == 0 && tables_of(ProgramInternals::root(method).operators()).size() == 0 &&
         method.output_count() == 1 && method.output(0).declared.kind() != Kind::Tensor;
}

// Empty if C has no plain way to write it.
std::string literal_of(const ValueView& value) {
  std::ostringstream text;
  if (value.kind() == Kind::Int && value.as_int() != INT64_MIN) text << value.as_int();
  if (value.kind() == Kind::Double && std::isfinite(value.as_double()))
    text << std::hexfloat << value.as_double();
  return text.str();
}

}  // namespace

Status check_for_c(MethodInfo method, Diagnostic& diag) {
  if (is_constant(method)) return Status::Ok;
  const auto is_fixed = [](const ValueInfo& value) {
    return value.declared.kind() == Kind::Tensor && !value.dynamic && !value.unplanned;
  };
  bool is_plain = true;
  for (size_t i = 0; i < method.input_count(); ++i) is_plain = is_plain && is_fixed(method.input(i));
  for (size_t i = 0; i < method.output_count(); ++i) is_plain = is_plain && is_fixed(method.output(i));
  WICK_CHECK(
      diag, is_plain, Unsupported,
      "'{}' has an input or an output that is not a planned tensor of a static shape, so C cannot call it.\n"
      "Export it with static shapes, or leave out --c and call it from C++.",
      method.name());
  return Status::Ok;
}

CEntryPoints::CEntryPoints(std::string model) : model_(std::move(model)) {
  source_ = "\nstatic char c_message[256];\n" +
            format("const char* {}_message(void) { return c_message; }\n", model_);
}

void CEntryPoints::add(MethodInfo method, const std::string& name) {
  const std::string prefix = model_ + "_" + name;
  if (is_constant(method)) {
    const std::string literal = literal_of(method.output(0).declared);
    if (!literal.empty()) declarations_ += "#define " + in_capitals(prefix) + " (" + literal + ")\n";
    return;
  }
  declarations_ += "\n";
  for (const bool is_input : {true, false}) {
    for (size_t i = 0; i < (is_input ? method.input_count() : method.output_count()); ++i) {
      const TensorView tensor = (is_input ? method.input(i) : method.output(i)).declared.tensor();
      declarations_ +=
          format("#define {}_{}{}_BYTES {}U /* {} {} */\n", in_capitals(prefix),
                 is_input ? "INPUT" : "OUTPUT", i, tensor.nbytes(), tensor.dtype(), tensor.shape());
    }
  }
  const std::string own = model_ + "::method_" + name;
  source_ += "\nnamespace " + own + " {\nstatic Memory c_memory;\nstatic wick::CMethod c_method;\n}\n";
  const auto add_function = [&](const std::string& signature, const std::string& call) {
    declarations_ += "int " + prefix + "_" + signature + ";\n";
    source_ += "int " + prefix + "_" + signature + " {\n  wick::Diagnostic diag(c_message);\n" +
               "  return static_cast<int>(" + own + "::" + call + ");\n}\n";
  };
  add_function("load(void)", "load(" + own + "::c_method.start(), " + own + "::c_memory, diag)");
  add_function("run(const void* const inputs[], void* const outputs[])",
               "c_method.run(inputs, outputs, diag)");
  add_function("reset_state(void)", "c_method.reset_state(diag)");
}

std::string CEntryPoints::header() const {
  return "\n/* Each function gives 0 if it succeeds. */\n"
         "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n" +
         format("/* Why the last call failed. */\nconst char* {}_message(void);\n", model_) + declarations_ +
         "\n#ifdef __cplusplus\n}\n#endif\n";
}

}  // namespace wick::cli
