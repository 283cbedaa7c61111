#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>

namespace wick::text {

/// A regular file that is open for reading.
struct File {
  struct Close {
    void operator()(std::FILE* open) const { (void)std::fclose(open); }
  };

  explicit File(const std::string& path);

  std::unique_ptr<std::FILE, Close> stream;
  uint64_t size = 0;
};

}  // namespace wick::text
