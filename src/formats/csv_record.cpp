#include "formats/csv_record.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

namespace covey::formats {
namespace {

constexpr std::size_t kLongestPlainLine = 1 << 20;
constexpr std::size_t kMaskBits = 64;

/// A bit for each byte of `text` that is `wanted`. Finding them all at once spares a branch for
/// each cell, whose length cannot be foreseen.
std::uint64_t mask_of(std::string_view text, char wanted) {
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  constexpr std::uint64_t kLowBits = 0x7F * kOnes;
  constexpr std::uint64_t kGatherer = 0x0102040810204080;
  std::uint64_t mask = 0;
  std::size_t at = 0;
#ifdef __SSE2__
  // NOLINTBEGIN(portability-simd-intrinsics): Highway has no target for plain SSE2.
  for (; at + 16 <= text.size(); at += 16) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(&text[at]));
    const int equal = _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(wanted)));
    mask |= static_cast<std::uint64_t>(equal) << at;
  }
  // NOLINTEND(portability-simd-intrinsics)
#endif
  for (; at + 8 <= text.size(); at += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, &text[at], sizeof(word));
    const std::uint64_t differs = word ^ kOnes * static_cast<std::uint8_t>(wanted);
    const std::uint64_t equal = ~(((differs & kLowBits) + kLowBits) | differs | kLowBits);
    mask |= (equal >> 7U) * kGatherer >> 56U << at;
  }
  for (; at < text.size(); ++at) mask |= std::uint64_t{text[at] == wanted} << at;
  return mask;
}

}  // namespace

void CsvRecord::parse(std::string_view text) {
  text_ = text;
  width_ = 0;
  unescaped_.clear();
  reaches_end_ = has_open_quote_ = false;
  std::size_t at = read_cell(0);
  while (at < text.size() && text[at] == delimiter_) at = read_cell(at + 1);
  length_ = std::min(text.size(), at + (text.substr(at, 2) == "\r\n" ? 2 : 1));
  reaches_end_ |= length_ == text.size();
}

void CsvRecord::parse_first_of_few(std::string_view text) {
  const std::size_t length = plain_line_length(text);
  if (length == 0) return parse(text);
  length_ = length;
  reaches_end_ = length == text.size();
  has_open_quote_ = false;
  const std::string_view line =
      text.substr(0, length - (text.substr(0, length).ends_with("\r\n") ? 2 : 1));
  // Room for any number of cells spares a check, and a store of the size, for each.
  if (cells_.size() <= line.size()) cells_.resize(line.size() + 1);
  std::string_view* cell = cells_.data();
  std::size_t start = 0;
  for (std::size_t at = 0; at < line.size(); at += kMaskBits) {
    for (auto mask = mask_of(line.substr(at, kMaskBits), delimiter_); mask != 0; mask &= mask - 1) {
      const std::size_t end = at + std::countr_zero(mask);
      *cell++ = {line.data() + start, end - start};
      start = end + 1;
    }
  }
  *cell++ = line.substr(start);
  width_ = cell - cells_.data();
}

std::size_t CsvRecord::filled_width() const {
  std::size_t width = width_;
  while (width > 0 && trimmed(cells_[width - 1]).empty()) --width;
  return width;
}

inline bool CsvRecord::ends_cell(std::size_t at) const {
  return at == text_.size() || text_[at] == delimiter_ || text_[at] == '\n' || text_[at] == '\r';
}

inline std::size_t CsvRecord::skip_padding(std::size_t at) const {
  while (!ends_cell(at) && (text_[at] == ' ' || text_[at] == '\t')) ++at;
  return at;
}

/// Returns where the quote closes, or the end of the text.
std::size_t CsvRecord::read_quoted(std::size_t start, std::string_view& cell) {
  std::size_t end = text_.find('"', start);
  while (end != std::string_view::npos && text_.substr(end, 2) == "\"\"")
    end = text_.find('"', end + 2);
  if (end == std::string_view::npos) return text_.size();
  cell = text_.substr(start, end - start);
  if (std::ranges::none_of(cell, [](char letter) { return letter == '"' || letter == '\r'; }))
    return end;
  std::string& plain = unescaped_.emplace_back();
  for (std::size_t at = 0; at < cell.size(); ++at) {
    if (cell[at] == '"' || cell.substr(at, 2) == "\r\n") ++at;
    plain += cell[at] == '\r' ? '\n' : cell[at];
  }
  cell = plain;
  return end;
}

/// Adds the cell, and returns where it ends.
inline std::size_t CsvRecord::read_cell(std::size_t start) {
  if (width_ == cells_.size()) cells_.emplace_back();
  std::string_view& cell = cells_[width_++] = {};
  std::size_t at = skip_padding(start);
  if (at < text_.size() && text_[at] == '"') {
    const std::size_t closing = read_quoted(at + 1, cell);
    const bool is_closed = closing < text_.size();
    const std::size_t end = is_closed ? skip_padding(closing + 1) : closing;
    reaches_end_ |= end == text_.size();
    if (is_closed && ends_cell(end)) return end;
    // The likes of `"5" disk` are plain text. Any other quote here opens a later cell.
    if (!is_closed || cell.find(delimiter_) != std::string_view::npos ||
        cell.find('\n') != std::string_view::npos) {
      has_open_quote_ = true;
      cell = "\"";
      return std::min(text_.find_first_of("\r\n", at), text_.size());
    }
  }
  while (!ends_cell(at)) ++at;
  cell = {text_.data() + start, at - start};
  return at;
}

std::size_t plain_line_length(std::string_view text) {
  const std::size_t end = text.substr(0, kLongestPlainLine).find('\n');
  if (end == std::string_view::npos || end == 0) return 0;
  const std::string_view line = text.substr(0, end);
  return line.find('"') == std::string_view::npos && line.find('\r') >= end - 1 ? end + 1 : 0;
}

std::string_view without_padding(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  const auto is_padding = [](char letter) {
    return letter == ' ' || letter == '\0' || (letter >= '\t' && letter <= '\r');
  };
  while (!text.empty() && (is_padding(text.front()) || text.starts_with(kNoBreakSpace)))
    text.remove_prefix(is_padding(text.front()) ? 1 : 2);
  while (!text.empty() && (is_padding(text.back()) || text.ends_with(kNoBreakSpace)))
    text.remove_suffix(is_padding(text.back()) ? 1 : 2);
  return text;
}

}  // namespace covey::formats
