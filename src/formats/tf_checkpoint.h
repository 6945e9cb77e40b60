#pragma once

// TensorFlow's checkpoints: "PREFIX.index", a sorted table that says where each tensor lies in the
// shards "PREFIX.data-00000-of-0000N"; and beside them "checkpoint", which names the latest prefix.

#include <filesystem>
#include <functional>
#include <optional>

#include "formats/sorted_table.h"
#include "formats/storage.h"

namespace covey::formats {

/// The prefix, if `path` is one, or is a checkpoint's index, shard, folder or "checkpoint" file.
std::optional<std::filesystem::path> find_tf_checkpoint(const std::filesystem::path& path);

/// Tensors of strings are left out. Errors name the file.
NamedTensors read_tf_checkpoint(const std::filesystem::path& prefix);

/// With one shard. It also becomes the latest in its folder.
void write_tf_checkpoint(const std::filesystem::path& prefix, const NamedTensors& tensors);

using OpenShard = std::function<const Storage&(std::int64_t shard, std::int64_t shards)>;

/// The tensors that `index` lists.
NamedTensors decode_tf_checkpoint(const SortedTable& index, const OpenShard& open_shard);

}  // namespace covey::formats
