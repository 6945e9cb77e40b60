#include "data/location.h"

#include <glob.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/fail.h"
#include "base/file.h"
#include "formats/byte_stream.h"
#include "formats/foreign.h"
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

FileListing list_folder(const fs::path& folder) {
  FileListing listing{.name = folder.string(), .folder = folder, .may_hold_others = true};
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

FileListing list_matches(const fs::path& pattern) {
  glob_t found{};
  glob(pattern.c_str(), GLOB_NOSORT | GLOB_MARK, nullptr, &found);
  std::vector<fs::path> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  std::erase_if(paths, [](const fs::path& path) { return !path.has_filename(); });
  if (paths.empty()) fail<MissingFileError>("{}: no file matches this pattern", pattern.string());
  std::ranges::sort(paths);
  return {.name = pattern.string(), .files = {paths.begin(), paths.end()}, .may_hold_others = true};
}

Location::Kind kind_of_path(const fs::path& path) {
  if (!is_present(path) && path.string().find_first_of("*?[") != std::string::npos)
    return Location::Kind::pattern;
  return is_folder(path) ? Location::Kind::folder : Location::Kind::file;
}

}  // namespace

Location::Location(fs::path given, OpenOptions given_options, Edition given_edition)
    : path(std::move(given)),
      options(std::move(given_options)),
      edition(given_edition),
      kind(kind_of_path(path)) {
  if (is_file() && InputFile(path).size() == 0) fail<DataError>("{}: the file is empty", name());
}

const std::string& Location::start() const {
  if (!start_) start_ = formats::read_start(path, 4096);
  return *start_;
}

bool Location::is_text() const {
  // A delimiter says that it is a table after all.
  return is_file() && formats::looks_like_text(start()) &&
         (!options.delimiter.empty() || formats::explain_foreign_format(start()).empty());
}

const FileListing& Location::listing() const {
  if (!listing_) listing_ = kind == Kind::pattern ? list_matches(path) : list_folder(path);
  return *listing_;
}

bool has_image_extension(std::string_view path) {
  constexpr auto kExtensions =
      std::to_array<std::string_view>({".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".heic", ".webp",
                                       ".gif", ".bmp", ".tif", ".tiff"});
  const std::size_t dot = path.rfind('.');
  return dot != std::string_view::npos && dot > 0 && path[dot - 1] != '/' &&
         std::ranges::count(kExtensions, lower_case(std::string(path.substr(dot, 6)))) > 0;
}

}  // namespace covey::data
