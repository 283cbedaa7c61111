// The work that `wick embed` does on a quantized model, so that firmware need not.
#pragma once

#include <string>
#include <vector>

#include <wick/program.h>

#include "optimizer/lower/micro/compile.h"

namespace wick::cli {

struct CompiledPart {
  std::string name;
  opt::CompiledMethod method;
  /// Offsets in PreparedModel::bytes.
  size_t declaration = 0;
  size_t constants = 0;
};

struct PreparedModel {
  /// A program of the methods that need the interpreter, if any do, and then the compiled ones. Empty if the
  /// model is to be embedded as it is.
  std::vector<uint8_t> bytes;
  bool has_program = false;
  std::vector<CompiledPart> compiled;
  /// Why each of the other methods is not compiled.
  std::vector<std::string> notes;
};

Status prepare(const Program& program, PreparedModel& model, Diagnostic& diag);

}  // namespace wick::cli
