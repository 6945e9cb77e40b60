#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "covey/open.h"
#include "data/edition.h"

namespace covey::data {

/// Image files with their labels, before any is looked into.
struct ImageListing {
  /// For messages.
  std::string name;
  std::string format = "images";
  /// What `files` are relative to.
  std::filesystem::path folder = {};
  std::vector<std::string> files = {};
  /// One for each file, or none.
  std::vector<std::string> labels = {};
  /// Whether the labels are numbers to be taken as they are, rather than names.
  bool has_plain_labels = false;
  /// Whether files that are not pictures are passed over, rather than errors.
  bool may_hold_others = false;
  std::vector<std::string> notes = {};
  std::vector<std::string> warnings = {};
};

/// All files in and under a folder. If they are in subfolders, those name their classes.
ImageListing list_folder(const std::filesystem::path& folder);

enum class ListKind : std::uint8_t {
  /// No list, or a table with one of the usual delimiters.
  other,
  /// Each line has the path of a picture, perhaps with a label.
  labelled_paths,
  /// A table with a column of pictures, and spaces for delimiters.
  spaced_columns,
};

/// Goes by a text file's first lines.
ListKind kind_of_list(const std::filesystem::path& path, const std::string& first_bytes,
                      Edition edition);

ImageListing read_image_list(const std::filesystem::path& path, const std::string& encoding);

bool has_image_extension(std::string_view path);

/// A path that Windows wrote, with slashes; unless a file in `folder` has those backslashes.
std::string with_slashes(std::string path, const std::filesystem::path& folder);

/// Reads each file's header. The files themselves are read when their samples are.
Source open_images(ImageListing listing, const OpenOptions& options,
                   Edition edition = Edition::latest);

}  // namespace covey::data
