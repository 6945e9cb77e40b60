#include "base/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace covey {
namespace {

char lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

}  // namespace

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> before(b.size() + 1);
  std::vector<std::size_t> above(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    before.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t change = lower(a[i - 1]) == lower(b[j - 1]) ? 0 : 1;
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
  }
  return row.back();
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

std::string list_some(std::span<const std::string> parts, std::size_t most) {
  if (parts.size() <= most) return join(parts);
  return fmt::format("{} and {} more", join(parts.first(most)), parts.size() - most);
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  std::string shown = "\"";
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (shown.size() > kLongest && (byte & 0xC0U) != 0x80U) return shown + "...\"";
    shown += byte < ' ' ? ' ' : letter;
  }
  return shown + '"';
}

std::string printable(std::string_view text) {
  std::string shown;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte_at = [&](std::size_t place) { return static_cast<unsigned char>(text[place]); };
    // U+0080 to U+009F are control codes too.
    const bool is_high = byte_at(at) == 0xC2 && at + 1 < text.size() && byte_at(at + 1) / 32 == 4;
    if (is_high) ++at;
    const unsigned byte = byte_at(at);
    if (is_high || byte == 0x7F || (byte < ' ' && byte != '\n' && byte != '\t')) {
      shown += fmt::format("\\x{:02x}", byte);
    } else {
      shown += text[at];
    }
  }
  return shown;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  for (const char letter : text) {
    if (letter == separator) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  return parts;
}

std::string suggest(std::string_view word, std::span<const std::string> known) {
  if (known.empty()) return "there are none";
  const std::string* nearest = nullptr;
  std::size_t least = std::max<std::size_t>(1, (word.size() + 1) / 3) + 1;
  for (const std::string& candidate : known) {
    const std::size_t distance = edit_distance(word, candidate);
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  if (nearest == nullptr && word.size() >= 3) {
    const auto longer = std::ranges::find_if(
        known, [&](const std::string& name) { return name.find(word) != std::string::npos; });
    if (longer != known.end()) nearest = &*longer;
  }
  if (nearest != nullptr) return fmt::format("did you mean \"{}\"?", *nearest);
  constexpr std::size_t kMostListed = 24;
  return fmt::format("expected one of {}{}", join(known.first(std::min(known.size(), kMostListed))),
                     known.size() > kMostListed ? ", ..." : "");
}

std::string list_differences(std::span<const std::string> missing,
                             std::span<const std::string> unused,
                             std::span<const std::string> misfits) {
  std::string lines;
  if (!missing.empty()) lines += "\n  missing: " + join(missing);
  if (!unused.empty()) lines += "\n  unused: " + join(unused);
  for (const std::string& misfit : misfits) lines += "\n  " + misfit;
  return lines;
}

std::string describe_bytes(double bytes) {
  constexpr std::array kUnits = {"kB", "MB", "GB", "TB", "PB", "EB"};
  if (bytes < 1000) return fmt::format("{:.0f} bytes", bytes);
  std::size_t unit = 0;
  for (bytes /= 1000; bytes >= 1000 && unit + 1 < kUnits.size(); bytes /= 1000) ++unit;
  return fmt::format("{:.1f} {}", bytes, kUnits[unit]);
}

std::string format_score(double score) {
  const double size = std::abs(score);
  if (size >= 10 && size < 999'999.5) {
    // Five digits, counted after rounding, but never fewer than the whole part has.
    int decimals = 3;
    for (double limit = 99.9995; decimals > 0 && size >= limit; limit *= 10) --decimals;
    return fmt::format("{:.{}f}", score, decimals);
  }
  if (size >= 10) return fmt::format("{:.5g}", score);
  return size == 0 || size >= 0.01 ? fmt::format("{:.4f}", score) : fmt::format("{:.4g}", score);
}

std::string count_of(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

std::string with_commas(std::int64_t number) {
  std::string digits = std::to_string(number);
  const std::size_t first_group = number < 0 ? 4 : 3;
  for (std::size_t end = digits.size(); end > first_group; end -= 3) digits.insert(end - 3, ",");
  return digits;
}

}  // namespace covey
