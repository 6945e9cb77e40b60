#include "formats/text_encoding.h"

#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "base/fail.h"
#include "base/integers.h"
#include "base/workers.h"
#include "formats/byte_stream.h"

namespace covey::formats {
namespace {

using namespace std::string_view_literals;

constexpr std::int64_t kMostInMemory = 8 << 20;
constexpr std::size_t kChunkBytes = 1 << 16;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// The encoding that a file's first bytes show, if they do.
std::string evident_encoding(std::string_view start) {
  if (start.starts_with(kByteOrderMark)) return "UTF-8";
  if (start.starts_with("\xFF\xFE\0\0"sv)) return "UTF-32LE";
  if (start.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32BE";
  if (start.starts_with("\xFF\xFE")) return "UTF-16LE";
  if (start.starts_with("\xFE\xFF")) return "UTF-16BE";
  // Without a mark, UTF-16 shows by the zero beside each ASCII letter.
  const auto is_ascii = [](char byte) { return (byte >= ' ' && byte < 127) || byte == '\t'; };
  const std::size_t pairs = std::min<std::size_t>(start.size(), 256) / 2;
  std::size_t little = 0;
  std::size_t big = 0;
  for (std::size_t i = 0; i < 2 * pairs; i += 2) {
    little += is_ascii(start[i]) && start[i + 1] == 0 ? 1 : 0;
    big += start[i] == 0 && is_ascii(start[i + 1]) ? 1 : 0;
  }
  if (2 * std::max(little, big) <= pairs) return "";
  return little > big ? "UTF-16LE" : "UTF-16BE";
}

/// Gives a file to `take` piece by piece. It returns how many bytes it has used, and gets the rest,
/// which are less than a character, again with the next piece.
template <class Take>
void for_each_piece(const std::filesystem::path& path, const Take& take) {
  const std::unique_ptr<ByteStream> stream = open_stream(path);
  std::string piece;
  for (bool is_last = false; !is_last;) {
    const std::size_t kept = piece.size();
    piece.resize(kept + kChunkBytes);
    const std::size_t got = at_place(path.string(), [&] {
      return stream->read(std::as_writable_bytes(std::span(piece).subspan(kept)));
    });
    piece.resize(kept + got);
    is_last = got < kChunkBytes;
    piece.erase(0, take(piece, is_last));
  }
}

/// Counts lines in a text that comes in pieces.
struct LineCounter {
  std::int64_t line = 1;
  bool follows_return = false;

  void add(std::string_view piece) {
    if (piece.empty()) return;
    line += count_line_ends(piece) - (follows_return && piece.front() == '\n' ? 1 : 0);
    follows_return = piece.back() == '\r';
  }
};

constexpr std::size_t kBytesAtOnce = 64;

/// Of `kBytesAtOnce`.
bool are_ascii(const std::uint8_t* bytes) {
  std::uint8_t all = 0;
  for (std::size_t i = 0; i < kBytesAtOnce; ++i) all |= bytes[i];
  return all < 0x80;
}

/// Whether a file has no byte above 127, which all cores can find out at once.
bool is_ascii(const Storage& file) {
  const Pieces chunks{file.size(), 4 * kChunkBytes};
  const Pool pool = pool_for(chunks.count());
  std::vector<std::vector<std::uint8_t>> buffers(pool.workers());
  std::atomic<bool> has_other = false;
  pool.state().for_each_tile(chunks.count(), [&](std::int64_t chunk, int seat) {
    if (has_other) return;
    std::vector<std::uint8_t>& bytes = buffers[seat];
    bytes.resize(round_up<std::size_t>(chunks.length(chunk), kBytesAtOnce));
    file.read(chunks.first(chunk), std::as_writable_bytes(std::span(bytes)));
    for (std::size_t at = 0; at < bytes.size(); at += kBytesAtOnce) {
      if (!are_ascii(&bytes[at])) has_other = true;
    }
  });
  return !has_other;
}

/// What the bytes above 127 say about a file's encoding.
struct HighBytes {
  LineCounter lines;
  /// The first line that is not UTF-8, or 0.
  std::int64_t first_bad_line = 0;
  unsigned first_bad_byte = 0;
  std::int64_t good = 0;
  std::int64_t bad = 0;
  std::int64_t run = 0;
  std::int64_t longest_run = 0;

  std::size_t take(std::string_view piece, bool is_last) {
    const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(piece.data());
    const std::size_t end = is_last ? piece.size() : piece.size() - 3;
    std::size_t at = 0;
    while (at < end) {
      if (bytes[at] < 0x80) {
        run = 0;
        // Only now and then is it tried, so that text with many accents is no slower.
        const bool may_skip = at % kBytesAtOnce == 0 && at + kBytesAtOnce <= end;
        at += may_skip && are_ascii(bytes + at) ? kBytesAtOnce : 1;
        continue;
      }
      utf8proc_int32_t character = 0;
      const auto length = utf8proc_iterate(bytes + at, std::ssize(piece.substr(at)), &character);
      if (length < 0 && bad == 0) {
        LineCounter here = lines;
        here.add(piece.substr(0, at));
        first_bad_line = here.line;
        first_bad_byte = bytes[at];
      }
      ++(length < 0 ? bad : good);
      longest_run = std::max(longest_run, ++run);
      at += std::max<std::ptrdiff_t>(length, 1);
    }
    lines.add(piece.substr(0, at));
    return at;
  }
};

/// Whether a file is UTF-8. If not, it throws unless the file may be, and looks like, Windows-1252.
bool is_utf8(const std::filesystem::path& path, bool must_be) {
  HighBytes found;
  for_each_piece(path, [&](std::string_view piece, bool last) { return found.take(piece, last); });
  if (found.bad == 0) return true;
  // Western words have few accents in a row, and hardly ever ones that pass for UTF-8.
  if (must_be || found.longest_run >= 4 || 20 * found.good > found.bad) {
    fail<DataError>(
        "{}:{}: this line is not UTF-8, for it has the byte 0x{:02X}; save the file as UTF-8, or "
        "set data.encoding to what it is, such as \"windows-1252\", \"windows-1251\" or "
        "\"shift_jis\"",
        path.string(), found.first_bad_line, found.first_bad_byte);
  }
  return false;
}

std::unique_ptr<Spool> in_utf8(const std::filesystem::path& path, const std::string& encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    fail<ArgumentError>(
        "unknown encoding \"{}\"; expected one that `iconv --list` shows, such as "
        "\"utf-8\", \"utf-16\" or \"windows-1252\"",
        encoding);
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  auto copy = std::make_unique<Spool>(kMostInMemory);
  LineCounter lines;
  std::string converted(kChunkBytes, '\0');
  // Returns the number of the error that stopped it. With no input, it gives what it held back.
  const auto step = [&](char** input, std::size_t* left) {
    char* output = converted.data();
    std::size_t room = converted.size();
    const bool is_done = iconv(opened, input, left, &output, &room) != static_cast<std::size_t>(-1);
    const int error = is_done ? 0 : errno;
    std::string_view text(converted.data(), output);
    if (copy->size() == 0 && text.starts_with(kByteOrderMark))
      text.remove_prefix(kByteOrderMark.size());
    lines.add(text);
    at_place(path.string(), [&] { copy->append(text); });
    return error;
  };
  for_each_piece(path, [&](std::string& piece, bool is_last) {
    char* input = piece.data();
    std::size_t left = piece.size();
    int error = E2BIG;
    while (error == E2BIG) error = step(&input, &left);
    if (error == EILSEQ || (error != 0 && is_last)) {
      fail<DataError>(
          "{}:{}: this line is cut short or is not {}; save the file as UTF-8, or set "
          "data.encoding to what it is",
          path.string(), lines.line, encoding);
    }
    return piece.size() - left;
  });
  step(nullptr, nullptr);
  return copy;
}

}  // namespace

bool looks_like_text(std::string_view first_bytes) {
  if (!evident_encoding(first_bytes).empty()) return true;
  const auto controls = std::ranges::count_if(first_bytes, [](unsigned char byte) {
    return byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r';
  });
  // Exports leave the odd NUL or escape, but one in ten bytes of binary data is such a code.
  return !first_bytes.empty() && 32 * controls <= std::ssize(first_bytes);
}

TextFile::TextFile(const std::filesystem::path& path, const std::string& encoding)
    : name_(path.string()) {
  auto file = std::make_unique<FileStorage>(path);
  const std::string start = read_start(path, 256);
  std::string known = encoding.empty() ? evident_encoding(start) : encoding;
  const bool is_gzipped = file->read_string(0, 256) != start;
  if (known.empty() || known == "UTF-8" || known == "utf-8") {
    is_encoding_guessed_ = (is_gzipped || !is_ascii(*file)) && !is_utf8(path, !known.empty());
    known = is_encoding_guessed_ ? "windows-1252" : "UTF-8";
  }
  if (known != "UTF-8" || is_gzipped || file->size() <= kMostInMemory) {
    text_ = in_utf8(path, known);
    return;
  }
  start_ = start.starts_with(kByteOrderMark) ? std::ssize(kByteOrderMark) : 0;
  text_ = std::move(file);
}

std::string_view TextFile::read(std::int64_t offset, std::int64_t count,
                                std::string& buffer) const {
  buffer.resize(std::min(count, size() - offset));
  text_->read(start_ + offset, std::as_writable_bytes(std::span(buffer)));
  return buffer;
}

std::vector<std::string> read_text_lines(const std::filesystem::path& path,
                                         const std::string& encoding) {
  const TextFile file(path, encoding);
  std::string buffer;
  std::vector<std::string> lines;
  for (std::string_view text = file.read(0, file.size(), buffer); !text.empty();) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(text.size(), end + (text.substr(end, 2) == "\r\n" ? 2 : 1)));
  }
  return lines;
}

void require_no_guess(const std::filesystem::path& path) {
  if (TextFile(path).is_encoding_guessed()) is_utf8(path, true);
}

std::int64_t count_line_ends(std::string_view text) {
  std::int64_t count = 0;
  for (std::size_t at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1))
    ++count;
  for (std::size_t at = text.find('\r'); at != std::string_view::npos; at = text.find('\r', at + 1))
    count += text.substr(at + 1, 1) == "\n" ? 0 : 1;
  return count;
}

}  // namespace covey::formats
