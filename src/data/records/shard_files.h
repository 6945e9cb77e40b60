#pragma once

// Which files of a folder or a pattern are the TFRecord shards of one data set.

#include <filesystem>
#include <vector>

namespace covey::data {

/// Whether it is named as the index of a shard is, such as DALI's "train.tfrecord.idx".
bool is_shard_index(const std::filesystem::path& path);

/// Throws if the names of `shards` say that they are of several splits.
void require_one_split(const std::filesystem::path& folder,
                       const std::vector<std::filesystem::path>& shards);

}  // namespace covey::data
