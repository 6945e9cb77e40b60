#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "covey/open.h"
#include "data/edition.h"

namespace covey::data {

/// Files with their labels, before any is looked into.
struct FileListing {
  /// For messages.
  std::string name;
  /// What `files` are relative to.
  std::filesystem::path folder = {};
  std::vector<std::string> files = {};
  /// One for each file, or none.
  std::vector<std::string> labels = {};
  /// Whether the labels are numbers to be taken as they are, rather than names.
  bool has_plain_labels = false;
  /// Whether files of another kind are passed over, rather than errors.
  bool may_hold_others = false;
  std::vector<std::string> notes = {};
  std::vector<std::string> warnings = {};
};

/// What `open` was asked for, as each format gets to see it. What is found out for one format is
/// kept for the next, so it is for one thread.
class Location {
 public:
  enum class Kind : std::uint8_t { file, folder, pattern };

  /// Throws for a file that is missing or empty.
  explicit Location(std::filesystem::path given, OpenOptions given_options = {},
                    Edition given_edition = Edition::latest);

  std::string name() const { return path.string(); }
  bool is_file() const { return kind == Kind::file; }

  /// Of a file: its first 4 kB, unpacked.
  const std::string& start() const;

  /// Of a file: whether it is text, and in no format that Covey knows and does not read.
  bool is_text() const;

  /// What a pattern matches, or all files in and under a folder, whose subfolders name classes.
  const FileListing& listing() const;

  const std::filesystem::path path;
  OpenOptions options;
  const Edition edition;
  const Kind kind;

 private:
  mutable std::optional<std::string> start_;
  mutable std::optional<FileListing> listing_;
};

bool has_image_extension(std::string_view path);

}  // namespace covey::data
