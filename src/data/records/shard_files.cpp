#include "data/records/shard_files.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/fail.h"
#include "base/wording.h"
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

}  // namespace

bool is_shard_index(const std::filesystem::path& path) {
  const std::string ending = path.extension().string();
  return ending == ".idx" || ending == ".index" || ending == ".tfindex";
}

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

}  // namespace covey::data
