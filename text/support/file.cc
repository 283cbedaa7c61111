#include "text/support/file.h"

#include <sys/stat.h>

#include <cerrno>
#include <system_error>

#include "text/support/failure.h"

namespace wick::text {

File::File(const std::string& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) == 0) {
    if (!S_ISREG(status.st_mode)) {
      fail(Status::IoError, shown(path),
           " is not a regular file.\nName a file on disk, not a folder or a pipe.");
    }
    size = static_cast<uint64_t>(status.st_size);
    stream.reset(std::fopen(path.c_str(), "rbe"));
  }
  if (stream) return;
  const int error = errno;
  fail(error == ENOENT ? Status::NotFound : Status::IoError, "cannot open ", shown(path), ": ",
       std::generic_category().message(error), ".\nCheck the path and its permissions.");
}

}  // namespace wick::text
