#pragma once

#include <map>
#include <mutex>

#include <wick/model.h>

#include "api/model/method_programs.h"
#include "api/model/model_files.h"
#include "api/model/operator_tables.h"
#include "optimizer/import/shared_state.h"

namespace wick {

/// What a Model is a handle to. Once it is set up, only `programs` and the names change, under locks.
class SharedModel {
 public:
  explicit SharedModel(const ModelOptions& asked)
      : options(asked), files(asked.limits), programs(files, options) {}

  /// Call it once, after the program has been opened in `files`.
  Status set_up(Diagnostic& diag);

  struct MethodNames {
    Names inputs, outputs;
  };
  /// They are read when they are first asked for.
  const MethodNames& names(MethodInfo method);

  ModelOptions options;
  ModelFiles files;
  OperatorTables tables;
  opt::SharedLayout shared_state;  ///< It has no buffers unless the export shares some.
  MethodPrograms programs;

 private:
  std::mutex names_mutex_;
  std::map<std::string_view, MethodNames> names_;
};

}  // namespace wick
