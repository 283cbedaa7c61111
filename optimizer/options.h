#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include <wick/limits.h>
#include <wick/op.h>
#include <wick/program.h>

#include "optimizer/target.h"

namespace wick::opt {

struct Options {
  Target target;
  /// Without them, external weights are only referred to, and so stay exchangeable.
  Span<const DataFile> data_files;
  /// The app's own. A method with any other that wick lacks is left as it is.
  Span<const Op* const> custom_operators;
  /// Of these, optimizer_bytes and scratch_bytes apply.
  Limits limits;
  /// In bytes, for the planned memory of a method and, apart from that, for new weights. 0 means none.
  uint64_t memory_limit = 0;
  /// Leaves a method as it is if it is one delegate that stays, which no pass would change.
  bool skips_single_delegate = false;
  /// For tests: keeps bands, and parts of a `cat`, that save nothing.
  bool keeps_any_bands = false;
  /// False verifies only the result.
  bool verify_each_pass = true;

  /// Called before each pass.
  std::function<void(std::string_view method, const char* pass, size_t done, size_t total)> on_progress;
  /// Told of the program's weights that have been read to make new ones, so their pages can be dropped.
  std::function<void(Bytes)> on_weights_read;
};

}  // namespace wick::opt
