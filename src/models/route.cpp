#include "models/route.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/fail.h"
#include "base/wording.h"
#include "data/sample_keys.h"
#include "models/average.h"
#include "models/output_scorer.h"
#include "nn/scoreboard.h"

namespace covey {
namespace {

data::SampleGroups require_groups(const data::Source& source) {
  std::optional<data::SampleGroups> groups = data::groups_of(source);
  if (!groups) {
    fail<DataError>(
        "{}: the model has weights for each group, so it needs a table with their column; or take "
        "one group's model, or the common one",
        data::name_of(source));
  }
  return std::move(*groups);
}

/// The group of each of `names`, or null for one that gets the common weights.
std::vector<const GroupTable::Entry*> with_own_weights(const GroupTable& table,
                                                       const std::vector<std::string>& names) {
  std::vector<const GroupTable::Entry*> entries;
  for (const std::string& name : names) {
    const GroupTable::Entry* entry = table.find(name);
    entries.push_back(entry != nullptr && entry->result.status == GroupStatus::own ? entry
                                                                                   : nullptr);
  }
  return entries;
}

/// Moves row `order[i]` to `i`; or if it goes `back`, the other way.
NamedTensors reordered(NamedTensors tensors, const data::Indices& order, bool back) {
  if (order.empty()) return tensors;
  for (auto& [name, tensor] : tensors) {
    Tensor moved = Tensor::uninitialized(tensor.dtype(), tensor.shape());
    const std::size_t bytes = tensor.byte_size() / order.size();
    for (std::int64_t i = 0; i < std::ssize(order); ++i) {
      std::copy_n(tensor.bytes() + (back ? i : order[i]) * bytes, bytes,
                  moved.mutable_bytes() + (back ? order[i] : i) * bytes);
    }
    tensor = moved;
  }
  return tensors;
}

}  // namespace

Route::Route(const ModelState& model, const data::Source& source,
             std::span<const data::Visit> samples)
    : model_(model), source_(source) {
  const std::int64_t count = samples.empty() ? source.size() : std::ssize(samples);
  if (!model.groups()) {
    legs_ = {{count}};
    return;
  }
  const data::SampleGroups groups = require_groups(source);
  const std::vector<const GroupTable::Entry*> entries =
      with_own_weights(*model.groups(), groups.names);
  std::map<std::int64_t, data::Indices> places;
  for (std::int64_t place = 0; place < count; ++place) {
    const std::int64_t group = groups.of_samples[samples.empty() ? place : samples[place].index];
    const bool has_own = group != data::SampleGroups::kNone && entries[group] != nullptr;
    places[has_own ? group : data::SampleGroups::kNone].push_back(place);
  }
  // By size, so that legs which need the same plans follow each other.
  std::vector<std::pair<std::int64_t, data::Indices>> sorted(std::move_iterator(places.begin()),
                                                             std::move_iterator(places.end()));
  std::ranges::stable_sort(sorted, {}, [](const auto& leg) { return leg.second.size(); });
  for (const auto& [group, own] : sorted) {
    order_.insert(order_.end(), own.begin(), own.end());
    legs_.push_back(
        {std::ssize(own), group == data::SampleGroups::kNone ? nullptr : entries[group]});
  }
}

ModelState::Read Route::reading(const std::vector<Value>& values) const {
  // Not a table's own `subset`, which would make its schema anew.
  return model_.checked_reading(
      order_.empty() ? source_ : source_.reader().SampleReader::subset(data::IndexList(order_)),
      model_.inputs_of(values));
}

NamedTensors Route::predict(const PredictOptions& options) const {
  const ModelState::Read read = reading(model_.output_values());
  return reordered(
      at_place(data::name_of(source_), [&] { return model_.predict(legs_, options, read); }),
      order_, true);
}

Metrics Route::score(const PredictOptions& options) const {
  const ModelState::Read read = reading(nn::Scoreboard(model_.graph().metrics).values());
  return at_place(data::name_of(source_), [&] { return model_.score(legs_, options, read); });
}

NamedTensors Route::predict(const NamedTensors& inputs, const PredictOptions& options) const {
  const NamedTensors sorted = reordered(inputs, order_, false);
  return reordered(model_.predict(legs_, options, reading_from(sorted)), order_, true);
}

std::map<std::string, data::Indices> samples_by_owner(const ModelState& average,
                                                      const data::Source& source) {
  if (average.owners().empty()) return {{"", data::IndexList::counting(source.size()).all()}};
  const data::SampleGroups groups = require_groups(source);
  const std::set<std::string> owners(average.owners().begin(), average.owners().end());
  std::map<std::string, data::Indices> samples;
  for (std::int64_t index = 0; index < source.size(); ++index) {
    const std::int64_t group = groups.of_samples[index];
    const bool is_owned =
        group != data::SampleGroups::kNone && owners.contains(groups.names[group]);
    samples[is_owned ? groups.names[group] : ""].push_back(index);
  }
  return samples;
}

std::string describe_new_groups(const Model& model, const data::Source& source) {
  const std::vector<Model> members = members_or_itself(model);
  const auto first =
      std::ranges::find_if(members, [](const Model& each) { return each.state().has_groups(); });
  const std::optional<data::SampleGroups> groups =
      first != members.end() ? data::groups_of(source) : std::nullopt;
  if (!groups) return "";
  std::vector<bool> are_known;
  for (const std::string& name : groups->names)
    are_known.push_back(first->state().groups()->find(name) != nullptr ||
                        std::ranges::count(model.state().owners(), name) > 0);
  std::set<std::string> names;
  std::int64_t samples = 0;
  for (const std::int64_t group : groups->of_samples) {
    const bool is_empty = group == data::SampleGroups::kNone;
    if (!is_empty && are_known[group]) continue;
    names.insert(is_empty ? "an empty cell" : in_quotes(groups->names[group]));
    ++samples;
  }
  if (samples == 0) return "";
  return fmt::format("{}: the common model takes {} of {} in {} that training has not seen: {}",
                     data::name_of(source), count_of(samples, "sample"),
                     count_of(std::ssize(names), "value"), in_quotes(groups->column),
                     list_some(std::vector(names.begin(), names.end())));
}

data::Source prepare_and_warn(const Model& model, const data::Source& samples,
                              const PredictOptions& options) {
  data::Source source = model.state().prepare(samples);
  if (!options.on_warning) return source;
  std::ranges::for_each(data::named_warnings(source), options.on_warning);
  if (const std::string warning = describe_new_groups(model, source); !warning.empty())
    options.on_warning(warning);
  return source;
}

}  // namespace covey
