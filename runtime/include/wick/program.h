#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <wick/export.h>
#include <wick/limits.h>
#include <wick/span.h>
#include <wick/status.h>
#include <wick/view.h>

namespace wick {

namespace fb {
struct DataFile;
struct Method;
struct Program;
}  // namespace fb

struct Blob;

/// What a program says about one of its methods, without loading it. It borrows from the program.
/// An index must be below its count.
class WICK_API MethodInfo {
 public:
  MethodInfo() = default;

  std::string_view name() const;
  size_t input_count() const;
  size_t output_count() const;
  ValueInfo input(size_t index) const;
  ValueInfo output(size_t index) const;
  /// The arenas that the exporter planned, which Method::load() needs.
  size_t arena_count() const;
  uint64_t arena_bytes(size_t index) const;

 private:
  friend class Program;
  friend struct ProgramInternals;
  explicit MethodInfo(const fb::Method* method) : method_(method) {}

  const fb::Method* method_ = nullptr;
};

/// A verified .pte file.
///
/// Ownership: borrows the bytes and copies nothing, so they can stay in flash or in a mapping.
/// Lifetime: the bytes must stay unchanged while the Program, or a Method of it, is in use.
/// Threads: never changes after load(), so any number of threads may share it.
class WICK_API Program {
 public:
  /// `file` must be aligned to kAlignment. A failure leaves the Program as it was.
  Status load(Bytes file, Diagnostic& diag);
  Status load(Bytes file, const Limits& limits, Diagnostic& diag);

  size_t method_count() const;
  MethodInfo method(size_t index) const;
  Status find_method(std::string_view name, MethodInfo& found, Diagnostic& diag) const;

 private:
  friend struct ProgramInternals;

  const fb::Program* root_ = nullptr;
  Bytes flatbuffer_;
  Bytes segment_region_;
  Span<const Blob> segment_table_;   // If not empty, stands in for the region and the file's offsets.
  const Program* source_ = nullptr;  // If not null, its named data counts as this program's too.
  // If not null, the positions of the methods and of the named data, sorted by name.
  const uint32_t* sorted_methods_ = nullptr;
  const uint32_t* sorted_keys_ = nullptr;
};

/// A verified .ptd file, which holds weights that a program refers to by name. It borrows its bytes
/// as a Program does.
class WICK_API DataFile {
 public:
  /// `file` must be aligned to kAlignment. A failure leaves the DataFile as it was.
  Status load(Bytes file, Diagnostic& diag);

 private:
  friend class NamedData;

  const fb::DataFile* root_ = nullptr;
  Bytes segment_region_;
  const uint32_t* sorted_keys_ = nullptr;  // As a Program's.
};

}  // namespace wick
