#include "base/file_lock.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "base/output_file.h"

namespace covey {

FileLock::FileLock(const std::filesystem::path& path)
    : descriptor_(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail_to_write(path, errno);
}

FileLock::~FileLock() {
  try_lock(F_UNLCK);  // A child of fork may still have the file open.
  close(descriptor_);
}

bool FileLock::try_take() { return try_lock(F_WRLCK) && try_lock(F_RDLCK); }

void FileLock::join() { try_lock(F_RDLCK); }

// A file system without locks gives another error, and is used without one.
bool FileLock::try_lock(short kind) const {
  struct flock whole{};
  whole.l_type = kind;
  whole.l_whence = SEEK_SET;
  return fcntl(descriptor_, F_OFD_SETLK, &whole) == 0 || (errno != EAGAIN && errno != EACCES);
}

}  // namespace covey
