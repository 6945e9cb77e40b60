#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/storage.h"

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

  const std::string& name() const { return name_; }
  std::int64_t size() const { return text_->size() - start_; }

  /// Whether it was taken for Windows-1252, which nothing in a file can prove.
  bool is_encoding_guessed() const { return is_encoding_guessed_; }

  /// `count` bytes from `offset` on, or fewer at the end. They lie in `buffer`.
  std::string_view read(std::int64_t offset, std::int64_t count, std::string& buffer) const;

 private:
  std::string name_;
  bool is_encoding_guessed_ = false;
  /// The file itself or a converted copy, of which the text starts at `start_`.
  std::unique_ptr<const Storage> text_;
  std::int64_t start_ = 0;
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
