#include "cli/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "runtime/message.h"

namespace wick::cli {
namespace {

constexpr size_t kMaxWriteBytes = size_t{1} << 30;  // Some systems refuse 2 GiB at once.

// Beside `path`, as a rename cannot cross file systems.
int create_temporary(const std::string& path, std::string& temporary) {
  for (int attempt = 0;; ++attempt) {
    temporary = path + "." + std::to_string(getpid()) + "-" + std::to_string(attempt) + ".tmp";
    const int descriptor = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor >= 0 || errno != EEXIST) return descriptor;
  }
}

// These return 0, or an errno.

int write_parts(int descriptor, Span<const Bytes> parts) {
  for (const Bytes& part : parts) {
    for (size_t done = 0; done < part.size();) {
      const ssize_t count =
          write(descriptor, part.data() + done, std::min(part.size() - done, kMaxWriteBytes));
      if (count < 0 && errno != EINTR) return errno;
      if (count > 0) done += static_cast<size_t>(count);
    }
  }
  return fsync(descriptor) == 0 || errno == EINVAL ? 0 : errno;
}

int write_and_close(int descriptor, Span<const Bytes> parts) {
  if (descriptor < 0) return errno;
  const int failure = write_parts(descriptor, parts);
  return close(descriptor) != 0 && failure == 0 ? errno : failure;
}

int replace_file(const std::string& given, Span<const Bytes> parts) {
  // A rename would put a file in the place of a pipe, a device or a link.
  std::error_code unknown;
  if (std::filesystem::is_other(given, unknown))
    return write_and_close(open(given.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY), parts);
  const std::string resolved = std::filesystem::canonical(given, unknown);
  const std::string& path = unknown ? given : resolved;

  std::string temporary;
  const int descriptor = create_temporary(path, temporary);
  if (descriptor < 0) return errno;
  int failure = write_and_close(descriptor, parts);
  if (failure == 0 && std::rename(temporary.c_str(), path.c_str()) != 0) failure = errno;
  if (failure != 0) unlink(temporary.c_str());
  return failure;
}

}  // namespace

Status create_folder(const std::string& path, Diagnostic& diag) {
  std::error_code failure;
  std::filesystem::create_directories(path, failure);
  WICK_CHECK(diag, !failure, IoError, "cannot create the folder '{}': {}.\nChoose another place.", path,
             failure.message());
  return Status::Ok;
}

Status write_file(const std::string& path, Span<const Bytes> parts, Diagnostic& diag) {
  const int failure = replace_file(path, parts);
  WICK_CHECK(diag, failure == 0, IoError,
             "cannot write '{}': {}.\nChoose a place that can be written to and has room.", path,
             std::strerror(failure));
  return Status::Ok;
}

}  // namespace wick::cli
