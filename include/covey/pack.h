#pragma once

#include <filesystem>

#include "covey/data.h"
#include "covey/export.h"
#include "covey/waiting.h"

namespace covey::data {

/// Writes all samples in order, without random transforms, in the format that `path` ends in:
/// ".lmdb" (Caffe's Datums), ".tfrecord", ".tfrecord.gz" or ".npz". `open` gives them back with
/// the same fields, bits and class names. It takes the same memory for any number of samples.
/// If it fails or `wait` ends it, nothing is left behind and an earlier file is whole.
COVEY_API void pack(const Source& source, const std::filesystem::path& path,
                    const ReadOptions& options = {}, const WaitOptions& wait = {});

}  // namespace covey::data
