#pragma once

#include <string>
#include <vector>

#include <wick/op.h>
#include <wick/program.h>

#include "api/heap_allocator.h"
#include "api/model/file_bytes.h"

namespace wick {

/// A verified program and its data files, with the bytes that they borrow.
class ModelFiles {
 public:
  explicit ModelFiles(const Limits& limits = {}) : limits_(limits) {}

  /// The file is a program or a bundle. Messages name the path.
  Status open_program(const std::string& path, Diagnostic& diag);
  Status open_program(const FileRegion& region, Diagnostic& diag);
  Status borrow_program(Bytes buffer, Diagnostic& diag);
  Status open_data(const std::string& path, Diagnostic& diag);
  Status open_data(const FileRegion& region, Diagnostic& diag);
  Status borrow_data(Bytes buffer, Diagnostic& diag);

  const Limits& limits() const { return limits_; }
  const Program& program() const { return program_; }
  Span<const DataFile> data_files() const { return data_files_; }

  /// Tells models apart, also ones that differ only in their weights, from a sample of each file. Saved
  /// sessions hold it, so it never changes.
  uint64_t fingerprint() const;

  /// As FileBytes::drop_pages(), in whichever file holds them.
  void drop_pages(Bytes weights) const;
  void drop_all_pages() const;

  /// The operators that the app supplies with the model. They are borrowed.
  void set_custom_operators(Span<const Op* const> operators) { custom_operators_ = operators; }
  Span<const Op* const> custom_operators() const { return custom_operators_; }

 private:
  Status load_program(Bytes file, Diagnostic& diag);
  Status load_data(Bytes file, Diagnostic& diag);

  Limits limits_;
  std::vector<FileBytes> files_;
  HeapAllocator copies_;  // Of the FlatBuffers of files that are not aligned to 8 bytes.
  std::vector<std::vector<uint32_t>> sorted_names_;  // One for the program, and one for each data file.
  Program program_;
  std::vector<DataFile> data_files_;
  Span<const Op* const> custom_operators_;
};

}  // namespace wick
