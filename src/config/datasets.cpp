#include "config/datasets.h"

#include <set>

#include "base/checksum.h"
#include "base/fail.h"
#include "config/augment.h"
#include "config/toml.h"
#include "data/filters.h"
#include "data/open.h"

namespace covey::config {
namespace {

/// Equal for trials that can share an opened file.
std::string how_files_are_read(Item table) {
  const std::set<std::string> later = {"train", "validation", "seed", "shuffle",
                                       "split", "augment",    "test", "fold"};
  std::erase_if(*table.as<Table>(), [&](const Entry& entry) { return later.contains(entry.key); });
  return inline_text(table);
}

}  // namespace

data::Source Datasets::open(const Item& path, const data::OpenOptions& options,
                            const std::string& key) {
  const std::string& name = *path.as<std::string>();
  if (!sources_.contains(key + name))
    sources_.emplace(key + name,
                     at_place(path.origin, [&] { return data::open_in(edition_, name, options); }));
  return sources_.at(key + name);
}

data::Source Datasets::open_held_out(const Item& path, data::OpenOptions options,
                                     const std::string& key, const data::Source& train) {
  options.positive_class.clear();  // This file may lack one of the two classes.
  if (options.on_error != data::OnError::skip) return open(path, options, key);
  // What is damaged is decided by how training reads its data, not by how this file would be read.
  return at_place(path.origin, [&] {
    const data::Source all = data::prepared(
        data::open_like(data::preprocessing_of(train), *path.as<std::string>(), options),
        data::preprocessing_of(train));
    return data::without_damaged(all, data::names_of(all.fields()), Pool());
  });
}

std::shared_ptr<DataSplits> Datasets::splits_of(const DataConfig& config, Item& table) {
  DataSettings settings{config.options, {}};
  if (Item* augment = find(table, "augment")) settings.augment = read_augment(*augment);
  // What other sections have decided.
  std::string unwritten = config.kind_of_target;
  if (const auto& tokenizer = config.options.tokenizer)
    unwritten += fmt::format("{} {}", crc32c(tokenizer->to_json()), tokenizer->max_length());
  std::shared_ptr<DataSplits>& made = splits_[unwritten + inline_text(table)];
  if (made) return made;
  const std::string key = unwritten + how_files_are_read(table);
  const std::string name = key + *config.train.as<std::string>();
  if (!sources_.contains(name)) sources_.emplace(name, config.open_train(edition_));
  const data::Source source = sources_.at(name);
  const data::Source train =
      at_place(table.origin, [&] { return settings.augmented(source, edition_); });
  Validation validation;
  if (config.validation && config.validation->as<double>() != nullptr) {
    validation = *config.validation->as<double>();
  } else if (config.validation) {
    validation = open_held_out(*config.validation, config.options, key, train);
  }
  std::optional<data::Source> test;
  if (config.test) test = open_held_out(*config.test, config.options, key, train);
  return made = std::make_shared<DataSplits>(
             data::Dataset{train, {}, config.seed, config.shuffle, edition_}, validation, test,
             config.split);
}

}  // namespace covey::config
