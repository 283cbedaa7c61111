#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include <executorch/extension/data_loader/buffer_data_loader.h>

namespace executorch::extension {

/// Maps a file. It never locks pages.
class MmapDataLoader : public BufferDataLoader {
 public:
  enum class MlockConfig { NoMlock, UseMlock, UseMlockIgnoreErrors, UseMadvise };

  static runtime::Result<MmapDataLoader> from(const char* path,
                                              MlockConfig /*config*/ = MlockConfig::UseMlock) {
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status {};
    const bool found = file >= 0 && fstat(file, &status) == 0;
    const auto size = static_cast<size_t>(status.st_size);
    void* data = !found      ? MAP_FAILED
                 : size == 0 ? nullptr
                             : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
    const int failure = S_ISDIR(status.st_mode) ? EISDIR : errno;
    if (file >= 0) close(file);
    ET_CHECK_OR_RETURN_ERROR(data != MAP_FAILED, AccessFailed, "cannot map '%s': %s", path,
                             std::strerror(failure));
    return MmapDataLoader(
        {data, size, [](void* /*context*/, void* start, size_t bytes) { munmap(start, bytes); }});
  }

 private:
  explicit MmapDataLoader(runtime::FreeableBuffer mapping)
      : BufferDataLoader(mapping.data(), mapping.size()), mapping_(std::move(mapping)) {}

  runtime::FreeableBuffer mapping_;
};

}  // namespace executorch::extension
