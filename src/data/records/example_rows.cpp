// Examples that hold only scalars, as a table.

#include <algorithm>
#include <cmath>
#include <set>

#include "data/records/features.h"
#include "data/records/records.h"
#include "data/tables/rows.h"

namespace covey::data {
namespace {

using formats::Example;
using formats::Feature;

std::string cell_of(std::string_view name, const Feature& feature) {
  const std::int64_t count = feature.count();
  if (count > 1) fail<DataError>("feature \"{}\" has {} values, but others have one", name, count);
  if (count == 0) return {};
  if (feature.kind == Feature::Kind::integers) return std::to_string(feature.integers()[0]);
  if (feature.kind == Feature::Kind::floats) {
    const float value = feature.floats()[0];
    return std::isnan(value) ? "" : fmt::format("{}", value);
  }
  const std::string_view text = feature.bytes()[0];
  if (!is_text(text)) fail<DataError>("feature \"{}\" is not UTF-8 text", name);
  return std::string(text);
}

class ExampleRows final : public Rows {
 public:
  ExampleRows(Description described, std::shared_ptr<const Shards> shards)
      : Rows(std::move(described)), shards_(std::move(shards)) {}

  void read(std::int64_t row, std::vector<std::string>& cells) const override {
    const std::vector<std::string>& columns = description().columns;
    shards_->with_example(row, [&](const Example& example) {
      for (std::size_t i = 0; i < columns.size(); ++i) {
        const auto found = example.features.find(columns[i]);
        cells[i] = found == example.features.end() ? "" : cell_of(columns[i], found->second);
      }
    });
  }

  std::string place_of(std::int64_t row) const override { return shards_->place_of(row); }

 private:
  std::shared_ptr<const Shards> shards_;
};

bool has_lists(const Example& example) {
  const auto is_list = [](const auto& entry) { return entry.second.count() > 1; };
  return !example.sequences.empty() || std::ranges::any_of(example.features, is_list);
}

/// Most records decide what their strings are, since one text or one image may be damaged.
bool starts_with_scalars(const Shards& shards) {
  constexpr std::int64_t kEnough = 100;
  std::int64_t plain = 0;
  std::int64_t images = 0;
  bool is_listed = false;
  for (std::int64_t index = 0; index < std::min(shards.size(), kMostTried); ++index) {
    shards.try_example(index, [&](const Example& example) {
      is_listed = has_lists(example);
      if (!is_listed && !example.features.empty()) ++(has_image(example) ? images : plain);
    });
    if (is_listed) return false;
    if (plain + images == kEnough) break;
  }
  return plain > images;
}

}  // namespace

std::optional<Source> open_as_table(const std::string& name,
                                    const std::shared_ptr<const Shards>& shards,
                                    OpenOptions options) {
  if (options.shape.rank() > 0 || !starts_with_scalars(*shards)) return std::nullopt;
  // A missing value is often a missing feature, so the columns are those of all records.
  std::set<std::string, std::less<>> columns;
  for (std::int64_t index = 0; index < shards->size(); ++index) {
    shards->try_example(index, [&](const Example& example) {
      for (const auto& [column, feature] : example.features) {
        if (!columns.contains(column) && is_text(column)) columns.emplace(column);
      }
      if (options.target.empty()) options.target = usual_target(example);
    });
  }
  Rows::Description description{
      name, kTfRecordFormat, {columns.begin(), columns.end()}, shards->size()};
  return with_warnings(open_table(std::make_shared<ExampleRows>(description, shards), options),
                       shards->warnings());
}

}  // namespace covey::data
