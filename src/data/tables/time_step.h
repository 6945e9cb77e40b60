#pragma once

// How far apart the rows of a time series are. Dates count in days since 1970 began, in UTC.

#include <cstdint>
#include <span>
#include <string>
#include <utility>

namespace covey::data {

enum class TimeUnit : std::uint8_t {
  /// For times that are no dates.
  number,
  day,
  /// Monday to Friday.
  weekday,
  month,
  month_end,
};

struct TimeStep {
  TimeUnit unit = TimeUnit::number;
  double size = 1;

  /// The time that lies `count` steps after `time`.
  double after(double time, std::int64_t count) const;

  /// Whether `later` is one step after `earlier`.
  bool leads(double earlier, double later) const;

  /// "2024-01-31", "2024-01-31T14:30:00" or a number.
  std::string spell(double time) const;

  /// "1 day" or "15 minutes".
  std::string describe() const;

  bool operator==(const TimeStep&) const = default;
};

/// The step that leads from the first to the second of most `neighbours`, which must not be empty.
TimeStep usual_step(std::span<const std::pair<double, double>> neighbours, bool are_dates);

}  // namespace covey::data
