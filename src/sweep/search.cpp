#include "covey/search.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "base/bounds.h"
#include "base/fail.h"
#include "base/portable_math.h"
#include "base/random.h"
#include "base/wording.h"
#include "sweep/distributions.h"
#include "sweep/options.h"

namespace covey::search {
namespace {

Choice distinct(const std::string& key, const Choice& values) {
  if (values.empty()) fail<ArgumentError>("\"{}\" has no values to choose from", key);
  Choice kept;
  std::set<Setting> seen;
  for (const Setting& value : values) {
    const auto* real = std::get_if<double>(&value);
    if (real != nullptr && std::isnan(*real)) fail<ArgumentError>("\"{}\" cannot be NaN", key);
    const bool is_whole = real != nullptr && *real == std::floor(*real) && std::abs(*real) < 0x1p53;
    if (seen.insert(is_whole ? Setting(static_cast<std::int64_t>(*real)) : value).second)
      kept.push_back(value);
  }
  return kept;
}

Distribution checked(const std::string& key, const Choice& values) { return distinct(key, values); }

template <class Range>
Distribution checked(const std::string& key, const Range& range) {
  const Bounds& bounds = std::is_same_v<Range, LogUniform> ? kPositive : kFinite;
  bounds.check(fmt::format("the low of \"{}\"", key), range.low);
  bounds.check(fmt::format("the high of \"{}\"", key), range.high);
  if (range.low > range.high)
    fail<ArgumentError>("the low of \"{}\", {}, is above its high, {}", key, range.low, range.high);
  return range;
}

/// Short numbers read well in tables, and do not depend on the last bit of `exp`.
double rounded(double number, double low, double high) {
  const std::string text = fmt::format("{:.6g}", number);
  std::from_chars(text.data(), text.data() + text.size(), number);
  return std::clamp(number, low, high);
}

Setting draw(const Choice& values, std::uint64_t bits) { return values[bits % values.size()]; }

Setting draw(const OneOf<Uniform, LogUniform> auto& range, std::uint64_t bits) {
  return value_at(range, fraction_of(bits));
}

Setting draw(const Integer& range, std::uint64_t bits) {
  const auto low = static_cast<std::uint64_t>(range.low);
  const std::uint64_t count = static_cast<std::uint64_t>(range.high) - low + 1;
  return static_cast<std::int64_t>(low + (count == 0 ? bits : bits % count));
}

}  // namespace

Search::Space checked(const Search::Space& space) {
  Search::Space keys;
  for (const auto& entry : space) {
    keys[entry.first] =
        std::visit([&](const auto& kind) { return checked(entry.first, kind); }, entry.second);
  }
  return keys;
}

double value_at(const Uniform& range, double fraction) {
  return rounded(std::lerp(range.low, range.high, fraction), range.low, range.high);
}

double value_at(const LogUniform& range, double fraction) {
  return rounded(
      portable::exp(std::lerp(portable::log(range.low), portable::log(range.high), fraction)),
      range.low, range.high);
}

std::vector<Settings> grid(const std::map<std::string, Choice>& space) {
  std::vector<Settings> all(1);
  for (const auto& [key, given] : space) {
    const Choice values = distinct(key, given);
    if (all.size() * values.size() > kMostTrials)
      fail<ArgumentError>("the grid is over the limit of {} trials", with_commas(kMostTrials));
    std::vector<Settings> longer;
    for (const Settings& settings : all) {
      for (const Setting& value : values) longer.emplace_back(settings)[key] = value;
    }
    all = std::move(longer);
  }
  return all;
}

std::vector<Settings> random(const std::map<std::string, Distribution>& space, std::int64_t trials,
                             std::int64_t seed) {
  Bounds{1, kMostTrials}.check("trials", trials);
  const Search::Space keys = checked(space);
  std::vector<Settings> all;
  std::set<Settings> seen;
  // The chance that this many repeats hide a draw which is as likely as the others is e^-30.
  const auto is_exhausted = [&](std::size_t repeats) { return repeats > 30 * (all.size() + 1); };
  for (std::size_t attempt = 0, repeats = 0; std::ssize(all) < trials && !is_exhausted(repeats);
       ++attempt) {
    Settings settings;
    for (const auto& [key, distribution] : keys) {
      const std::uint64_t bits = derive_key(derive_key(derive_key(seed, "search"), key), attempt);
      settings[key] = std::visit([&](const auto& kind) { return draw(kind, bits); }, distribution);
    }
    repeats = seen.insert(settings).second ? 0 : repeats + 1;
    if (repeats == 0) all.push_back(std::move(settings));
  }
  return all;
}

}  // namespace covey::search
