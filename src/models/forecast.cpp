#include "base/fail.h"
#include "data/sample_reader.h"
#include "data/tables/cell_text.h"
#include "data/tables/coding.h"
#include "data/tables/forecasts.h"
#include "models/model_state.h"
#include "models/prediction_csv.h"

namespace covey {

std::vector<data::Column> Model::forecast(const data::Source& source,
                                          const PredictOptions& options) const {
  const auto table = state_->graph().preprocessing.find<data::TableCoding>();
  if (!table || !table->series)
    fail<ArgumentError>("only a model that was trained on a table with a window makes forecasts");
  const data::SeriesCoding& series = *table->series;
  const data::Source windows = state_->as_samples(source, true);
  const NamedTensors outputs = predict(windows, options);
  const std::int64_t rows = windows.size() * series.window.horizon;
  const auto found = outputs.find(std::string(data::kTargetField));
  std::vector<std::string> names = target_names(state_->graph());
  if (!quantiles().empty()) names = quantile_names(state_->graph());
  if (found == outputs.end() || found->second.size() != rows * std::ssize(names))
    fail<ShapeError>(
        "a forecast needs an output \"y\" with each target of each step of the horizon");

  std::vector<std::string> groups;
  std::vector<std::string> dates;
  std::vector<double> times;
  std::vector<double> steps;
  for (std::int64_t index = 0; index < windows.size(); ++index) {
    const data::Forecast own = data::forecast_of(windows, index);
    for (std::size_t step = 0; step < own.times.size(); ++step) {
      groups.push_back(own.group);
      dates.push_back(own.times[step]);
      times.push_back(data::read_number(own.times[step]).first.value_or(0));
      steps.push_back(static_cast<double>(step + 1));
    }
  }
  std::vector<data::Column> columns;
  if (!series.group.empty()) columns.push_back({series.group, std::move(groups)});
  columns.push_back({series.time.empty() ? "time" : series.time, std::move(times)});
  if (series.step.unit != data::TimeUnit::number) columns.back().values = std::move(dates);
  if (series.window.horizon > 1)
    columns.push_back({series.time == "step" || series.group == "step" ? "steps_ahead" : "step",
                       std::move(steps)});
  const Tensor numbers = found->second.to(DType::f64);
  for (std::size_t target = 0; target < names.size(); ++target) {
    std::vector<double> values(rows);
    for (std::int64_t row = 0; row < rows; ++row)
      values[row] = numbers.values<double>()[row * names.size() + target];
    columns.push_back({names[target], std::move(values)});
  }
  return columns;
}

}  // namespace covey
