#include "data/tables/number_parts.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <numbers>

#include "base/portable_math.h"
#include "base/random.h"
#include "base/wording.h"

namespace covey::data {
namespace {

using PartKind = NumberPart::Kind;

/// The spans in which a rank is linear. With these, it is off by at most a 64th of the rows.
constexpr std::int64_t kRankSpans = 64;

/// The number of the span that `value` is in, plus how far it is through that.
double position_among(const std::vector<double>& knots, double value) {
  if (value <= knots.front()) return 0;
  if (value >= knots.back()) return static_cast<double>(knots.size() - 1);
  const auto low = std::ranges::upper_bound(knots, value) - 1;
  return static_cast<double>(low - knots.begin()) + (value - low[0]) / (low[1] - low[0]);
}

double calendar_part(PartKind kind, double days) {
  const std::chrono::sys_days midnight{std::chrono::days(std::llround(std::floor(days)))};
  const std::chrono::year_month_day date(midnight);
  const double angle = 2 * std::numbers::pi * (days - std::floor(days));
  switch (kind) {
    case PartKind::month: return static_cast<unsigned>(date.month()) - 1;
    case PartKind::weekday: return std::chrono::weekday(midnight).iso_encoding() - 1;
    case PartKind::day: return (static_cast<unsigned>(date.day()) - kMiddleDay) / kDayDeviation;
    case PartKind::time_sine: return portable::sin(angle);
    default: return portable::cos(angle);
  }
}

/// Keeps the lowest, the highest, and one at random from each stretch of the others. That moves a
/// quantile by far less than a span, and spares sorting millions.
void thin_out(std::vector<double>& values) {
  constexpr std::size_t kMostSorted = 1 << 16;
  if (values.size() <= kMostSorted) return;
  const auto [lowest, highest] = std::ranges::minmax(values);
  std::vector<double> kept = {lowest, highest};
  for (std::size_t i = 0; i < kMostSorted; ++i)
    kept.push_back(values[(i * values.size() + derive_key(0, i) % values.size()) / kMostSorted]);
  values = std::move(kept);
}

/// The values that part `sorted` into `spans` with equally many, each once.
std::vector<double> quantiles_of(const std::vector<double>& sorted, std::int64_t spans) {
  std::vector<double> knots;
  for (std::int64_t i = 0; i <= spans; ++i)
    knots.push_back(sorted[(2 * i * (std::ssize(sorted) - 1) + spans) / (2 * spans)]);
  // 0.1 + 0.2 is 0.3.
  const auto are_same = [](double a, double b) { return b - a <= 1e-12 * std::abs(b); };
  knots.erase(std::ranges::unique(knots, are_same).begin(), knots.end());
  return knots;
}

/// Equal values share the middle of their ranks.
NumberPart fit_rank(const std::vector<double>& sorted) {
  NumberPart part{PartKind::rank, quantiles_of(sorted, kRankSpans), {}, sorted[sorted.size() / 2]};
  for (const double knot : part.knots) {
    const auto [first, last] = std::ranges::equal_range(sorted, knot);
    const auto middle = static_cast<double>((first - sorted.begin()) + (last - sorted.begin())) / 2;
    part.levels.push_back((middle / static_cast<double>(sorted.size()) - 0.5) * std::sqrt(12.0));
  }
  return part;
}

NumberPart fit_part(const NumberCoding& coding, const FilledCells& cells) {
  const std::vector<double>& sorted = cells.values;
  if (std::holds_alternative<RankedNumbers>(coding)) return fit_rank(sorted);
  if (const auto* bins = std::get_if<BinnedNumbers>(&coding))
    return {PartKind::bins, quantiles_of(sorted, bins->count), {}, sorted[sorted.size() / 2]};
  const bool clips = std::holds_alternative<ClippedNumbers>(coding);
  return {clips ? PartKind::clipped : PartKind::standard,
          {cells.mean, cells.deviation},
          {},
          cells.mean};
}

}  // namespace

std::int64_t NumberPart::width() const {
  switch (kind) {
    case Kind::bins: return std::ssize(knots) - 1;
    case Kind::month: return 12;
    case Kind::weekday: return 7;
    default: return 1;
  }
}

void NumberPart::pack(std::span<double> values) const {
  const auto each = [&](const auto& function) {
    for (double& value : values) value = function(value);
  };
  if (kind == Kind::empty) return each([](double value) { return std::isnan(value) ? 1.0 : 0.0; });
  if (is_of_calendar()) {
    const double nothing = width() > 1 ? -1 : 0;
    return each(
        [&](double days) { return std::isnan(days) ? nothing : calendar_part(kind, days); });
  }
  const auto filled = [own = filling](double value) { return std::isnan(value) ? own : value; };
  if (is_scaled()) {
    each([&, mean = knots[0], deviation = knots[1]](double value) {
      return deviation > 0 ? (filled(value) - mean) / deviation : 0;
    });
  } else {
    each([&](double value) { return position_among(knots, filled(value)); });
  }
  if (kind == Kind::clipped)
    each([](double z) {
      const double held = std::clamp(z, -1e100, 1e100);
      return held / std::sqrt(1 + held * held / (kClipLimit * kClipLimit));
    });
  if (kind != Kind::rank) return;
  each([&](double position) {
    const auto low = std::min(static_cast<std::size_t>(position), knots.size() - 2);
    return std::lerp(levels[low], levels[low + 1], position - static_cast<double>(low));
  });
}

void NumberPart::unpack(float packed, float* x) const {
  const std::int64_t count = width();
  if (kind == Kind::bins) {
    const std::int64_t bin = std::min(static_cast<std::int64_t>(packed), count - 1);
    std::fill(x, x + bin, 0.5F);
    x[bin] = packed - static_cast<float>(bin) - 0.5F;
    std::fill(x + bin + 1, x + count, -0.5F);
  } else if (count > 1) {
    std::fill_n(x, count, 0.0F);
    if (packed >= 0) x[static_cast<std::size_t>(packed)] = 1;
  } else {
    *x = packed;
  }
}

bool NumberPart::is_sound() const {
  if (!is_scaled() && !is_piecewise()) return knots.empty() && levels.empty();
  if (is_scaled()) return knots.size() == 2 && knots[1] >= 0 && levels.empty();
  return knots.size() >= 2 &&
         std::ranges::adjacent_find(knots, std::greater_equal()) == knots.end() &&
         levels.size() == (kind == Kind::rank ? knots.size() : 0);
}

bool asks_for_parts(const OpenOptions& options) {
  return options.flag_empty || options.calendar ||
         !(options.numbers.empty() || options.numbers == std::vector<NumberCoding>(1));
}

std::vector<NumberPart> fit_parts(FilledCells cells, const OpenOptions& options) {
  thin_out(cells.values);
  std::ranges::sort(cells.values);
  const auto varies = [&](const auto& part_of) {
    return std::ranges::adjacent_find(cells.values, std::not_equal_to(), part_of) !=
           cells.values.end();
  };
  std::vector<NumberPart> parts;
  if (!cells.values.empty() && quantiles_of(cells.values, 1).size() > 1) {
    for (const NumberCoding& coding : options.numbers) parts.push_back(fit_part(coding, cells));
  }
  if (parts.empty()) parts.push_back(fit_part(StandardNumbers(), cells));
  if (options.flag_empty && cells.has_empty_ones) parts.push_back({PartKind::empty});
  if (!options.calendar || !cells.are_dates) return parts;
  for (const PartKind kind : {PartKind::month, PartKind::weekday, PartKind::day}) {
    if (varies([&](double days) { return calendar_part(kind, days); })) parts.push_back({kind});
  }
  // In minutes, since the same time of day is rounded otherwise on another date.
  if (varies([](double days) { return std::round((days - std::floor(days)) * 24 * 60); }))
    parts.insert(parts.end(), {{PartKind::time_sine}, {PartKind::time_cosine}});
  return parts;
}

std::string describe_parts(std::span<const NumberPart> parts) {
  std::vector<std::string> words;
  for (const NumberPart& part : parts) {
    switch (part.kind) {
      case PartKind::bins: words.push_back(count_of(part.width(), "bin")); break;
      case PartKind::empty: words.emplace_back("a flag for empty cells"); break;
      case PartKind::time_sine: words.emplace_back("time of day"); break;
      case PartKind::time_cosine: break;
      default: words.push_back(covey::name_of(kPartKinds, part.kind));
    }
  }
  return join(words);
}

}  // namespace covey::data
