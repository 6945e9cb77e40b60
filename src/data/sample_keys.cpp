#include "data/sample_keys.h"

namespace covey::data {
namespace {

/// Null if the source's samples come from a reader that is no `Keys`.
template <class Keys>
const Keys* keys_behind(const Source& source) {
  const auto* derived = dynamic_cast<const DerivedReader*>(&source.reader());
  return derived != nullptr ? keys_behind<Keys>(derived->inner())
                            : dynamic_cast<const Keys*>(&source.reader());
}

}  // namespace

SampleOrigin origin_of(const Source& source, std::int64_t index) {
  const auto* derived = dynamic_cast<const DerivedReader*>(&source.reader());
  return derived != nullptr ? origin_of(derived->inner(), derived->inner_index(index))
                            : SampleOrigin{&source.reader(), index};
}

std::string id_of(const Source& source, std::int64_t index) {
  const auto* ids = keys_behind<HasIds>(source);
  return ids != nullptr ? ids->id_of(origin_of(source, index).index)
                        : std::to_string(source.reader().number_of(index));
}

std::string id_name(const Source& source) {
  const auto* ids = keys_behind<HasIds>(source);
  return ids != nullptr ? ids->id_name() : std::string(kUsualIdName);
}

std::vector<double> split_keys(const Source& source, SplitMethod method) {
  const auto* derived = dynamic_cast<const DerivedReader*>(&source.reader());
  if (derived == nullptr) {
    const auto* keys = keys_behind<HasSplitKeys>(source);
    return keys != nullptr ? keys->split_keys(method) : std::vector<double>();
  }
  const std::vector<double> all = split_keys(derived->inner(), method);
  std::vector<double> own(all.empty() ? 0 : source.size());
  for (std::int64_t index = 0; index < std::ssize(own); ++index)
    own[index] = all[derived->inner_index(index)];
  return own;
}

std::optional<double> end_time_of(const Source& source, std::int64_t index) {
  const auto* keys = keys_behind<HasSplitKeys>(source);
  return keys != nullptr ? keys->end_time_of(origin_of(source, index).index) : std::nullopt;
}

std::optional<SampleGroups> groups_of(const Source& source) {
  const auto* derived = dynamic_cast<const DerivedReader*>(&source.reader());
  if (derived == nullptr) {
    const auto* reader = keys_behind<HasGroups>(source);
    return reader != nullptr ? reader->groups() : std::nullopt;
  }
  std::optional<SampleGroups> groups = groups_of(derived->inner());
  if (!groups) return groups;
  Indices own(source.size());
  for (std::int64_t index = 0; index < source.size(); ++index)
    own[index] = groups->of_samples[derived->inner_index(index)];
  groups->of_samples = std::move(own);
  return groups;
}

}  // namespace covey::data
