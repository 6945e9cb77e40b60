#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/bounds.h"
#include "base/fail.h"
#include "base/random.h"
#include "base/wording.h"
#include "data/sample_reader.h"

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

}  // namespace

Split split(const Source& source, double share, const SplitOptions& options) {
  kBetweenZeroAndOne.check("validation", share);
  Indices train;
  Indices validation;
  std::int64_t seen = 0;
  for (const auto& [label, members] :
       shuffled_classes(source, is_stratified(source, options.method), options.seed)) {
    // What rounding takes from one class is made up by the next.
    seen += std::ssize(members);
    const std::int64_t owed =
        std::llround(share * static_cast<double>(seen)) - std::ssize(validation);
    const auto boundary =
        members.begin() + std::clamp<std::int64_t>(owed, 0, std::ssize(members) - 1);
    validation.insert(validation.end(), members.begin(), boundary);
    train.insert(train.end(), boundary, members.end());
  }
  // Integers that hardly repeat, such as prices, are no classes.
  if (options.method == SplitMethod::automatic &&
      static_cast<double>(validation.size()) <
          0.9 * std::floor(share * static_cast<double>(seen))) {
    return split(source, share, {SplitMethod::random, options.seed});
  }
  if (validation.empty()) {
    fail<ArgumentError>("{}: a share of {} of its {} leaves none for validation", name_of(source),
                        share, count_of(source.size(), "sample"));
  }
  std::ranges::sort(train);
  std::ranges::sort(validation);
  return {source.reader().subset(std::move(train)), source.reader().subset(std::move(validation))};
}

}  // namespace covey::data
