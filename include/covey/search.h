#pragma once

// The settings of a sweep's trials. Make a `Trial` of each, and pass them on as its `settings`; or
// give `fit` a `Search`, which chooses them as it goes.

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "covey/export.h"
#include "covey/trial.h"

namespace covey {
namespace search {

/// One of these values. Equal ones count once.
using Choice = std::vector<Setting>;

/// A number from `low` to `high`, rounded to six digits.
struct Uniform {
  double low = 0;
  double high = 1;
};

/// Likewise, but each factor of ten is equally likely.
struct LogUniform {
  double low = 1e-4;
  double high = 1;
};

/// A whole number from `low` to `high`, both included.
struct Integer {
  std::int64_t low = 0;
  std::int64_t high = 1;
};

using Distribution = std::variant<Choice, Uniform, LogUniform, Integer>;

/// Every combination. The key that sorts last changes fastest.
COVEY_API std::vector<Settings> grid(const std::map<std::string, Choice>& space);

/// `trials` different draws, or all that there are. A longer search starts with a shorter one.
COVEY_API std::vector<Settings> random(const std::map<std::string, Distribution>& space,
                                       std::int64_t trials, std::int64_t seed = 0);

}  // namespace search

enum class Sampler : std::uint8_t {
  /// The draws of `search::random`, all trained at once.
  random,
  /// A tree-structured Parzen estimator: each round of settings is proposed near those that have
  /// scored well in the rounds before it.
  tpe,
};

struct SearchOptions {
  Sampler sampler = Sampler::random;
  /// How many settings `Sampler::tpe` proposes at a time. They train together.
  std::int64_t round_size = 8;
  /// Decides the draws.
  std::int64_t seed = 0;
};

/// Settings for `fit` to choose, and what makes a trial of each. A plain value.
struct Search {
  using Space = std::map<std::string, search::Distribution>;
  using TrialOf = std::function<Trial(const Settings&)>;

  Search(Space within, TrialOf make, std::int64_t count, const SearchOptions& how = {})
      : space(std::move(within)), trial_of(std::move(make)), trials(count), options(how) {}

  Space space;
  /// Called on the thread that calls `fit`. A trial without `settings` is labelled with these.
  TrialOf trial_of;
  /// How many different settings to try, or all that there are.
  std::int64_t trials;
  SearchOptions options;
};

}  // namespace covey
