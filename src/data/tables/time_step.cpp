#include "data/tables/time_step.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <vector>

#include "base/fail.h"
#include "base/portable_math.h"
#include "data/tables/cell_text.h"

namespace covey::data {
namespace {

namespace chrono = std::chrono;

constexpr double kMillisecondsInDay = 86'400'000;

/// Within the years that a calendar can hold.
chrono::sys_days day_of(double time) {
  return chrono::sys_days(chrono::days(static_cast<int>(std::floor(std::clamp(time, -1e6, 3e6)))));
}

double months_after(double time, double months, bool at_end) {
  const chrono::year_month_day date(day_of(time));
  const chrono::year_month_day end =
      (date.year() / date.month() + chrono::months(static_cast<int>(std::min(months, 1e5)))) /
      chrono::last;
  const chrono::sys_days day =
      at_end ? end : end.year() / end.month() / std::min(date.day(), end.day());
  return static_cast<double>(day.time_since_epoch().count()) + (time - std::floor(time));
}

double weekdays_after(double time, std::int64_t count) {
  // After a weekend's day comes what comes after Friday.
  const std::int64_t own = chrono::weekday(day_of(time)).iso_encoding() - 1;
  const std::int64_t reached = std::min<std::int64_t>(own, 4) + count;
  const std::int64_t days = reached / 5 * 7 + reached % 5 - own;
  return time + static_cast<double>(days);
}

}  // namespace

double TimeStep::after(double time, std::int64_t count) const {
  if (unit == TimeUnit::weekday) return weekdays_after(time, count);
  const double distance = size * static_cast<double>(count);
  if (unit == TimeUnit::number || unit == TimeUnit::day) return time + distance;
  return months_after(time, distance, unit == TimeUnit::month_end);
}

bool TimeStep::leads(double earlier, double later) const {
  return std::abs(after(earlier, 1) - later) <= 1e-3 * size;
}

std::string TimeStep::spell(double time) const {
  if (unit == TimeUnit::number) return fmt::format("{:.15g}", time);
  const double milliseconds = std::round(std::clamp(time, -1e6, 3e6) * kMillisecondsInDay);
  const double day = std::floor(milliseconds / kMillisecondsInDay);
  const auto rest = static_cast<std::int64_t>(milliseconds - day * kMillisecondsInDay);
  if (rest == 0 && size == std::floor(size)) return describe_date(day);
  return fmt::format("{}T{:02}:{:02}:{:02}{}", describe_date(day), rest / 3'600'000,
                     rest / 60'000 % 60, rest / 1000 % 60,
                     rest % 1000 == 0 ? "" : fmt::format(".{:03}", rest % 1000));
}

std::string TimeStep::describe() const {
  const auto counted = [](double count, std::string_view noun) {
    const std::string number = fmt::format("{:g}", count);
    return fmt::format("{} {}{}", number, noun, number == "1" ? "" : "s");
  };
  if (unit == TimeUnit::number) return fmt::format("{:g}", size);
  if (unit != TimeUnit::day) return counted(size, unit == TimeUnit::weekday ? "weekday" : "month");
  const double seconds = std::round(size * kMillisecondsInDay) / 1000;
  if (seconds >= 86'400) return counted(size, "day");
  if (seconds >= 3600) return counted(seconds / 3600, "hour");
  return seconds >= 60 ? counted(seconds / 60, "minute") : counted(seconds, "second");
}

TimeStep usual_step(std::span<const std::pair<double, double>> neighbours, bool are_dates) {
  std::vector<double> distances;
  for (const auto& [earlier, later] : neighbours) distances.push_back(later - earlier);
  const auto middle = distances.begin() + (std::ssize(distances) - 1) / 2;
  std::ranges::nth_element(distances, middle);
  // Rounding takes away what the subtraction has left in the last digits.
  const double scale =
      are_dates ? kMillisecondsInDay : portable::pow(10, 8 - std::floor(portable::log10(*middle)));
  const double size = std::max(std::round(*middle * scale), 1.0) / scale;
  if (!are_dates) return {TimeUnit::number, size};

  constexpr double kDaysInMonth = 30.44;
  const double months = std::max(std::round(size / kDaysInMonth), 1.0);
  const std::vector<TimeStep> candidates = {{TimeUnit::month_end, months},
                                            {TimeUnit::month, months},
                                            {TimeUnit::day, size},
                                            {TimeUnit::weekday, 1}};
  return *std::ranges::max_element(candidates, {}, [&](const TimeStep& step) {
    return std::ranges::count_if(
        neighbours, [&](const auto& pair) { return step.leads(pair.first, pair.second); });
  });
}

}  // namespace covey::data
