#include "sweep/config/data_settings.h"

#include "sweep/config/augment.h"
#include "sweep/config/space.h"
#include "sweep/config/toml.h"

namespace covey::config {
namespace {

constexpr Names<data::OnError, 2> kOnError = {
    {{"fail", data::OnError::fail}, {"skip", data::OnError::skip}}};

/// A class or a column may be named by a number or by true.
std::string name_in(const Section& section, const Item& item, std::string_view key) {
  const bool is_bare = item.as<std::int64_t>() != nullptr || item.as<bool>() != nullptr;
  return is_bare ? inline_text(item) : section.text_of(item, key);
}

std::string read_name(Section& section, std::string_view key) {
  const Item* item = section.optional(key);
  return item == nullptr ? "" : name_in(section, *item, key);
}

/// One, or a list.
std::vector<std::string> read_names(Section& section, std::string_view key) {
  const Item* item = section.optional(key);
  if (item == nullptr) return {};
  if (item->as<Array>() == nullptr) return {name_in(section, *item, key)};
  std::vector<std::string> names;
  for (const Item& each : *item->as<Array>()) names.push_back(name_in(section, each, key));
  return names;
}

/// One number, or a list.
std::vector<std::int64_t> read_sizes(Section& section, std::string_view key, std::size_t most) {
  const Item* item = section.optional(key);
  if (item == nullptr) return {};
  if (item->as<Array>() == nullptr) return {section.integer_of(*item, key, kCount)};
  std::vector<std::int64_t> sizes;
  for (const Item& each : *item->as<Array>())
    sizes.push_back(section.integer_of(each, key, kCount));
  if (sizes.empty() || sizes.size() > most)
    section.refuse(*item, key, most == 2 ? "[height, width]" : "[height, width, channels]");
  return sizes;
}

void read_table_options(Section& section, data::OpenOptions& options) {
  const std::vector<std::string> time = read_names(section, "time");
  if (time.size() > 2)
    section.refuse(*section.optional("time"), "time", "a column, or a date's and a clock's");
  if (!time.empty()) options.time = time[0];
  if (time.size() == 2) options.time_of_day = time[1];
  options.image = read_name(section, "image");
  if (section.optional("header") != nullptr) options.header = section.flag("header", true);
  const Item* format = section.optional("date_format");
  if (format == nullptr) return;
  if (format->as<Table>() == nullptr) {
    options.date_format = section.text_of(*format, "date_format");
    return;
  }
  auto& by_column = options.date_format.emplace<1>();
  for (const auto& [column, item] : *format->as<Table>())
    by_column[column] = section.text_of(item, "date_format");
}

void read_sequence_options(Section& section, data::OpenOptions& options) {
  options.text = read_names(section, "text");
  if (const Item* length = section.optional("max_length"))
    options.max_length = section.integer_of(*length, "max_length", kCount);
  if (Item* item = section.optional("vocabulary")) {
    Section vocabulary(*item, "in data.vocabulary");
    options.vocabulary = {
        vocabulary.integer("min_count", options.vocabulary.min_count, kCount),
        vocabulary.integer("max_size", options.vocabulary.max_size, kCountOrZero)};
    vocabulary.finish();
  }
  if (Item* item = section.optional("window")) {
    const data::Window usual;
    Section window(*item, "in data.window");
    options.window = {window.integer("length", std::nullopt, kCount),
                      window.integer("horizon", usual.horizon, kCount),
                      window.integer("stride", usual.stride, kCount)};
    window.finish();
  }
}

}  // namespace

data::Source DataSettings::augmented(const data::Source& source) const {
  return augment.empty() ? source : data::transform(source, augment);
}

DataSettings read_data_settings(Section& section) {
  DataSettings settings{{.target = read_names(section, "target"),
                         .positive_class = read_name(section, "positive_class"),
                         .on_error = section.choice("on_error", kOnError, "fail"),
                         .id = read_name(section, "id"),
                         .ignore = read_names(section, "ignore"),
                         .categorical = read_names(section, "categorical"),
                         .numeric = read_names(section, "numeric"),
                         .group = read_name(section, "group"),
                         .delimiter = read_name(section, "delimiter"),
                         .decimal = read_name(section, "decimal"),
                         .encoding = read_name(section, "encoding"),
                         .mean_file = read_name(section, "mean_file"),
                         .shape = Shape(read_sizes(section, "shape", 3)),
                         .background = read_name(section, "background")},
                        {}};
  if (const auto size = read_sizes(section, "image_size", 2); !size.empty())
    settings.options.image_size = {size.front(), size.back()};
  if (const Item* channels = section.optional("channels"))
    settings.options.channels = section.integer_of(*channels, "channels", kCount);
  read_table_options(section, settings.options);
  read_sequence_options(section, settings.options);
  if (Item* augment = section.optional("augment")) settings.augment = read_augment(*augment);
  return settings;
}

DataSettings parse_data_settings(const std::vector<std::string>& assignments) {
  Item root{Table{{"data", {Table(), "--set"}}}, "--set"};
  Space space(root);
  for (const std::string& assignment : assignments) {
    if (!assignment.starts_with("data."))
      fail<ArgumentError>("--set {}: only keys of data apply here, as in data.on_error=skip",
                          assignment);
    space.apply(assignment, root);
  }
  Section section(*find(root, "data"), "in [data]");
  DataSettings settings = read_data_settings(section);
  section.finish();
  return settings;
}

}  // namespace covey::config
