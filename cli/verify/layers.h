// Finds the first instruction of an optimized method whose result is not one of the exported method.
#pragma once

#include <memory>
#include <string_view>

#include <wick/bundle.h>
#include <wick/module.h>

#include "cli/io/console.h"

namespace wick::cli {

/// Runs a program both optimized and as it is. State carries over from run to run in each.
class LayerCheck {
 public:
  /// Borrows `program`. Of the options, it sets `optimize` and `tracer` itself.
  static Result<LayerCheck> load(Bytes program, ModuleOptions options, const Tolerance& tolerance);
  LayerCheck(LayerCheck&& other) noexcept;
  ~LayerCheck();

  /// A difference is Mismatch. Its message names the instruction, and gives the largest error.
  Status run(std::string_view method, Span<const ValueView> inputs, Diagnostic& diag);

 private:
  class Watcher;
  LayerCheck(std::unique_ptr<Watcher> watcher, Module optimized, Module exported);

  std::unique_ptr<Watcher> watcher_;  // It outlives the modules that it watches.
  Module optimized_;
  Module exported_;
};

}  // namespace wick::cli
