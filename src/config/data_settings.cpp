#include "config/data_settings.h"

#include <algorithm>

#include "config/augment.h"
#include "config/option_reader.h"
#include "config/paths.h"
#include "config/space.h"
#include "config/toml.h"
#include "covey/table.h"
#include "data/images/masks.h"
#include "data/open.h"
#include "data/sample_reader.h"

namespace covey {

constexpr auto options_of(Of<Fold>) {
  return std::tuple(Option{"index", &Fold::index, kCountOrZero, kRequired},
                    Option{"count", &Fold::count, kCount, kRequired});
}

namespace config {

constexpr auto options_of(Of<DataConfig>) {
  return std::tuple(Option{"seed", &DataConfig::seed}, Option{"shuffle", &DataConfig::shuffle},
                    Option{"split", &DataConfig::split},
                    Option{"fold", &DataConfig::fold, kOptional});
}

namespace {

/// Lists the targets as numeric or categorical if the loss demands it, and returns which it did.
std::string follow_loss(data::OpenOptions& options, const std::string& loss) {
  const bool for_numbers =
      loss == "squared_error" || loss == "absolute_error" || loss == "quantile" || loss == "huber";
  const bool for_classes = loss == "cross_entropy" || loss == "focal";
  if (options.target.size() != 1 || (!for_numbers && !for_classes)) return "";
  const auto lists = [&](const std::vector<std::string>& names) {
    return std::ranges::find(names, options.target[0]) != names.end();
  };
  if (lists(options.numeric) || lists(options.categorical)) return "";
  (for_numbers ? options.numeric : options.categorical).push_back(options.target[0]);
  return for_numbers ? "numeric" : "categorical";
}

/// For `--set`, which cannot take a key away.
bool turns_off(const Item& item) {
  const std::string text = inline_text(item);
  return text == "0" || text == "0.0" || text == "false" || text == R"("")";
}

Item whole_path(const Section& section, std::string_view key, const std::filesystem::path& folder,
                Item& item) {
  section.text_of(item, key);
  resolve_path(folder, item);
  return item;
}

}  // namespace

DataConfig read_data(Item& table, const DataContext& context, const std::string& loss,
                     bool has_folds) {
  const std::filesystem::path& folder = context.folder;
  Section section(table, "in [data]");
  if (has_folds) {
    std::erase_if(*table.as<Table>(), [](const Entry& entry) {
      return entry.key == "fold" ||
             (entry.key == "validation" && entry.item.as<std::string>() == nullptr);
    });
  }
  DataConfig config{.options = {.read_columns = context.read_columns}, .columns = context.columns};
  read_options(section, config);
  if (Item* mean = section.optional("mean_file")) whole_path(section, "mean_file", folder, *mean);
  read_options(section, config.options);
  config.kind_of_target = follow_loss(config.options, loss);
  if (const Item* augment = section.optional("augment")) {
    Item copy = *augment;
    read_augment(copy);  // For its errors.
  }
  Item* train = context.columns ? nullptr : section.required("train");
  Item* validation = section.optional("validation");
  Item* test = section.optional("test");
  section.finish();

  config.train = train != nullptr ? whole_path(section, "train", folder, *train)
                                  : Item{std::string(), table.origin};
  if (test != nullptr) config.test = whole_path(section, "test", folder, *test);
  if (validation == nullptr || turns_off(*validation)) return config;
  if (has_folds || config.fold) {
    fail<ArgumentError>("{}: folds take the place of validation; give other data as data.test",
                        validation->origin);
  }
  config.validation = validation->as<std::string>() != nullptr
                          ? whole_path(section, "validation", folder, *validation)
                          : Item{section.number_of(*validation, "validation", kBetweenZeroAndOne),
                                 validation->origin};
  return config;
}

data::Source DataSettings::augmented(const data::Source& source, data::Edition edition) const {
  if (augment.empty()) return source;
  data::TransformOptions how;
  if (edition != data::Edition::first && data::has_a_target_per_pixel(source))
    how.masks = {std::string(data::kTargetField)};
  return data::transform(source, augment, how);
}

data::Source DataConfig::open_train(data::Edition edition) const {
  return at_place(train.origin, [&] {
    return columns ? data::from_frame(*columns, options)
                   : data::open_in(edition, *train.as<std::string>(), options);
  });
}

DataSettings parse_data_settings(const std::vector<std::string>& assignments,
                                 const data::ReadColumns& read_columns) {
  Item root{Table{{"data", {Table(), "--set"}}}, "--set"};
  Space space(root);
  for (const std::string& assignment : assignments) {
    if (!assignment.starts_with("data."))
      fail<ArgumentError>("--set {}: only keys of data apply here, as in data.on_error=skip",
                          assignment);
    space.apply(parse_assignment(assignment), root);
  }
  Section section(*find(root, "data"), "in [data]");
  DataSettings settings{{.read_columns = read_columns}, {}};
  read_options(section, settings.options);
  if (Item* augment = section.optional("augment")) settings.augment = read_augment(*augment);
  section.finish();
  return settings;
}

}  // namespace config
}  // namespace covey
