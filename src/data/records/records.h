#pragma once

// Data sets that are files of records: Caffe's LMDB and TensorFlow's TFRecord.
//
// With `OnError::skip` they open in spite of damage. A damaged record keeps its place and is a
// `DataError` to read; what cannot even be told apart as records is in `Schema::warnings`.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "data/format.h"
#include "data/location.h"
#include "data/options.h"

namespace covey::data {

inline constexpr Format kLmdbFormat{"lmdb", (kAboutPixels | kAboutPictures).kBits};
inline constexpr Format kTfRecordFormat{
    "tfrecord", kLmdbFormat.topics | (kAboutColumns | kAboutBareBytes).kBits};

/// A part of a `Preprocessing`: `OpenOptions::target` and `shape`, for records with named features.
struct RecordFeatures {
  std::vector<std::string> target = {};
  Shape shape = {};
};

std::optional<Source> try_lmdb(const Location& location);
std::optional<Source> try_tfrecords(const Location& location);

/// Goes by a file's name alone, so that a damaged one gets a message about its records.
std::optional<Source> try_damaged_tfrecord(const Location& location);

/// Whether `path` is a folder with a "data.mdb", or a file that starts as that does.
bool is_lmdb(const std::filesystem::path& path);

/// Whether `path` is a file that starts with a sound record length, plain, in GZIP or in ZLIB.
bool is_tfrecord(const std::filesystem::path& path);

/// Uses the options `on_error` and `channels`.
Source open_lmdb(const std::filesystem::path& path, const OpenOptions& options);

/// The records of all `paths`, in that order; `name` is for messages about the whole. Uses the
/// options `on_error`, `target`, `channels` and `shape`, or for records of scalars, a table's.
Source open_tfrecords(const std::string& name, const std::vector<std::filesystem::path>& paths,
                      const OpenOptions& options);

}  // namespace covey::data
