#include "base/output_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "base/fail.h"
#include "base/file.h"

namespace covey {

void fail_to_write(const std::filesystem::path& path, int number) {
  const std::error_code code(number, std::generic_category());
  throw WriteError(fmt::format("{}: cannot write it: {}", path.string(), code.message()), code);
}

void write_all(int descriptor, std::string_view bytes, const std::filesystem::path& path) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) bytes.remove_prefix(written);
    if (written < 0 && errno != EINTR) fail_to_write(path, errno);
  }
}

// The thread's id keeps two writers of one path out of each other's draft.
Draft::Draft(const std::filesystem::path& target)
    : target_(target), path_(fmt::format("{}.{}.tmp", target.string(), gettid())) {
  // A killed process that had the same id may have left one.
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Draft::~Draft() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void Draft::sync(const std::filesystem::path& written) const {
  const int descriptor = open(written.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail_to_write(target_, errno);
  const int error = fsync(descriptor) == 0 ? 0 : errno;
  close(descriptor);
  // Some file systems cannot sync a folder.
  if (error != 0 && !is_folder(written)) fail_to_write(target_, error);
}

void Draft::commit() const {
  sync(path_);
  replace_file(path_, target_);
}

void remove_drafts(const std::filesystem::path& folder) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    const std::string id = entry.path().stem().extension().string();
    if (entry.path().extension() == ".tmp" && id.size() > 1 &&
        id.find_first_not_of("0123456789", 1) == std::string::npos)
      std::filesystem::remove(entry.path(), ignored);
  }
}

OutputFile::OutputFile(const std::filesystem::path& path)
    : draft_(path),
      descriptor_(open(draft_.path().c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail_to_write(path, errno);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

void OutputFile::write(std::string_view bytes) {
  constexpr std::size_t kBufferBytes = std::size_t{1} << 18U;
  if (buffer_.size() + bytes.size() > kBufferBytes) flush();
  if (bytes.size() > kBufferBytes) {
    write_all(descriptor_, bytes, draft_.target());
  } else {
    buffer_ += bytes;
  }
}

void OutputFile::flush() {
  write_all(descriptor_, buffer_, draft_.target());
  buffer_.clear();
}

void OutputFile::commit(const std::filesystem::path& aside) {
  flush();
  if (fsync(descriptor_) != 0 || close(std::exchange(descriptor_, -1)) != 0) {
    fail_to_write(draft_.target(), errno);
  }
  if (!aside.empty() && ::rename(draft_.target().c_str(), aside.c_str()) != 0 && errno != ENOENT)
    fail_to_write(aside, errno);
  replace_file(draft_.path(), draft_.target());
}

}  // namespace covey
