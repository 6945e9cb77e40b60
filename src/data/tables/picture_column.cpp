#include "data/tables/picture_column.h"

#include <algorithm>

#include "base/fail.h"
#include "base/file.h"
#include "base/wording.h"
#include "data/images/image_files.h"
#include "data/tables/header.h"

namespace covey::data {
namespace {

/// Of the first `count` rows.
std::vector<std::string> paths_in(const Rows& rows, std::size_t column, std::int64_t count) {
  std::vector<std::string> paths(count);
  rows.scan(
      {0, count}, {&column, 1}, [&](std::int64_t row, std::span<const std::string_view> cells) {
        paths[row] = with_slashes(std::string(trimmed(cells[column])), rows.description().folder);
      });
  return paths;
}

bool is_named_by_option(const Table& table, std::size_t column) {
  const OpenOptions& options = table.options;
  std::vector<std::string> names = {options.id, options.group, options.per, options.time};
  for (const auto* list : {&options.target, &options.ignore, &options.categorical})
    names.insert(names.end(), list->begin(), list->end());
  return std::ranges::any_of(
      names, [&](const std::string& name) { return table.header.find(name) == column; });
}

}  // namespace

std::optional<std::size_t> find_picture_column(const Table& table) {
  constexpr std::int64_t kMostTried = 20;
  const OpenOptions& options = table.options;
  if (!options.image.empty()) return table.header.require("image", options.image);
  if (options.window || !options.text.empty()) return std::nullopt;
  const std::vector<ColumnSurvey>& surveys = table.survey().columns;
  for (std::size_t column = 0; column < surveys.size(); ++column) {
    if (surveys[column].content != Content::pictures || is_named_by_option(table, column)) continue;
    const std::int64_t tried = std::min(table.rows->description().count, kMostTried);
    for (const std::string& path : paths_in(*table.rows, column, tried)) {
      if (!path.empty() && is_present(table.rows->description().folder / path)) return column;
    }
  }
  return std::nullopt;
}

std::optional<std::size_t> find_label_column(const Table& table, std::size_t pictures) {
  std::vector<std::string> others = table.header.names();
  std::erase(others, table.header.name(pictures));
  if (others.size() != 1) others = {"label", "class", "target", "category", "y"};
  for (const std::string& name : others) {
    const std::optional<std::size_t> column = table.header.find(name);
    if (column && *column != pictures && !is_named_by_option(table, *column) &&
        !is_name_of_id(name) && table.survey().columns[*column].filled > 0)
      return column;
  }
  return std::nullopt;
}

Source open_picture_column(const Table& table, std::size_t column) {
  FileListing listing{.name = table.name(),
                      .folder = table.rows->description().folder,
                      .files = paths_in(*table.rows, column, table.rows->description().count)};
  const auto empty = std::ranges::find(listing.files, "");
  if (empty != listing.files.end() && table.options.on_error == OnError::fail) {
    const std::int64_t row = empty - listing.files.begin();
    table.check_row(row, {});
    fail<DataError>("{}: column {} names no picture; fill it in, or set data.on_error = \"skip\"",
                    table.rows->place_of(row), in_quotes(table.header.name(column)));
  }
  return open_images(std::move(listing), kPictureListFormat, table.options);
}

}  // namespace covey::data
