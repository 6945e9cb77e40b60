#include "sweep/config/datasets.h"

#include <algorithm>
#include <set>

#include "data/filters.h"
#include "data/open.h"
#include "sweep/config/data_settings.h"
#include "sweep/config/paths.h"
#include "sweep/config/toml.h"

namespace covey::config {
namespace {

constexpr Names<data::SplitMethod, 5> kSplitMethods = {
    {{"automatic", data::SplitMethod::automatic},
     {"stratified", data::SplitMethod::stratified},
     {"random", data::SplitMethod::random},
     {"group", data::SplitMethod::group},
     {"time", data::SplitMethod::time}}};

/// Lists the targets as numeric or categorical if the loss demands it, and returns which it did.
std::string follow_loss(data::OpenOptions& options, const std::string& loss) {
  const bool for_numbers = loss == "squared_error" || loss == "absolute_error";
  if (options.target.size() != 1 || (!for_numbers && loss != "cross_entropy")) return "";
  const auto lists = [&](const std::vector<std::string>& names) {
    return std::ranges::find(names, options.target[0]) != names.end();
  };
  if (lists(options.numeric) || lists(options.categorical)) return "";
  (for_numbers ? options.numeric : options.categorical).push_back(options.target[0]);
  return for_numbers ? "numeric" : "categorical";
}

/// Equal for trials that can share an opened file.
std::string how_files_are_read(Item table) {
  const std::set<std::string> later = {"train", "validation", "seed", "shuffle",
                                       "split", "augment",    "test", "fold"};
  std::erase_if(*table.as<Table>(), [&](const Entry& entry) { return later.contains(entry.key); });
  return inline_text(table);
}

/// For `--set`, which cannot take a key away.
bool turns_off(const Item& item) {
  const std::string text = inline_text(item);
  return text == "0" || text == "0.0" || text == "false" || text == R"("")";
}

struct Fold {
  std::int64_t index;
  std::int64_t count;
};

Fold read_fold(Item& item) {
  Section section(item, "in data.fold");
  const Fold fold{section.integer("index", std::nullopt, kCountOrZero),
                  section.integer("count", std::nullopt, kCount)};
  section.finish();
  return fold;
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
        data::open_like(data::preparation_of(train), *path.as<std::string>(), options),
        data::preparation_of(train));
    return data::without_damaged(all, data::names_of(all.fields()), Pool());
  });
}

std::shared_ptr<TrainingData> Datasets::read(Item& table, const std::string& loss,
                                             const data::Inheritance& earlier) {
  Section section(table, "in [data]");
  const std::int64_t seed = section.integer("seed", 0, kFinite);
  const bool shuffle = section.flag("shuffle", true);
  const data::SplitMethod method = section.choice("split", kSplitMethods, "automatic");
  section.text("train", std::nullopt);
  if (Item* mean = section.optional("mean_file");
      mean != nullptr && mean->as<std::string>() != nullptr)
    resolve_path(folder_, *mean);
  DataSettings settings = read_data_settings(section);
  const std::string kind_of_target = follow_loss(settings.options, loss);
  Item* validation = section.optional("validation");
  if (validation != nullptr && turns_off(*validation)) validation = nullptr;
  Item* test = section.optional("test");
  Item* fold = section.optional("fold");
  section.finish();
  if (fold != nullptr && validation != nullptr) {
    fail<ArgumentError>("{}: folds take the place of validation; give other data as data.test",
                        validation->origin);
  }
  if (test != nullptr) {
    section.text_of(*test, "test");
    resolve_path(folder_, *test);
  }

  Item& train = *section.optional("train");
  resolve_path(folder_, train);
  Validation held_out;
  const bool has_validation_file =
      validation != nullptr && validation->as<std::string>() != nullptr;
  if (has_validation_file) {
    resolve_path(folder_, *validation);
  } else if (validation != nullptr) {
    held_out = section.number_of(*validation, "validation", kBetweenZeroAndOne);
  }

  std::shared_ptr<TrainingData>& made = datasets_[{kind_of_target + inline_text(table), earlier}];
  if (made) return made;
  const std::string key = kind_of_target + how_files_are_read(table);
  const data::Source source = open(train, settings.options, key);
  const data::Source augmented = at_place(table.origin, [&] { return settings.augmented(source); });
  if (has_validation_file) held_out = open_held_out(*validation, settings.options, key, augmented);
  std::optional<data::Source> test_data;
  if (test != nullptr) test_data = open_held_out(*test, settings.options, key, augmented);
  const data::Dataset whole{augmented, {}, seed, shuffle, edition_};
  const std::optional<Fold> part = fold != nullptr ? std::optional(read_fold(*fold)) : std::nullopt;
  const Item* splitter = fold != nullptr ? fold : validation;
  made = at_place((splitter != nullptr ? *splitter : train).origin, [&] {
    return std::make_shared<TrainingData>(
        with_inheritance(part ? with_fold(whole, part->index, part->count, method)
                              : with_validation(whole, held_out, method),
                         earlier),
        test_data);
  });
  at_place(table.origin, [&] { made->targets(); });
  return made;
}

}  // namespace covey::config
