#include "sweep/tpe.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <optional>
#include <set>

#include "base/options.h"
#include "base/portable_math.h"
#include "base/random.h"
#include "sweep/distributions.h"

namespace covey::search {
namespace {

/// Fewer scores than this say too little to leave the random draws for.
constexpr std::ptrdiff_t kFewestScores = 8;
/// The share of the settings so far that count as good, and the most that do.
constexpr double kGoodShare = 0.15;
constexpr std::size_t kMostGood = 25;
/// How many draws compete for each proposal.
constexpr int kDrawsForEach = 24;
/// A kernel's deviation, as a share of its key's range, is this over the root of the settings so
/// far.
constexpr double kWidthFactor = 0.6;
/// Likewise, the chance that a choice is drawn afresh instead of kept.
constexpr double kRedrawFactor = 2;

/// A setting as numbers: for each key its place in the range, from 0 to 1, or in the choice.
using Point = std::vector<double>;

double count_in(const Integer& range) {
  return static_cast<double>(range.high) - static_cast<double>(range.low) + 1;
}

/// The halves do not overflow.
double place_between(double low, double high, double number) {
  return low < high ? (number / 2 - low / 2) / (high / 2 - low / 2) : 0.5;
}

double place_in(const Choice& values, const Setting& value) {
  return static_cast<double>(std::ranges::find(values, value) - values.begin());
}

double place_in(const Uniform& range, const Setting& value) {
  return place_between(range.low, range.high, std::get<double>(value));
}

double place_in(const LogUniform& range, const Setting& value) {
  return place_between(portable::log(range.low), portable::log(range.high),
                       portable::log(std::get<double>(value)));
}

double place_in(const Integer& range, const Setting& value) {
  const auto number = static_cast<double>(std::get<std::int64_t>(value));
  return (number - static_cast<double>(range.low) + 0.5) / count_in(range);
}

Setting setting_at(const Choice& values, double place) {
  return values[static_cast<std::size_t>(place)];
}

Setting setting_at(const OneOf<Uniform, LogUniform> auto& range, double place) {
  return value_at(range, place);
}

Setting setting_at(const Integer& range, double place) {
  const auto low = static_cast<std::uint64_t>(range.low);
  const auto step = static_cast<std::uint64_t>(std::min(place * count_in(range), 0x1.fffffp63));
  return static_cast<std::int64_t>(low +
                                   std::min(step, static_cast<std::uint64_t>(range.high) - low));
}

Point point_of(const Search::Space& space, const Settings& settings) {
  Point point;
  for (const auto& entry : space) {
    const Setting& value = settings.at(entry.first);
    point.push_back(
        std::visit([&](const auto& kind) { return place_in(kind, value); }, entry.second));
  }
  return point;
}

Settings settings_at(const Search::Space& space, const Point& point) {
  Settings settings;
  for (const auto& [key, distribution] : space) {
    const double place = point[settings.size()];
    settings[key] =
        std::visit([&](const auto& kind) { return setting_at(kind, place); }, distribution);
  }
  return settings;
}

/// Numbers from 0 to below 1, as a function of a key.
struct Fractions {
  std::uint64_t key;
  std::uint64_t count = 0;

  double next() { return fraction_of(derive_key(key, count++)); }
};

/// How one key's values spread about a centre: for a range as a normal distribution that is cut off
/// at 0 and 1, and for a choice by being drawn afresh now and then.
class Spread {
 public:
  Spread(const Distribution& distribution, std::size_t tried) {
    const double root = std::sqrt(static_cast<double>(tried));
    width_ = kWidthFactor / root;
    if (const auto* values = std::get_if<Choice>(&distribution)) {
      choices_ = static_cast<double>(values->size());
      width_ = std::min(kRedrawFactor / root, 1.0);
    } else if (const auto* range = std::get_if<Integer>(&distribution)) {
      width_ = std::max(width_, 0.5 / count_in(*range));  // Or no neighbour would be reached.
    }
  }

  double draw_anywhere(Fractions& fractions) const {
    return choices_ > 0 ? std::floor(fractions.next() * choices_) : fractions.next();
  }

  double draw_near(double centre, Fractions& fractions) const {
    if (choices_ > 0) return fractions.next() < width_ ? draw_anywhere(fractions) : centre;
    while (true) {
      const double radius = std::sqrt(-2 * portable::log1p(-fractions.next()));
      const double place =
          centre + width_ * radius * portable::cos(2 * std::numbers::pi * fractions.next());
      if (place >= 0 && place <= 1) return place;
    }
  }

  /// The density at `place`, over that of `draw_anywhere`, is exp(`log_peak` + `log_fall`).
  double log_peak(double centre) const {
    if (choices_ > 0) return portable::log(width_ + (1 - width_) * choices_);
    const double scale = width_ * std::numbers::sqrt2;
    const double kept = (portable::erf(centre / scale) + portable::erf((1 - centre) / scale)) / 2;
    return -portable::log(kept * scale / std::numbers::inv_sqrtpi);
  }

  double log_fall(double centre, double place) const {
    if (choices_ > 0) return place == centre ? 0 : portable::log(width_) - log_peak(centre);
    const double distance = (place - centre) / width_;
    return -distance * distance / 2;
  }

 private:
  /// 0 for a range.
  double choices_ = 0;
  double width_;
};

/// A weighted mixture of a kernel about each of some points, and of a uniform part of weight 1.
class Mixture {
 public:
  Mixture(const Search::Space& space, std::size_t tried) {
    for (const auto& [key, distribution] : space) spreads_.emplace_back(distribution, tried);
  }

  void add(Point centre, double weight) {
    double log_peak = portable::log(weight);
    for (std::size_t i = 0; i < centre.size(); ++i) log_peak += spreads_[i].log_peak(centre[i]);
    parts_.push_back({std::move(centre), weight, log_peak});
    total_ += weight;
  }

  Point draw(Fractions& fractions) const {
    double left = fractions.next() * total_;
    const auto part =
        std::ranges::find_if(parts_, [&](const Part& each) { return (left -= each.weight) < 0; });
    Point point;
    for (const Spread& spread : spreads_) {
      point.push_back(part == parts_.end()
                          ? spread.draw_anywhere(fractions)
                          : spread.draw_near(part->centre[point.size()], fractions));
    }
    return point;
  }

  double log_density(const Point& point) const {
    std::vector<double> logs = {0};
    for (const Part& part : parts_) {
      double& log = logs.emplace_back(part.log_peak);
      for (std::size_t i = 0; i < point.size(); ++i)
        log += spreads_[i].log_fall(part.centre[i], point[i]);
    }
    const double largest = std::ranges::max(logs);
    double sum = 0;
    for (const double log : logs) sum += portable::exp(log - largest);
    return largest + portable::log(sum / total_);
  }

 private:
  struct Part {
    Point centre;
    double weight;
    double log_peak;
  };

  std::vector<Spread> spreads_;
  std::vector<Part> parts_;
  double total_ = 1;
};

/// Where the good settings lie, and where the others do.
class Estimator {
 public:
  Estimator(const Search::Space& space, std::span<const Settings> tried,
            std::span<const Observation> observations, std::size_t scored)
      : space_(space), good_(space, tried.size()), others_(space, tried.size()) {
    std::vector<std::size_t> order(tried.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](std::size_t a, std::size_t b) {
      return observations[a].beats(observations[b]);
    });
    const auto share = static_cast<std::size_t>(kGoodShare * static_cast<double>(tried.size())) + 1;
    const std::size_t good = std::min({share, kMostGood, scored});
    for (std::size_t place = 0; place < order.size(); ++place) {
      // Among the good ones, the better weigh more; on average each weighs 1.
      const double weight =
          place < good ? 2 * static_cast<double>(good - place) / static_cast<double>(good + 1) : 1;
      (place < good ? good_ : others_).add(point_of(space, tried[order[place]]), weight);
    }
  }

  /// Of some draws near the good settings, the unseen one that is likeliest to be good too.
  std::optional<Settings> propose(const std::set<Settings>& seen, Fractions fractions) {
    std::optional<Settings> best;
    double best_odds = 0;
    for (int attempt = 0; attempt < kDrawsForEach; ++attempt) {
      Settings settings = settings_at(space_, good_.draw(fractions));
      const Point point = point_of(space_, settings);
      const double odds = good_.log_density(point) - others_.log_density(point);
      if (seen.contains(settings) || (best && odds <= best_odds)) continue;
      best = std::move(settings);
      best_odds = odds;
    }
    // Until it has a score it counts as poor, which spreads the rest of its round.
    if (best) others_.add(point_of(space_, *best), 1);
    return best;
  }

 private:
  const Search::Space& space_;
  Mixture good_;
  Mixture others_;
};

}  // namespace

std::vector<Settings> propose(const Search::Space& space, std::span<const Settings> tried,
                              std::span<const Observation> observations, std::int64_t count,
                              std::int64_t seed) {
  const Search::Space keys = checked(space);
  const std::ptrdiff_t scored =
      std::ssize(tried) -
      std::ranges::count(observations, Observation::kFailed, &Observation::reached);
  std::optional<Estimator> estimator;
  if (scored >= kFewestScores) estimator.emplace(keys, tried, observations, scored);
  std::set<Settings> seen(tried.begin(), tried.end());
  std::vector<Settings> draws;
  std::vector<Settings> proposals;
  while (std::ssize(proposals) < count) {
    std::optional<Settings> next;
    if (estimator)
      next = estimator->propose(seen, {derive_key(derive_key(seed, "tpe"), seen.size())});
    if (!next) {
      if (draws.empty()) draws = random(keys, std::ssize(tried) + count, seed);
      const auto unseen =
          std::ranges::find_if(draws, [&](const Settings& each) { return !seen.contains(each); });
      if (unseen == draws.end()) break;
      next = *unseen;
    }
    seen.insert(proposals.emplace_back(std::move(*next)));
  }
  return proposals;
}

}  // namespace covey::search
