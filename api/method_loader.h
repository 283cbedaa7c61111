#pragma once

#include <memory>
#include <string_view>

#include <wick/module.h>

#include "api/loaded_method.h"
#include "api/model_files.h"

namespace wick {

/// Loads a method of the model: optimized if the options say so and that works, and else as it was
/// exported. `config` has the operators, backends and threads. `files` must outlive the method.
Status load_method(const ModelFiles& files, std::string_view name, const ModuleOptions& options,
                   const MethodConfig& config, std::shared_ptr<LoadedMethod>& method, Diagnostic& diag);

}  // namespace wick
