#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "covey/open.h"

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
};

/// All files in and under a folder. If they are in subfolders, those name their classes.
ImageListing list_folder(const std::filesystem::path& folder);

/// Whether a text file's first line is the path of a picture, perhaps with a label after it.
bool is_image_list(const std::filesystem::path& path, const std::string& first_bytes);
ImageListing read_image_list(const std::filesystem::path& path, const std::string& encoding);

bool has_image_extension(const std::filesystem::path& path);

/// Reads each file's header. The files themselves are read when their samples are.
Source open_images(ImageListing listing, const OpenOptions& options);

}  // namespace covey::data
