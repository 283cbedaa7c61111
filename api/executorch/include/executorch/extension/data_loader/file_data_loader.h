#pragma once

#include <cstddef>
#include <utility>

#include <executorch/extension/data_loader/mmap_data_loader.h>

namespace executorch::extension {

/// Maps the file too, since wick reads weights in place.
class FileDataLoader : public MmapDataLoader {
 public:
  static runtime::Result<FileDataLoader> from(const char* path, size_t /*alignment*/ = 0) {
    runtime::Result<MmapDataLoader> mapped = MmapDataLoader::from(path);
    if (!mapped.ok()) return mapped.error();
    return FileDataLoader(std::move(*mapped));
  }

 private:
  explicit FileDataLoader(MmapDataLoader mapped) : MmapDataLoader(std::move(mapped)) {}
};

}  // namespace executorch::extension
