// Which files are the TFRecord shards of one data set.

#include <algorithm>
#include <array>
#include <map>

#include "base/fail.h"
#include "base/wording.h"
#include "data/records/records.h"
#include "data/tables/cell_text.h"

namespace covey::data {
namespace {

/// The last word of a file's name that names a split, or "".
std::string split_in(std::string name) {
  constexpr auto kSplits = std::to_array<std::string_view>(
      {"train", "training", "trainset", "val", "valid", "validation", "valset", "dev", "devset",
       "eval", "test", "testing", "testset", "holdout", "extra"});
  const auto is_no_letter = [](char mark) { return (mark | ' ') < 'a' || (mark | ' ') > 'z'; };
  std::ranges::replace_if(name, is_no_letter, ' ');
  std::string found;
  for (const std::string& word : covey::split(name, ' ')) {
    if (std::ranges::any_of(kSplits, [&](std::string_view one) { return is_word(word, one); }))
      found = word;
  }
  return found;
}

/// Whether it is named as the index of a shard is, such as DALI's "train.tfrecord.idx".
bool is_shard_index(const std::filesystem::path& path) {
  const std::string ending = path.extension().string();
  return ending == ".idx" || ending == ".index" || ending == ".tfindex";
}

/// Throws if the names of `shards` say that they are of several splits.
void require_one_split(const std::filesystem::path& folder,
                       const std::vector<std::filesystem::path>& shards) {
  std::map<std::string, std::string> patterns;
  for (const std::filesystem::path& shard : shards) {
    const std::string name = shard.filename().string();
    const std::string word = split_in(name);
    if (word.empty()) continue;
    const std::string pattern = name.substr(0, name.rfind(word)) + word + "*";
    std::string& known = patterns.emplace(folded(word), pattern).first->second;
    if (known != pattern) known = "*" + word + "*";
  }
  if (patterns.size() < 2) return;
  fail<DataError>(
      "{}: holds the shards of several splits, {}; name those of one by a pattern, such as \"{}\"",
      folder.string(), join(keys_of(patterns), " and "),
      (folder / patterns.rbegin()->second).string());
}

using Paths = std::vector<std::filesystem::path>;

Paths shards_among(const FileListing& matches) {
  Paths paths(matches.files.begin(), matches.files.end());
  if (std::ranges::none_of(paths, is_tfrecord)) return {};
  std::erase_if(paths, [](const auto& path) { return is_shard_index(path) && !is_tfrecord(path); });
  return paths;
}

Paths shards_in(const Location& folder) {
  Paths shards;
  for (const std::string& file : folder.listing().files) {
    // A damaged shard is told by its name, so that it is not passed over.
    if (file.find('/') == std::string::npos && !has_image_extension(file) &&
        (is_tfrecord(folder.path / file) ||
         (file.find(".tfrecord") != std::string::npos && !is_shard_index(file))))
      shards.push_back(folder.path / file);
  }
  if (folder.edition != Edition::first) require_one_split(folder.path, shards);
  return shards;
}

}  // namespace

std::optional<Source> try_tfrecords(const Location& location) {
  Paths shards;
  if (location.kind == Location::Kind::pattern) shards = shards_among(location.listing());
  if (location.kind == Location::Kind::folder) shards = shards_in(location);
  if (location.is_file() && is_tfrecord(location.path)) shards = {location.path};
  if (shards.empty()) return std::nullopt;
  return open_tfrecords(location.name(), shards, location.options);
}

std::optional<Source> try_damaged_tfrecord(const Location& location) {
  if (location.path.filename().string().find(".tfrecord") == std::string::npos) return std::nullopt;
  return open_tfrecords(location.name(), {location.path}, location.options);
}

}  // namespace covey::data
