#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace covey {

/// What writing to a file changes.
struct FileStamp {
  std::int64_t size = 0;
  std::int64_t modified_nanoseconds = 0;

  bool operator==(const FileStamp&) const = default;
};

/// A regular file, open for reading. Failures are `FileError`s that name it.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const std::string& name() const { return name_; }
  std::int64_t size() const { return size_; }

  /// Fills `buffer` from `offset` on and returns how much it got, which is less only at the end.
  std::size_t read(std::int64_t offset, std::span<std::byte> buffer) const;

  /// The first `count` bytes, or all if there are fewer.
  std::string head(std::int64_t count) const;

  /// As it is now.
  FileStamp stamp() const;

  /// Throws a `DataError` if the file has changed since it had `earlier`.
  void require_stamp(const FileStamp& earlier) const;

 private:
  std::string name_;
  int descriptor_;
  std::int64_t size_ = 0;
};

std::string read_file(const std::filesystem::path& path);

/// Writes `contents` beside `path`, syncs it, and renames it into place. On a `WriteError` an
/// earlier file is untouched and no temporary one is left.
void write_file(const std::filesystem::path& path, std::string_view contents);

/// Whether there is a file at `path` with these contents.
bool file_holds(const std::filesystem::path& path, std::string_view contents);

/// `write_file`, unless that would change nothing.
void update_file(const std::filesystem::path& path, std::string_view contents);

/// Cuts a file to its first `kept` bytes, or makes it, and adds `more`: in place and without a
/// sync, so only for what can be made again. On a `WriteError`, none of `more` is left.
void append_to_file(const std::filesystem::path& path, std::int64_t kept, std::string_view more);

/// Renames `from` over `to`, durably.
void replace_file(const std::filesystem::path& from, const std::filesystem::path& to);

/// Makes a folder and any missing parents, and returns whether it is new.
bool make_folder(const std::filesystem::path& path);

/// Whether something is at `path`. What cannot be looked at is not there.
bool is_present(const std::filesystem::path& path);
bool is_folder(const std::filesystem::path& path);

}  // namespace covey
