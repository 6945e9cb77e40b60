#include <algorithm>
#include <map>

#include "base/fail.h"
#include "base/wording.h"
#include "data/arrays/sliding_windows.h"
#include "data/sample_keys.h"
#include "data/tables/coding.h"
#include "data/tables/forecasts.h"
#include "data/tables/row_keys.h"
#include "data/tables/series.h"

namespace covey::data {
namespace {

/// Holds the coded rows that its windows cover in memory, since each is part of many.
class WindowReader final : public SampleReader, public HasSplitKeys, public HasGroups {
 public:
  /// `starts` are among the points of `series`. Without a `given` preprocessing it fits its own.
  WindowReader(std::shared_ptr<const Table> table, std::shared_ptr<const Series> series,
               Indices starts, bool has_targets, std::optional<Preprocessing> given)
      : SampleReader({table->rows->description().name, table->rows->description().format,
                      std::ssize(starts)}),
        table_(std::move(table)),
        series_(std::move(series)),
        window_(series_->coding.window),
        starts_(std::move(starts)),
        has_targets_(has_targets),
        given_(std::move(given)) {}

  void read(const Visit& visit, std::span<std::byte* const> destinations) const override {
    schema();
    const std::int64_t first = places_[starts_[visit.index]];
    if (const auto damage = damaged_.lower_bound(first);
        damage != damaged_.end() && damage->first < first + span())
      throw DataError(damage->second);
    if (destinations[0] != nullptr)
      std::copy_n(&inputs_[first * width_], window_.length * width_,
                  reinterpret_cast<float*>(destinations[0]));
    if (has_targets_ && destinations[1] != nullptr) {
      std::copy_n(&targets_[(first + window_.length) * target_count_],
                  window_.horizon * target_count_, reinterpret_cast<float*>(destinations[1]));
    }
  }

  /// A window goes by the last row that a model sees.
  std::int64_t number_of(std::int64_t index) const override {
    return series_->points[starts_[index] + window_.length - 1].row;
  }

  std::string place_of(std::int64_t index) const override {
    return table_->rows->place_of(number_of(index));
  }

  Source subset(IndexList indices) const override {
    Indices starts = indices.all();
    for (std::int64_t& index : starts) index = starts_[index];
    return Source(
        std::make_shared<WindowReader>(table_, series_, std::move(starts), has_targets_, given_));
  }

  Source reinterpreted(const Preprocessing& preprocessing) const override {
    const auto coding = preprocessing.find<TableCoding>();
    const SeriesCoding* wanted = coding && coding->series ? &*coding->series : nullptr;
    if (wanted == nullptr || wanted->window.length != window_.length ||
        wanted->window.horizon != window_.horizon) {
      fail<DataError>(
          "{}: its windows are not those of the training data; give the table itself, and models "
          "with one window",
          description().name);
    }
    return Source(
        std::make_shared<WindowReader>(table_, series_, starts_, has_targets_, preprocessing));
  }

  Source in_first_edition() const override {
    const auto table = std::make_shared<Table>(table_->rows, table_->options, Edition::first);
    return Source(std::make_shared<WindowReader>(table, series_, starts_, has_targets_, given_));
  }

  std::optional<SampleGroups> groups() const override { return groups_in(*table_, given_, *this); }

  std::vector<double> split_keys(SplitMethod method) const override {
    if (method == SplitMethod::group && series_->coding.group.empty()) return {};
    std::vector<double> keys;
    for (const std::int64_t start : starts_) {
      const Series::Point& point = series_->points[start];
      keys.push_back(method == SplitMethod::time ? point.time : static_cast<double>(point.group));
    }
    return keys;
  }

  std::optional<double> end_time_of(std::int64_t index) const override {
    return series_->points[starts_[index] + span() - 1].time;
  }

  Forecast forecast_of(std::int64_t index) const {
    const std::int64_t first = starts_[index] + window_.length;
    const std::int64_t last = series_->end_of(starts_[index]) - 1;
    const TimeStep& step = series_->coding.step;
    Forecast forecast{series_->names[series_->points[last].group], {}};
    for (std::int64_t point = first; point < first + window_.horizon; ++point) {
      forecast.times.push_back(
          step.spell(point <= last ? series_->points[point].time
                                   : step.after(series_->points[last].time, point - last)));
    }
    return forecast;
  }

 private:
  std::int64_t span() const { return window_.length + (has_targets_ ? window_.horizon : 0); }

  /// Also sets `places_`.
  Indices covered_rows() const {
    Indices sorted = starts_;
    std::ranges::sort(sorted);
    places_.resize(series_->points.size());
    Indices rows;
    std::int64_t point = 0;
    for (const std::int64_t start : sorted) {
      for (point = std::max(point, start); point < start + span(); ++point) {
        places_[point] = std::ssize(rows);
        rows.push_back(series_->points[point].row);
      }
    }
    return rows;
  }

  /// Each step of "x" has the features, and then the targets, standardised.
  void code_rows(const Source& rows) const {
    const Preprocessing& preprocessing = preprocessing_of(rows);
    target_count_ = std::ssize(preprocessing.target_means);
    width_ = preprocessing.find<TableCoding>()->width() + target_count_;
    inputs_.resize(rows.size() * width_);
    targets_.resize(rows.size() * target_count_);
    require_field(rows, kTargetField);
    for (std::int64_t place = 0; place < rows.size(); ++place) {
      float* step = &inputs_[place * width_];
      float* targets = &targets_[place * target_count_];
      try {
        rows.reader().read({place}, std::array{reinterpret_cast<std::byte*>(step),
                                               reinterpret_cast<std::byte*>(targets)});
      } catch (const DataError& error) {
        if (table_->options.on_error == OnError::fail) throw;
        damaged_[place] = error.what();
      }
      for (std::int64_t i = 0; i < target_count_; ++i) {
        step[width_ - target_count_ + i] = static_cast<float>(
            (targets[i] - preprocessing.target_means[i]) / preprocessing.target_deviations[i]);
      }
    }
  }

  Schema make_schema() const override {
    const Source rows = table_rows(table_, covered_rows(), given_);
    code_rows(rows);
    Schema schema{.fields = {{std::string(kInputField), DType::f32, {window_.length, width_}}},
                  .notes = rows.notes(),
                  .is_finite = true,
                  .is_cheap = true,
                  .warnings = rows.warnings()};
    if (has_targets_)
      schema.fields.push_back(
          {std::string(kTargetField), DType::f32, {window_.horizon * target_count_}});
    schema.note(series_->notes);
    schema.warn(series_->warnings);
    const Preprocessing& of_rows = preprocessing_of(rows);
    schema.refits_subsets = true;
    schema.preprocessing.set(of_rows.find<TableCoding>());
    schema.preprocessing.set(of_rows.find<TableUse>());
    if (!given_) schema.preprocessing.edit<TableCoding>().series = series_->coding;
    for (std::int64_t i = 0; i < window_.horizon * target_count_; ++i) {
      schema.preprocessing.target_means.push_back(of_rows.target_means[i % target_count_]);
      schema.preprocessing.target_deviations.push_back(
          of_rows.target_deviations[i % target_count_]);
    }
    return schema;
  }

  std::shared_ptr<const Table> table_;
  std::shared_ptr<const Series> series_;
  Window window_;
  Indices starts_;
  bool has_targets_;
  std::optional<Preprocessing> given_;

  /// Set with the schema, under its lock. A place is a number among the rows that are covered.
  mutable Indices places_;
  mutable std::int64_t width_ = 0;
  mutable std::int64_t target_count_ = 0;
  mutable std::vector<float> inputs_;
  mutable std::vector<float> targets_;
  mutable std::map<std::int64_t, std::string> damaged_;
};

}  // namespace

Forecast forecast_of(const Source& windows, std::int64_t index) {
  const auto [reader, own_index] = origin_of(windows, index);
  const auto* of_table = dynamic_cast<const WindowReader*>(reader);
  if (of_table == nullptr)
    fail<DataError>("{}: only a table's forecasts have times", name_of(windows));
  return of_table->forecast_of(own_index);
}

Source table_windows(std::shared_ptr<const Table> table, const std::optional<Indices>& chosen,
                     std::optional<Preprocessing> given) {
  auto series =
      std::make_shared<Series>(*table, chosen, given ? given->find<TableCoding>().get() : nullptr);
  const Window& window = series->coding.window;
  const bool has_targets = !given || !given->get<TableUse>().is_for_forecasts;
  const std::int64_t span = window.length + (has_targets ? window.horizon : 0);
  Indices starts;
  std::vector<std::string> too_short;
  std::int64_t longest = 0;
  for (std::size_t group = 0; group < series->ends.size(); ++group) {
    const std::int64_t first = group == 0 ? 0 : series->ends[group - 1];
    add_window_starts(first, series->ends[group], span, window.stride, starts);
    longest = std::max(longest, series->ends[group] - first);
    if (series->ends[group] - first < span) too_short.push_back(series->names[group]);
  }
  if (starts.empty()) {
    fail<DataError>("{}: a window{} takes {}, but the longest series has {} with a target",
                    table->rows->description().name, has_targets ? " with its horizon" : "",
                    count_of(span, "row"), with_commas(longest));
  }
  if (!too_short.empty()) {
    series->warnings.push_back(fmt::format("left out {} of fewer than {} rows, such as \"{}\"",
                                           count_of(std::ssize(too_short), "group"), span,
                                           too_short[0]));
  }
  return Source(std::make_shared<WindowReader>(std::move(table), std::move(series),
                                               std::move(starts), has_targets, std::move(given)));
}

}  // namespace covey::data
