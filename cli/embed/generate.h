#pragma once

#include <string>
#include <vector>

#include "cli/embed/needs.h"

namespace wick::cli {

struct EmbeddedModel {
  std::string name;  ///< Of the namespace and of the files.
  Bytes file;
  Bytes program;  ///< All of `file`, or a part of it if that is a bundle.
  std::vector<Bytes> data_files;
  std::vector<MethodNeeds> methods;
};

struct GeneratedCode {
  std::string header;
  std::string source;
};

GeneratedCode generate(const EmbeddedModel& model);

}  // namespace wick::cli
