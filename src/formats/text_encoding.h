#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace covey::formats {

/// Whether a file that starts so may be text in an encoding that `TextFile` finds out. Give it some
/// hundred bytes if the file has them.
bool looks_like_text(std::string_view first_bytes);

/// A text file, perhaps gzipped, as UTF-8 without a byte order mark. A small one is held in memory.
/// A large one is read in place, or if it needs converting, from a temporary file without a name.
/// Any number of threads may read it. Errors name the file.
class TextFile {
 public:
  /// Unless iconv's name for the `encoding` is given, it is UTF-8, UTF-16, UTF-32 or Windows-1252.
  explicit TextFile(const std::filesystem::path& path, const std::string& encoding = {});
  TextFile(const TextFile&) = delete;
  TextFile& operator=(const TextFile&) = delete;
  ~TextFile();

  const std::string& name() const { return name_; }
  std::int64_t size() const { return size_; }

  /// Whether it was taken for Windows-1252, which nothing in a file can prove.
  bool is_encoding_guessed() const { return is_encoding_guessed_; }

  /// `count` bytes from `offset` on, or fewer at the end. They may lie in `buffer`.
  std::string_view read(std::int64_t offset, std::int64_t count, std::string& buffer) const;

 private:
  void convert(const std::filesystem::path& path, const std::string& encoding);
  void append(std::string_view text);

  std::string name_;
  std::int64_t size_ = 0;
  bool is_encoding_guessed_ = false;
  /// The text is in `file_` from `start_` on, or else in `temporary_`, or else in `memory_`.
  std::unique_ptr<InputFile> file_;
  std::int64_t start_ = 0;
  class Temporary;
  std::unique_ptr<Temporary> temporary_;
  std::string memory_;
};

/// The lines of a text file without their ends, which may be LF, CRLF or CR. Blank ones are kept,
/// so line `n` is at `n - 1`.
std::vector<std::string> read_text_lines(const std::filesystem::path& path,
                                         const std::string& encoding = {});

/// Throws, with the first line and byte that are not UTF-8, if `TextFile` would have to guess the
/// file's encoding. For where a wrong guess would change words without a sign.
void require_no_guess(const std::filesystem::path& path);

/// How many lines end in `text`.
std::int64_t count_line_ends(std::string_view text);

}  // namespace covey::formats
