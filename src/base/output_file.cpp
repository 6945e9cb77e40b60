#include "base/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <tuple>
#include <utility>

#include "base/fail.h"
#include "base/file.h"

namespace covey {
namespace {

/// Also of a link to what is not there yet.
std::filesystem::path end_of_links(const std::filesystem::path& path) {
  constexpr int kMostLinks = 40;
  std::filesystem::path end = path;
  for (int links = 0; links < kMostLinks; ++links) {
    std::error_code error;
    const std::filesystem::path next = std::filesystem::read_symlink(end, error);
    if (error) return end;
    end = end.parent_path() / next;
  }
  fail_to_write(path, ELOOP);
}

}  // namespace

bool is_stream(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_other(path, ignored);
}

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
    : target_(end_of_links(target)), path_(fmt::format("{}.{}.tmp", target_.string(), gettid())) {
  if (is_stream(target)) fail_to_write(target, ESPIPE);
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

void Draft::take_over_mode() const {
  struct stat earlier{};
  if (stat(target_.c_str(), &earlier) != 0 || !S_ISREG(earlier.st_mode)) return;
  // Only root may give a file away, and some file systems have no modes.
  std::ignore = chown(path_.c_str(), earlier.st_uid, earlier.st_gid);
  std::ignore = chmod(path_.c_str(), earlier.st_mode & ACCESSPERMS);
}

void Draft::commit() const {
  take_over_mode();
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

OutputFile::OutputFile(const std::filesystem::path& path) : path_(path) {
  const std::filesystem::path& written = is_stream(path) ? path : draft_.emplace(path).path();
  descriptor_ = open(written.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail_to_write(path, errno);
  if (draft_) draft_->take_over_mode();
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

void OutputFile::write(std::string_view bytes) {
  constexpr std::size_t kBufferBytes = std::size_t{1} << 18U;
  if (buffer_.size() + bytes.size() > kBufferBytes) flush();
  if (bytes.size() > kBufferBytes) {
    write_all(descriptor_, bytes, path_);
  } else {
    buffer_ += bytes;
  }
}

void OutputFile::flush() {
  write_all(descriptor_, buffer_, path_);
  buffer_.clear();
}

void OutputFile::commit(const std::filesystem::path& aside) {
  flush();
  if (!draft_) return;
  if (fsync(descriptor_) != 0 || close(std::exchange(descriptor_, -1)) != 0) {
    fail_to_write(path_, errno);
  }
  if (!aside.empty() && ::rename(draft_->target().c_str(), aside.c_str()) != 0 && errno != ENOENT)
    fail_to_write(aside, errno);
  replace_file(draft_->path(), draft_->target());
}

}  // namespace covey
