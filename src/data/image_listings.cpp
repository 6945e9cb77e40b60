// Finding image files and their labels: in folders, and in lists of "path label".

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <utility>

#include "base/fail.h"
#include "base/file.h"
#include "base/wording.h"
#include "data/image_files.h"
#include "formats/text_encoding.h"

namespace covey::data {
namespace {

namespace fs = std::filesystem;

std::string lower_case(std::string text) {
  for (char& letter : text)
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  return text;
}

/// What systems and tools leave beside a user's files, thumbnails among it.
bool is_clutter(const std::string& name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir" || name == "$RECYCLE.BIN";
}

/// Links to folders are followed, but never into a folder that is being walked.
void walk(const fs::path& root, const std::string& inner, std::vector<fs::path>& open,
          std::vector<std::string>& files) {
  std::error_code error;
  open.push_back(fs::canonical(root / inner, error));
  for (fs::directory_iterator entry(root / inner, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename().string();
    std::error_code ignored;
    if (is_clutter(name)) continue;
    if (!entry->is_directory(ignored)) {
      if (entry->is_regular_file(ignored) || has_image_extension(name))
        files.push_back(inner + name);
    } else if (std::ranges::find(open, fs::canonical(entry->path(), ignored)) == open.end()) {
      walk(root, inner + name + "/", open, files);
    }
  }
  if (error)
    throw FileError(fmt::format("{}: cannot list it: {}", (root / inner).string(), error.message()),
                    error);
  open.pop_back();
}

std::string_view trimmed(std::string_view text, std::string_view padding = " \t") {
  const std::size_t first = text.find_first_not_of(padding);
  return first == std::string_view::npos
             ? ""
             : text.substr(first, text.find_last_not_of(padding) + 1 - first);
}

struct ListLine {
  std::string file;
  std::string label;
};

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
      if (file.find('\\') != std::string::npos && !is_present(folder / file))
        std::ranges::replace(file, '\\', '/');
      return ListLine{file, std::string(trimmed(line.substr(end), " \t,;\""))};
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

}  // namespace

bool has_image_extension(const fs::path& path) {
  constexpr auto kExtensions =
      std::to_array<std::string_view>({".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".heic", ".webp",
                                       ".gif", ".bmp", ".tif", ".tiff"});
  return std::ranges::find(kExtensions, lower_case(path.extension().string())) != kExtensions.end();
}

ImageListing list_folder(const fs::path& folder) {
  ImageListing listing{.name = folder.string(), .folder = folder, .may_hold_others = true};
  std::vector<fs::path> open;
  walk(folder, "", open, listing.files);
  std::ranges::sort(listing.files);
  for (const std::string& file : listing.files) {
    const std::size_t slash = file.find('/');
    listing.labels.push_back(slash == std::string::npos ? "" : file.substr(0, slash));
  }
  const std::set<std::string> splits = {"",      "train",      "training", "val",
                                        "valid", "validation", "test",     "testing"};
  const auto is_split = [&](const std::string& label) {
    return splits.contains(lower_case(label));
  };
  if (std::ranges::all_of(listing.labels, is_split) &&
      !std::ranges::all_of(listing.labels, &std::string::empty)) {
    listing.notes.emplace_back(
        "its subfolders are named like splits, not classes; open each of them by itself");
    listing.labels.clear();
  }
  return listing;
}

bool is_image_list(const fs::path& path, const std::string& first_bytes) {
  // Two lines, since the first may be a header. Dropping zeros makes UTF-16 legible enough.
  std::string text = first_bytes;
  std::erase_if(text, [](char byte) { return byte == '\0' || byte == '\xFF' || byte == '\xFE'; });
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  std::ranges::replace(text, '\r', '\n');
  int lines = 0;
  for (const std::string& line : covey::split(text, '\n')) {
    if (is_blank_or_comment(line)) continue;
    const std::optional<ListLine> parsed = parse_line(trimmed(line), path.parent_path());
    // A table whose first column names files has more cells after it.
    if (parsed) {
      const std::size_t delimiter = line.find_first_of(",;\t");
      const bool is_in_label = delimiter > line.rfind(parsed->label);
      return parsed->file.find_first_of(",;\t") == std::string::npos &&
             (delimiter == std::string::npos || is_in_label ||
              parsed->label.find(line[delimiter]) == std::string::npos);
    }
    if (++lines == 2) break;
  }
  return false;
}

ImageListing read_image_list(const fs::path& path, const std::string& encoding) {
  ImageListing listing{.name = path.string(), .format = "list", .folder = path.parent_path()};
  std::int64_t number = 0;
  bool may_be_header = true;
  for (const std::string& line : formats::read_text_lines(path, encoding)) {
    ++number;
    if (is_blank_or_comment(line)) continue;
    const std::optional<ListLine> parsed = parse_line(trimmed(line), listing.folder);
    if (std::exchange(may_be_header, false) && !parsed) {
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
          "For "
          "other targets, use data.from_function",
          listing.name, number, parsed->label);
    }
    listing.files.push_back(parsed->file);
    listing.labels.push_back(parsed->label);
  }
  listing.has_plain_labels = std::ranges::all_of(listing.labels, is_plain_label);
  return listing;
}

}  // namespace covey::data
