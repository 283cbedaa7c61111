#pragma once

#include <string>
#include <vector>

#include "cli/embed/ahead_of_time.h"
#include "cli/embed/needs.h"

namespace wick::cli {

/// Bytes of one of the model's files, and where in the shared state they go.
struct FirstValue {
  uint64_t offset;
  Bytes bytes;
};

struct EmbeddedModel {
  std::string name;  ///< Of the namespace and of the files.
  Bytes file;
  Bytes program;  ///< All of `file`, or a part of it if that is a bundle.
  std::vector<Bytes> data_files;
  std::vector<MethodInfo> exported;  ///< In the order of the file, which decides their namespaces.
  bool has_c_entry_points = false;
  std::vector<MethodNeeds> methods;  ///< Those that are interpreted.
  std::vector<CompiledPart> compiled;
  uint64_t shared_state_bytes = 0;  ///< 0 unless several methods share state.
  std::vector<FirstValue> first_values;
};

struct GeneratedCode {
  std::string header;
  std::string source;
};

GeneratedCode generate(const EmbeddedModel& model);

}  // namespace wick::cli
