// Functions through which C firmware runs an embedded model, in static memory.
#pragma once

#include <string>
#include <string_view>

#include <wick/program.h>

namespace wick::cli {

/// Unsupported unless a C caller can do with pointers alone.
Status check_for_c(MethodInfo method, Diagnostic& diag);

class CEntryPoints {
 public:
  explicit CEntryPoints(std::string model);

  /// `name` is that of its namespace, less "method_".
  void add(MethodInfo method, const std::string& name);

  /// These go at the ends of the model's files.
  std::string header() const;
  const std::string& source() const { return source_; }

 private:
  std::string model_;
  std::string declarations_;
  std::string source_;
};

}  // namespace wick::cli
