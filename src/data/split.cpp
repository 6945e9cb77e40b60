#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <set>

#include "base/bounds.h"
#include "base/fail.h"
#include "base/integers.h"
#include "base/random.h"
#include "base/wording.h"
#include "data/lineage.h"
#include "data/sample_keys.h"
#include "data/tables/inheritance.h"

namespace covey::data {
namespace {

constexpr std::int64_t kLabelsAtOnce = 16384;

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

struct Classes {
  /// Of each sample.
  Tensor labels;
  std::map<std::int32_t, std::int64_t> sizes;
};

/// Gives each pair of a group and a label a label of its own, which rises with the group. Groups of
/// one sample count as one, or none of them would ever be held out.
void part_by_groups(SampleGroups groups, std::span<std::int32_t> labels) {
  Indices sizes(groups.names.size() + 1);
  for (const std::int64_t group : groups.of_samples) ++sizes[group - SampleGroups::kNone];
  for (std::int64_t& group : groups.of_samples) {
    if (sizes[group - SampleGroups::kNone] == 1) group = SampleGroups::kNone;
  }
  std::vector<std::map<std::int32_t, std::int32_t>> numbers(groups.names.size() + 1);
  const auto number_of = [&](std::size_t index) -> std::int32_t& {
    return numbers[groups.of_samples[index] - SampleGroups::kNone][labels[index]];
  };
  for (std::size_t index = 0; index < labels.size(); ++index) number_of(index);
  std::int32_t next = 0;
  for (auto& of_group : numbers) {
    for (auto& [label, number] : of_group) number = next++;
  }
  for (std::size_t index = 0; index < labels.size(); ++index) labels[index] = number_of(index);
}

/// Unless the split is stratified, all samples are of one class. Groups that get models of their
/// own are split each by itself, and most are too small to be stratified unless that is asked for.
Classes read_classes(const Source& source, SplitMethod method) {
  Classes classes{Tensor(DType::i32, {source.size()}), {}};
  const std::span all = classes.labels.mutable_values<std::int32_t>();
  const std::optional<SampleGroups> groups = groups_of(source);
  if (is_stratified(source, method) && (!groups || method == SplitMethod::stratified)) {
    const Field& target = require_field(source, kTargetField);
    const Pieces pieces = Pieces::even(source.size(), kLabelsAtOnce);
    for (std::int64_t piece = 0; piece < pieces.count(); ++piece) {
      const std::int64_t first = pieces.first(piece);
      std::string place = name_of(source) + ": a stratified split needs whole labels";
      if (first > 0) place += fmt::format(", counting from sample {}", first);
      const Tensor labels = at_place(place, [&] {
        return read_field(source, target, first, pieces.length(piece)).to(DType::i32);
      });
      std::ranges::copy(labels.values<std::int32_t>(), all.begin() + first);
    }
  }
  if (groups) part_by_groups(*groups, all);
  for (const std::int32_t label : all) ++classes.sizes[label];
  return classes;
}

/// Asks `holds_out` about each sample's label, in a shuffled order, and gives the answers in the
/// samples' own order. The labels are let go before that order is made, to keep the peak low.
std::vector<bool> draw(Tensor labels, std::int64_t seed,
                       const std::function<bool(std::int32_t)>& holds_out) {
  const std::uint64_t key = derive_key(seed, "split");
  const std::span shuffled = labels.mutable_values<std::int32_t>();
  shuffle(shuffled, key);
  std::vector<bool> answers;
  for (const std::int32_t label : shuffled) answers.push_back(holds_out(label));
  labels = {};
  IndexList order = IndexList::counting(std::ssize(answers));
  order.shuffle(key);
  std::vector<bool> held_out(order.size());
  for (std::int64_t turn = 0; turn < order.size(); ++turn) held_out[order[turn]] = answers[turn];
  return held_out;
}

/// Each in rising order.
struct Parts {
  IndexList train;
  IndexList validation;
};

Parts parts_of(const std::vector<bool>& held_out) {
  Parts parts;
  parts.train.reserve(std::ranges::count(held_out, false));
  parts.validation.reserve(std::ranges::count(held_out, true));
  for (std::int64_t index = 0; index < std::ssize(held_out); ++index)
    (held_out[index] ? parts.validation : parts.train).push_back(index);
  return parts;
}

Parts split_classes(const Source& source, double share, const SplitOptions& options) {
  Classes classes = read_classes(source, options.method);
  std::map<std::int32_t, std::int64_t> owed;
  std::int64_t seen = 0;
  std::int64_t taken = 0;
  for (const auto& [label, size] : classes.sizes) {
    // What rounding takes from one class is made up by the next.
    seen += size;
    owed[label] = std::clamp<std::int64_t>(std::llround(share * static_cast<double>(seen)) - taken,
                                           0, size - 1);
    taken += owed[label];
  }
  // Integers that hardly repeat, such as prices, are no classes.
  if (options.method == SplitMethod::automatic && source.classes().empty() &&
      static_cast<double>(taken) < 0.9 * std::floor(share * static_cast<double>(seen))) {
    return split_classes(source, share, {SplitMethod::random, options.seed});
  }
  return parts_of(draw(std::move(classes.labels), options.seed,
                       [&](std::int32_t label) { return owed[label]-- > 0; }));
}

/// Deals the samples out to the folds in turn, class after class.
Parts fold_classes(const Source& source, std::int64_t index, std::int64_t count,
                   const SplitOptions& options) {
  Classes classes = read_classes(source, options.method);
  std::map<std::int32_t, std::int64_t> turns;
  std::int64_t dealt = 0;
  for (const auto& [label, size] : classes.sizes) {
    if (size == 1) continue;
    turns[label] = dealt;
    dealt += size;
  }
  // As in `split_classes`.
  if (options.method == SplitMethod::automatic && source.classes().empty() &&
      10 * dealt < 9 * source.size())
    return fold_classes(source, index, count, {SplitMethod::random, options.seed});
  return parts_of(draw(std::move(classes.labels), options.seed, [&](std::int32_t label) {
    return turns.contains(label) && turns[label]++ % count == index;
  }));
}

/// The samples' groups or times.
struct Keys {
  std::vector<double> of_samples;
  /// Each with its number of samples: times with the latest first, and groups shuffled.
  std::vector<std::pair<double, std::int64_t>> counts;
};

Keys read_keys(const Source& source, const SplitOptions& options) {
  const bool by_time = options.method == SplitMethod::time;
  Keys keys{split_keys(source, options.method), {}};
  if (keys.of_samples.empty()) {
    fail<ArgumentError>("{0}: a split by {1} needs a table, with a column named as {1}",
                        name_of(source), by_time ? "time" : "group");
  }
  std::map<double, std::int64_t, std::greater<>> counts;
  for (const double key : keys.of_samples) ++counts[key];
  if (counts.size() < 2)
    fail<ArgumentError>("{}: all rows have the same {}, so they cannot be split by it",
                        name_of(source), by_time ? "time" : "group");
  const std::vector<std::pair<double, std::int64_t>> sorted(counts.begin(), counts.end());
  Indices order(sorted.size());
  std::iota(order.begin(), order.end(), 0);
  if (!by_time) shuffle(order, derive_key(options.seed, "split"));
  for (const std::int64_t position : order) keys.counts.push_back(sorted[position]);
  return keys;
}

/// Samples with equal keys stay together. Validation takes the latest times, or groups at random,
/// for as long as that brings it nearer to its share.
Parts split_by_keys(const Source& source, double share, const SplitOptions& options) {
  const Keys keys = read_keys(source, options);
  std::set<double> held_out;
  double owed = share * static_cast<double>(source.size());
  for (const auto& [key, count] : keys.counts) {
    const bool fits =
        static_cast<double>(count) < 2 * owed && held_out.size() + 1 < keys.counts.size();
    if (!fits && options.method == SplitMethod::time) break;
    if (!fits) continue;
    held_out.insert(key);
    owed -= static_cast<double>(count);
  }
  if (held_out.empty()) held_out.insert(keys.counts[0].first);
  Parts parts;
  for (std::int64_t index = 0; index < source.size(); ++index)
    (held_out.contains(keys.of_samples[index]) ? parts.validation : parts.train).push_back(index);
  return parts;
}

/// Each group, largest first, goes to the fold that is smallest.
std::map<double, std::int64_t> folds_of_groups(Keys keys, std::int64_t count) {
  std::ranges::stable_sort(keys.counts, std::greater(), [](const auto& key) { return key.second; });
  std::map<double, std::int64_t> folds;
  Indices sizes(count);
  for (const auto& [key, samples] : keys.counts) {
    const auto smallest = std::ranges::min_element(sizes);
    *smallest += samples;
    folds[key] = smallest - sizes.begin();
  }
  return folds;
}

/// Spans of about equal size, of which the earliest is -1 and belongs to no fold.
std::map<double, std::int64_t> folds_of_times(const Keys& keys, std::int64_t count) {
  std::map<double, std::int64_t> folds;
  std::int64_t span = count - 1;
  std::int64_t later = 0;
  std::int64_t times_left = std::ssize(keys.counts);
  for (const auto& [key, samples] : keys.counts) {
    folds[key] = span;
    later += samples;
    --times_left;
    const bool is_full = later * (count + 1) >= (count - span) * std::ssize(keys.of_samples);
    if (span >= 0 && (is_full || times_left == span + 1)) --span;
  }
  return folds;
}

Parts fold_keys(const Source& source, std::int64_t index, std::int64_t count,
                const SplitOptions& options) {
  const bool by_time = options.method == SplitMethod::time;
  const Keys keys = read_keys(source, options);
  if (std::ssize(keys.counts) < count + (by_time ? 1 : 0)) {
    fail<ArgumentError>("{}: its {} are too few for {} folds", name_of(source),
                        count_of(std::ssize(keys.counts), by_time ? "time" : "group"), count);
  }
  const auto folds = by_time ? folds_of_times(keys, count) : folds_of_groups(keys, count);
  Parts parts;
  for (std::int64_t sample = 0; sample < source.size(); ++sample) {
    const std::int64_t own = folds.at(keys.of_samples[sample]);
    if (own <= index || !by_time) (own == index ? parts.validation : parts.train).push_back(sample);
  }
  return parts;
}

/// Also refuses a source that cannot be split.
SplitMethod resolve_method(const Source& source, SplitMethod method) {
  if (has_repeats(source))
    fail<ArgumentError>(
        "{}: copies of a sample would be on both sides of a split; split before repeat",
        name_of(source));
  if (end_time_of(source, 0) &&
      (method == SplitMethod::random || method == SplitMethod::stratified)) {
    fail<ArgumentError>("{}: windows overlap, so only a split by time or by group keeps them apart",
                        name_of(source));
  }
  for (const SplitMethod by_column : {SplitMethod::time, SplitMethod::group}) {
    if (method == SplitMethod::automatic && !split_keys(source, by_column).empty())
      return by_column;
  }
  return method;
}

bool is_by_column(SplitMethod method) {
  return method == SplitMethod::group || method == SplitMethod::time;
}

/// Leaves out the windows that start on the side of training, and end on that of validation.
void drop_crossing_windows(const Source& source, Parts& parts) {
  const std::vector<double> starts = split_keys(source, SplitMethod::time);
  double cut = HUGE_VAL;
  for (const std::int64_t index : parts.validation.all()) cut = std::min(cut, starts[index]);
  Indices train = parts.train.all();
  std::erase_if(train, [&](std::int64_t index) { return end_time_of(source, index) >= cut; });
  parts.train = IndexList(train);
  if (parts.train.empty()) {
    fail<ArgumentError>(
        "{}: none of its {} ends before validation starts; use more rows, a shorter window, or a "
        "smaller share for validation",
        name_of(source), count_of(source.size(), "window"));
  }
}

Split sources_of(const Source& source, SplitMethod method, Parts parts) {
  if (method == SplitMethod::time && end_time_of(source, 0)) drop_crossing_windows(source, parts);
  const Source train = with_all_classes(source.reader().subset(std::move(parts.train)), source);
  return {train,
          prepared(source.reader().subset(std::move(parts.validation)), preprocessing_of(train))};
}

}  // namespace

Split split(const Source& source, double share, const SplitOptions& options) {
  kBetweenZeroAndOne.check("validation", share);
  const SplitMethod method = resolve_method(source, options.method);
  Parts parts =
      (is_by_column(method) ? split_by_keys : split_classes)(source, share, {method, options.seed});
  if (parts.validation.empty()) {
    fail<ArgumentError>("{}: a share of {} of its {} leaves none for validation", name_of(source),
                        share, count_of(source.size(), "sample"));
  }
  return sources_of(source, method, std::move(parts));
}

Split fold(const Source& source, std::int64_t index, std::int64_t count,
           const SplitOptions& options) {
  Bounds{2, kCount.high}.check("the number of folds", count);
  Bounds{0, static_cast<double>(count - 1)}.check("the fold's index", index);
  const SplitMethod method = resolve_method(source, options.method);
  Parts parts = (is_by_column(method) ? fold_keys : fold_classes)(source, index, count,
                                                                  {method, options.seed});
  if (parts.validation.empty() || count > source.size()) {
    fail<ArgumentError>("{}: its {} are too few for {} folds", name_of(source),
                        count_of(source.size(), "sample"), count);
  }
  return sources_of(source, method, std::move(parts));
}

}  // namespace covey::data
