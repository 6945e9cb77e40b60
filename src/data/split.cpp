#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "base/bounds.h"
#include "base/fail.h"
#include "base/random.h"
#include "base/wording.h"
#include "data/lineage.h"

namespace covey::data {
namespace {

bool is_stratified(const Source& source, SplitMethod method) {
  if (method == SplitMethod::random) return false;
  const Field* target = find_field(source, kTargetField);
  const bool one_each = target != nullptr && target->shape.size() == 1;
  if (method == SplitMethod::automatic) return one_each && target->dtype != DType::f32;
  if (!one_each)
    fail<ArgumentError>("{}: a stratified split needs one label \"y\" for each sample",
                        name_of(source));
  return true;
}

/// The samples of each class, or all as one class, shuffled.
std::map<std::int32_t, Indices> shuffled_classes(const Source& source, bool stratified,
                                                 std::int64_t seed) {
  Indices order(source.size());
  std::iota(order.begin(), order.end(), 0);
  shuffle(order, derive_key(seed, "split"));
  if (!stratified) return {{0, order}};
  const Tensor labels = at_place(name_of(source) + ": a stratified split needs whole labels", [&] {
    return read_field(source, require_field(source, kTargetField), 0, source.size()).to(DType::i32);
  });
  std::map<std::int32_t, Indices> classes;
  for (const std::int64_t index : order)
    classes[labels.values<std::int32_t>()[index]].push_back(index);
  return classes;
}

struct Parts {
  Indices train;
  Indices validation;
};

Parts split_classes(const Source& source, double share, const SplitOptions& options) {
  Parts parts;
  std::int64_t seen = 0;
  for (const auto& [label, members] :
       shuffled_classes(source, is_stratified(source, options.method), options.seed)) {
    // What rounding takes from one class is made up by the next.
    seen += std::ssize(members);
    const std::int64_t owed =
        std::llround(share * static_cast<double>(seen)) - std::ssize(parts.validation);
    const auto boundary =
        members.begin() + std::clamp<std::int64_t>(owed, 0, std::ssize(members) - 1);
    parts.validation.insert(parts.validation.end(), members.begin(), boundary);
    parts.train.insert(parts.train.end(), boundary, members.end());
  }
  // Integers that hardly repeat, such as prices, are no classes.
  if (options.method == SplitMethod::automatic && source.classes().empty() &&
      static_cast<double>(parts.validation.size()) <
          0.9 * std::floor(share * static_cast<double>(seen))) {
    return split_classes(source, share, {SplitMethod::random, options.seed});
  }
  return parts;
}

/// Samples with equal keys stay together. Validation takes the latest times, or groups at random,
/// for as long as that brings it nearer to its share.
Parts split_keys(const Source& source, double share, const SplitOptions& options) {
  const bool by_time = options.method == SplitMethod::time;
  const std::vector<double> keys = source.reader().split_keys(options.method);
  if (keys.empty()) {
    fail<ArgumentError>("{0}: a split by {1} needs a table, with a column named as {1}",
                        name_of(source), by_time ? "time" : "group");
  }
  std::map<double, std::int64_t, std::greater<>> counts;
  for (const double key : keys) ++counts[key];
  if (counts.size() < 2)
    fail<ArgumentError>("{}: all rows have the same {}, so they cannot be split by it",
                        name_of(source), by_time ? "time" : "group");
  const std::vector<std::pair<double, std::int64_t>> groups(counts.begin(), counts.end());
  Indices order(groups.size());
  std::iota(order.begin(), order.end(), 0);
  if (!by_time) shuffle(order, derive_key(options.seed, "split"));

  std::set<double> held_out;
  double owed = share * static_cast<double>(keys.size());
  for (const std::int64_t group : order) {
    const auto [key, count] = groups[group];
    const bool fits = static_cast<double>(count) < 2 * owed && held_out.size() + 1 < groups.size();
    if (!fits && by_time) break;
    if (!fits) continue;
    held_out.insert(key);
    owed -= static_cast<double>(count);
  }
  if (held_out.empty()) held_out.insert(groups[order[0]].first);
  Parts parts;
  for (std::int64_t index = 0; index < std::ssize(keys); ++index)
    (held_out.contains(keys[index]) ? parts.validation : parts.train).push_back(index);
  return parts;
}

SplitMethod resolve_method(const Source& source, SplitMethod method) {
  for (const SplitMethod by_column : {SplitMethod::time, SplitMethod::group}) {
    if (method == SplitMethod::automatic && !source.reader().split_keys(by_column).empty())
      return by_column;
  }
  return method;
}

}  // namespace

Split split(const Source& source, double share, const SplitOptions& options) {
  kBetweenZeroAndOne.check("validation", share);
  if (has_repeats(source))
    fail<ArgumentError>(
        "{}: copies of a sample would be on both sides of a split; split before repeat",
        name_of(source));
  const SplitMethod method = resolve_method(source, options.method);
  const bool by_column = method == SplitMethod::group || method == SplitMethod::time;
  Parts parts = (by_column ? split_keys : split_classes)(source, share, {method, options.seed});
  if (parts.validation.empty()) {
    fail<ArgumentError>("{}: a share of {} of its {} leaves none for validation", name_of(source),
                        share, count_of(source.size(), "sample"));
  }
  std::ranges::sort(parts.train);
  std::ranges::sort(parts.validation);
  const Source train = source.reader().subset(std::move(parts.train));
  return {train,
          prepared(source.reader().subset(std::move(parts.validation)), preparation_of(train))};
}

}  // namespace covey::data
