#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace covey {

/// Throws a `WriteError` that names `path` and the system's error of that `number`.
[[noreturn]] void fail_to_write(const std::filesystem::path& path, int number);

/// Writes all of `bytes`, or throws as `fail_to_write` does.
void write_all(int descriptor, std::string_view bytes, const std::filesystem::path& path);

/// Whether `path` leads to a pipe, a terminal or another thing that can be written but not
/// replaced.
bool is_stream(const std::filesystem::path& path);

/// A name beside `target` under which a file or a folder is made. Whatever still has that name is
/// removed with this object. If `target` is a link, it is what the link leads to that is replaced.
class Draft {
 public:
  explicit Draft(const std::filesystem::path& target);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  const std::filesystem::path& path() const { return path_; }
  const std::filesystem::path& target() const { return target_; }

  /// Waits until `written`, the draft or a file within it, is on the disk.
  void sync(const std::filesystem::path& written) const;

  /// Gives the draft the mode and, if it may, the owner of what it is to replace.
  void take_over_mode() const;

  /// Syncs the draft and renames it over its target.
  void commit() const;

 private:
  std::filesystem::path target_;
  std::filesystem::path path_;
};

/// Removes the files that killed processes left in `folder` as drafts. Nobody may be writing there.
void remove_drafts(const std::filesystem::path& folder);

/// A file that is written piece by piece, and takes the place of `path` only at `commit`. Until
/// then an earlier file is untouched. A pipe is written as it goes. Failures are `WriteError`s.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);

  /// With a path `aside`, the earlier file is moved there once this one is whole.
  void commit(const std::filesystem::path& aside = {});

 private:
  void flush();

  std::filesystem::path path_;
  std::optional<Draft> draft_;
  int descriptor_ = -1;
  std::string buffer_;
};

}  // namespace covey
