// Lists of pictures, with a line of "path label" for each.

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "base/fail.h"
#include "base/file.h"
#include "base/wording.h"
#include "data/images/image_files.h"
#include "data/tables/csv_table.h"
#include "formats/text_encoding.h"

namespace covey::data {
namespace {

namespace fs = std::filesystem;

/// Titles and a header.
constexpr int kMostHeadings = 4;

std::string_view trimmed(std::string_view text, std::string_view padding = " \t") {
  const std::size_t first = text.find_first_not_of(padding);
  return first == std::string_view::npos
             ? ""
             : text.substr(first, text.find_last_not_of(padding) + 1 - first);
}

enum class ListKind : std::uint8_t {
  /// No list, or a table with one of the usual delimiters.
  other,
  /// Each line has the path of a picture, perhaps with a label.
  labelled_paths,
  /// A table with a column of pictures, and spaces for delimiters.
  spaced_columns,
};

struct ListLine {
  std::string file;
  std::string label;
};

/// `line`, unless its path is no file, and is a label and then the path of one.
ListLine with_label_first(const ListLine& line, const fs::path& folder) {
  std::size_t end = line.file.find_first_of("\t,;");
  if (end == std::string::npos) end = line.file.find(' ');
  if (end == std::string::npos || is_present(folder / line.file)) return line;
  const std::string_view whole = line.file;
  const ListLine turned{std::string(trimmed(whole.substr(end + 1), " \t\"")),
                        std::string(trimmed(whole.substr(0, end), " \t\""))};
  return is_present(folder / turned.file) ? turned : line;
}

/// The path ends at the first space, tab or comma that follows a picture's name. Both may have
/// spaces.
std::optional<ListLine> parse_line(std::string_view line, const fs::path& folder) {
  for (const bool by_extension : {true, false}) {
    for (std::size_t end = 1; end <= line.size(); ++end) {
      if (end < line.size() && std::string_view(" \t,;").find(line[end]) == std::string_view::npos)
        continue;
      std::string file(trimmed(line.substr(0, end), " \t\""));
      std::error_code ignored;
      if (by_extension ? !has_image_extension(file) : !fs::is_regular_file(folder / file, ignored))
        continue;
      const ListLine parsed{with_slashes(file, folder),
                            std::string(trimmed(line.substr(end), " \t,;\""))};
      return parsed.label.empty() ? with_label_first(parsed, folder) : parsed;
    }
  }
  return std::nullopt;
}

bool is_blank_or_comment(std::string_view line) {
  return line.find_first_not_of(" \t,;") == std::string_view::npos || line.starts_with('#');
}

bool is_plain_label(const std::string& label) {
  return !label.empty() && label.size() < 10 &&
         label.find_first_not_of("0123456789") == std::string::npos;
}

/// Such as "0.75" or "1 0 1".
bool is_numbers_but_no_label(const std::string& label) {
  return label.find_first_not_of("0123456789.,-+ \t") == std::string::npos &&
         label.find_first_of("., \t") != std::string::npos;
}

std::vector<std::string> spaced_words(const std::string& line) {
  std::vector<std::string> words = covey::split(line, ' ');
  std::erase(words, "");
  return words;
}

/// `line` is the first that names a picture, and `heading` the one before it, or "".
ListKind kind_of_line(const std::string& line, const std::string& heading, const ListLine& parsed,
                      const fs::path& folder, Edition edition) {
  const std::size_t delimiter = line.find_first_of(",;\t");
  if (delimiter != std::string::npos) {
    // A table has more cells beside the file, or a header that tells a label before it from an id.
    const bool starts_with_label = !parsed.label.empty() && line.starts_with(parsed.label) &&
                                   line.find(parsed.file) > delimiter;
    const bool is_in_label = delimiter > line.rfind(parsed.label);
    const bool is_list = parsed.file.find_first_of(",;\t") == std::string::npos &&
                         (!starts_with_label || heading.empty()) &&
                         (is_in_label || parsed.label.find(line[delimiter]) == std::string::npos);
    return is_list ? ListKind::labelled_paths : ListKind::other;
  }
  const std::vector<std::string> words = spaced_words(line);
  const auto file = std::ranges::find_if(words, [&](const std::string& word) {
    return has_image_extension(word) && is_present(folder / word);
  });
  const bool has_columns = edition != Edition::first && words.size() > 2 && file != words.end() &&
                           (file != words.begin() || spaced_words(heading).size() == words.size());
  return has_columns ? ListKind::spaced_columns : ListKind::labelled_paths;
}

/// What is odd about a list's labels, if anything.
std::vector<std::string> doubts_about(const std::vector<std::string>& labels) {
  constexpr std::size_t kFewestAlike = 10;
  if (labels.size() < kFewestAlike || labels[0].empty()) return {};
  const auto ends_in_number = [](const std::string& label) {
    return label.find(' ') != std::string::npos &&
           label.find_last_not_of("0123456789.-") == label.rfind(' ');
  };
  if (std::ranges::all_of(labels, ends_in_number)) {
    return {
        fmt::format("labels such as \"{}\" are taken whole; if they are several columns, set "
                    "data.delimiter = \" \", and data.header = false if there is none",
                    labels[0])};
  }
  if (std::set(labels.begin(), labels.end()).size() < labels.size()) return {};
  return {"no two pictures have the same label; are those ids?"};
}

/// Goes by a text file's first lines.
ListKind kind_of_list(const fs::path& path, const std::string& first_bytes, Edition edition) {
  // Dropping zeros makes UTF-16 legible enough.
  std::string text = first_bytes;
  std::erase_if(text, [](char byte) { return byte == '\0' || byte == '\xFF' || byte == '\xFE'; });
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  std::ranges::replace(text, '\r', '\n');
  int headings = 0;
  std::string heading;
  for (const std::string& line : covey::split(text, '\n')) {
    if (is_blank_or_comment(line)) continue;
    if (const std::optional<ListLine> parsed = parse_line(trimmed(line), path.parent_path())) {
      // Tables with delimiters find their own titles.
      if (headings > 1 && line.find_first_of(",;\t") != std::string::npos) break;
      return kind_of_line(line, heading, *parsed, path.parent_path(), edition);
    }
    if (++headings > (edition == Edition::first ? 1 : kMostHeadings)) break;
    heading = line;
  }
  return ListKind::other;
}

FileListing read_image_list(const fs::path& path, const std::string& encoding) {
  FileListing listing{.name = path.string(), .folder = path.parent_path()};
  std::int64_t number = 0;
  for (const std::string& line : formats::read_text_lines(path, encoding)) {
    ++number;
    if (is_blank_or_comment(line)) continue;
    const std::optional<ListLine> parsed = parse_line(trimmed(line), listing.folder);
    if (!parsed && listing.files.empty() && std::ssize(listing.notes) < kMostHeadings) {
      listing.notes.push_back(fmt::format("line {} is taken for a header", number));
      continue;
    }
    if (!parsed)
      fail<DataError>("{}:{}: expected the path of a picture and its label, not \"{}\"",
                      listing.name, number, line);
    if (!listing.files.empty() && parsed->label.empty() != listing.labels[0].empty()) {
      fail<DataError>("{}:{}: this line has {} label, unlike those before it", listing.name, number,
                      parsed->label.empty() ? "no" : "a");
    }
    if (is_numbers_but_no_label(parsed->label)) {
      fail<DataError>(
          "{}:{}: \"{}\" is not one class; a list has a whole number or a name for each picture. "
          "For other targets, give it a header and name the column as data.target",
          listing.name, number, parsed->label);
    }
    listing.files.push_back(parsed->file);
    listing.labels.push_back(parsed->label);
  }
  listing.has_plain_labels = std::ranges::all_of(listing.labels, is_plain_label);
  listing.warnings = doubts_about(listing.labels);
  return listing;
}

bool names_columns(const OpenOptions& options) {
  return !options.target.empty() || !options.image.empty() || !options.id.empty() ||
         !options.ignore.empty() || !options.categorical.empty() || !options.numeric.empty() ||
         !options.group.empty() || !options.per.empty() || !options.time.empty() ||
         options.header.has_value() || !options.delimiter.empty();
}

}  // namespace

std::string with_slashes(std::string path, const fs::path& folder) {
  if (path.find('\\') != std::string::npos && !is_present(folder / path))
    std::ranges::replace(path, '\\', '/');
  return path;
}

std::optional<Source> try_picture_list(const Location& location) {
  if (!location.is_text()) return std::nullopt;
  OpenOptions options = location.options;
  const ListKind kind = kind_of_list(location.path, location.start(), location.edition);
  if (kind == ListKind::labelled_paths && !names_columns(options)) {
    return open_images(read_image_list(location.path, options.encoding), kPictureListFormat,
                       options, location.edition);
  }
  if (kind != ListKind::spaced_columns || !options.delimiter.empty()) return std::nullopt;
  options.delimiter = " ";
  return open_csv(location.path, options);
}

}  // namespace covey::data
