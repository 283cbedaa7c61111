// Files for tests. A failure throws, which fails the test.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <wick/span.h>

namespace wick::test {

/// Its data() is aligned to kAlignment, as all of a 64-bit host's heap is.
using Buffer = std::vector<uint8_t>;

inline Buffer buffer_of(std::string_view text) { return {text.begin(), text.end()}; }

Buffer read_file(const std::string& path);

/// A new folder, which is removed with all that is in it.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string path(const std::string& name = "") const { return path_ + "/" + name; }
  /// Returns the file's path.
  std::string write(const std::string& name, Bytes contents) const;
  /// Of the files and folders directly in it, sorted.
  std::vector<std::string> names() const;

 private:
  std::string path_;
};

}  // namespace wick::test
