#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <wick/embedded.h>
#include <wick/program.h>

namespace wick::cli {

/// What one method needs of a firmware image. None of it depends on the target.
struct MethodNeeds {
  std::string_view name;
  std::vector<const Op*> operators;
  std::vector<uint64_t> arena_bytes;
  TableCounts tables;
  uint64_t scratch_bytes = 0;
  /// False if only a run can size some call.
  bool scratch_is_exact = true;
};

/// Loads the method as firmware would, with one thread, no fast loops and no backends, and fails as it would.
Status find_needs(const Program& program, const MethodInfo& info, Span<const DataFile> data_files,
                  MethodNeeds& needs, Diagnostic& diag);

}  // namespace wick::cli
