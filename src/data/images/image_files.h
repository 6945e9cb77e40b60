#pragma once

// Picture files as sources: one alone, a folder of them, or a list.

#include <filesystem>
#include <optional>
#include <string>

#include "data/format.h"
#include "data/location.h"
#include "data/options.h"

namespace covey::data {

inline constexpr Format kPictureFormat{"image", (kAboutPixels | kAboutPictures).kBits};
inline constexpr Format kPictureFolderFormat{"images", kPictureFormat.topics};
inline constexpr Format kPictureListFormat{"list", kPictureFormat.topics | kAboutEncoding.kBits};

/// It takes any folder or pattern.
std::optional<Source> try_pictures(const Location& location);

/// A list with more columns than a path and a label becomes a table.
std::optional<Source> try_picture_list(const Location& location);

/// A path that Windows wrote, with slashes; unless a file in `folder` has those backslashes.
std::string with_slashes(std::string path, const std::filesystem::path& folder);

/// Reads each file's header. The files themselves are read when their samples are.
Source open_images(FileListing listing, const Format& format, const OpenOptions& options,
                   Edition edition = Edition::latest);

}  // namespace covey::data
