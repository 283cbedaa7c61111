#include "api/file_bytes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "runtime/message.h"

namespace wick {
namespace {

constexpr size_t kFirstReadBytes = 65536;
// A pipe that never ends must not take all of the machine's memory.
constexpr size_t kMaxReadBytes = size_t{1} << 30;

Status system_failure(int code, Diagnostic& diag) {
  WICK_CHECK(diag, code != ENOENT && code != ENOTDIR, NotFound, "there is no such file.\nCheck the path.");
  WICK_CHECK(diag, code != EACCES, IoError,
             "permission is denied.\nCheck the permissions of the file and of its folders.");
  return WICK_FAIL(diag, IoError, "{}", std::strerror(code));
}

}  // namespace

Status FileBytes::open(const std::string& path, Diagnostic& diag) {
  const bool is_path = path.find('\0') == std::string::npos;
  const int descriptor = is_path ? ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY) : -1;
  const Status status =
      descriptor >= 0 ? map_or_read(descriptor, diag) : system_failure(is_path ? errno : ENOENT, diag);
  if (descriptor >= 0) close(descriptor);
  WICK_TRY_AT(diag, status, "cannot read '{}': ", path);
  return Status::Ok;
}

Status FileBytes::map_or_read(int descriptor, Diagnostic& diag) {
  struct stat file {};
  if (fstat(descriptor, &file) != 0) return system_failure(errno, diag);
  WICK_CHECK(diag, !S_ISDIR(file.st_mode), IoError, "it is a folder.\nName a file in it.");
  WICK_CHECK(diag, !S_ISCHR(file.st_mode) && !S_ISBLK(file.st_mode), IoError,
             "it is a device.\nName a file or a pipe.");
  if (!S_ISREG(file.st_mode) || file.st_size == 0) return read_to_end(descriptor, diag);

  const auto size = static_cast<size_t>(file.st_size);
  const bool is_addressable = static_cast<uint64_t>(file.st_size) <= PTRDIFF_MAX;
  if (is_addressable) mapped_ = Mapping(mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0), size);
  bytes_ = mapped_.bytes();
  if (!bytes_.empty()) return Status::Ok;
  WICK_CHECK(diag, is_addressable && errno != ENOMEM, OutOfMemory,
             "there is no room to map its {} bytes.\nRaise the process's memory limit.", file.st_size);
  return read_to_end(descriptor, diag);
}

Status FileBytes::read_to_end(int descriptor, Diagnostic& diag) {
  for (;;) {
    const size_t size = bytes_.size();
    WICK_CHECK(diag, size <= kMaxReadBytes, LimitExceeded,
               "it cannot be mapped, and is longer than the {} bytes that are read in that case.\n"
               "Save it as a file on a disk first.",
               kMaxReadBytes);
    if (size == copied_.bytes().size()) WICK_TRY(copy(bytes_, std::max(2 * size, kFirstReadBytes), diag));
    const Span<uint8_t> buffer = copied_.bytes();
    const ssize_t count = read(descriptor, buffer.data() + size, buffer.size() - size);
    if (count == 0) return Status::Ok;
    if (count < 0 && errno != EINTR) return system_failure(errno, diag);
    if (count > 0) bytes_ = buffer.subspan(0, size + static_cast<size_t>(count));
  }
}

Status FileBytes::borrow(Bytes buffer, Diagnostic& diag) {
  WICK_CHECK(diag, buffer.data() != nullptr || buffer.empty(), InvalidArgument,
             "the buffer has {} bytes, but its pointer is null", buffer.size());
  if (reinterpret_cast<uintptr_t>(buffer.data()) % kAlignment != 0) return copy(buffer, buffer.size(), diag);
  bytes_ = buffer;
  return Status::Ok;
}

Status FileBytes::copy(Bytes from, size_t capacity, Diagnostic& diag) {
  ReservedMemory memory;
  WICK_TRY_AT(diag, memory.reserve(capacity, diag), "a copy of the file ");
  std::copy(from.begin(), from.end(), memory.bytes().data());
  bytes_ = memory.bytes().subspan(0, from.size());
  copied_ = std::move(memory);
  return Status::Ok;
}

void FileBytes::drop_pages(Bytes part) const {
  // Anywhere else, dropping a page would turn it into zeros.
  if (!part.empty() && mapped_.contains(part.begin()) && mapped_.contains(part.end() - 1))
    discard_pages(part);
}

}  // namespace wick
