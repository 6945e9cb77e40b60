#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <tuple>

#include "base/fail.h"
#include "base/output_file.h"

namespace covey {
namespace {

template <class ErrorType>
[[noreturn]] void refuse(const std::string& path, std::string_view action, int number) {
  const std::error_code code(number, std::generic_category());
  throw ErrorType(fmt::format("{}: cannot {}: {}", path, action, code.message()), code);
}

/// Some file systems cannot sync a folder. The entry is in place all the same.
void sync_parent(const std::filesystem::path& path) {
  const std::filesystem::path parent = path.has_parent_path() ? path.parent_path() : ".";
  const int descriptor = open(parent.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

}  // namespace

// O_NONBLOCK keeps a named pipe from blocking here; it means nothing to a regular file.
InputFile::InputFile(const std::filesystem::path& path)
    : name_(path.string()), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0 && errno == ENOENT)
    fail<MissingFileError>("{}: there is no such file", name_);
  if (descriptor_ < 0) refuse<FileError>(name_, "open it", errno);
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    refuse<FileError>(name_, "read it as a regular file",
                      S_ISDIR(status.st_mode) ? EISDIR : ESPIPE);
  }
  size_ = status.st_size;
}

InputFile::~InputFile() { close(descriptor_); }

std::size_t InputFile::read(std::int64_t offset, std::span<std::byte> buffer) const {
  std::size_t done = 0;
  while (done < buffer.size()) {
    const ssize_t count = pread(descriptor_, buffer.data() + done, buffer.size() - done,
                                offset + static_cast<std::int64_t>(done));
    if (count == 0) break;
    if (count > 0) done += count;
    if (count < 0 && errno != EINTR) refuse<FileError>(name_, "read it", errno);
  }
  return done;
}

std::string InputFile::head(std::int64_t count) const {
  std::string text(std::min(count, size_), '\0');
  text.resize(read(0, std::as_writable_bytes(std::span(text))));
  return text;
}

FileStamp InputFile::stamp() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) refuse<FileError>(name_, "read it", errno);
  return {status.st_size, status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

void InputFile::require_stamp(const FileStamp& earlier) const {
  if (stamp() == earlier) return;
  fail<DataError>(
      "{}: the file has changed since it was opened; leave data as it is while it is in use, or "
      "work on a copy",
      name_);
}

std::string read_file(const std::filesystem::path& path) {
  const InputFile file(path);
  return file.head(file.size());
}

void write_file(const std::filesystem::path& path, std::string_view contents) {
  OutputFile file(path);
  file.write(contents);
  file.commit();
}

bool file_holds(const std::filesystem::path& path, std::string_view contents) {
  std::error_code error;
  return std::filesystem::file_size(path, error) == contents.size() && read_file(path) == contents;
}

void update_file(const std::filesystem::path& path, std::string_view contents) {
  if (!file_holds(path, contents)) write_file(path, contents);
}

void append_to_file(const std::filesystem::path& path, std::int64_t kept, std::string_view more) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (descriptor < 0) fail_to_write(path, errno);
  try {
    if (ftruncate(descriptor, kept) != 0) fail_to_write(path, errno);
    write_all(descriptor, more, path);
  } catch (const WriteError&) {
    std::ignore = ftruncate(descriptor, kept);
    close(descriptor);
    throw;
  }
  if (close(descriptor) != 0) fail_to_write(path, errno);
}

void replace_file(const std::filesystem::path& from, const std::filesystem::path& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) fail_to_write(to, errno);
  sync_parent(to);
}

bool make_folder(const std::filesystem::path& path) {
  std::error_code error;
  const bool is_new = std::filesystem::create_directories(path, error);
  if (error) refuse<WriteError>(path.string(), "make this folder", error.value());
  if (is_new) sync_parent(path);
  return is_new;
}

bool is_present(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

bool is_folder(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

}  // namespace covey
