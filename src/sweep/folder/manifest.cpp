#include "sweep/folder/manifest.h"

#include <algorithm>
#include <limits>

#include "base/wording.h"
#include "formats/json.h"
#include "sweep/display.h"

namespace covey {
namespace {

using formats::Json;

/// Null stands for what is absent.
Json difference(const Identity& from, const Identity& to) {
  Json changes = Json::object();
  for (const auto& [key, value] : from) {
    if (!to.contains(key)) changes[key] = nullptr;
  }
  for (const auto& [key, value] : to) {
    if (!from.contains(key) || from.at(key) != value) changes[key] = value;
  }
  return changes;
}

std::vector<std::string> changes_between(const Manifest::Entry& before, const Manifest::Entry& now,
                                         bool is_same_version) {
  const auto value_in = [](const Identity& identity, const std::string& key) {
    return identity.contains(key) ? identity.at(key) : "not set";
  };
  const auto is_compared = [&](const std::string& key) {
    // A grid may grow, unless a sampler has learnt from it.
    if (key.starts_with("sweep.grid.")) return before.identity.contains(std::string(kSamplerKey));
    // Later versions have more keys.
    return is_same_version || before.identity.contains(key) || key == kSamplerKey;
  };
  std::vector<std::string> changes;
  bool graph_differs = false;
  const Json differing = difference(before.identity, now.identity);
  for (const auto& entry : differing.items()) {
    const std::string& key = entry.key();
    const bool is_in_both = before.identity.contains(key) && now.identity.contains(key);
    if (key == kGraphKey) {
      graph_differs = is_in_both && is_same_version;
    } else if (is_compared(key)) {
      changes.push_back(fmt::format("{} was {}, and is now {}", key, value_in(before.identity, key),
                                    value_in(now.identity, key)));
    }
  }
  if (graph_differs && changes.empty()) changes.push_back(fmt::format("{} changed", kGraphKey));
  return changes;
}

}  // namespace

Manifest Manifest::decode(std::string_view text) {
  return formats::read_json(text, [](const Json& document) {
    formats::require_format(document, static_cast<int>(data::Edition::latest));
    Manifest manifest{document.at("covey").get<std::string>()};
    manifest.edition = static_cast<data::Edition>(document.at("format").get<int>());
    manifest.was_on_gpu = document.value("was_on_gpu", false);
    const auto first = document.at("first_trial").get<Identity>();
    for (const Json& trial : document.at("trials")) {
      Entry entry{first, trial.at("epochs"), trial.at("schedule_epochs")};
      entry.schedule_epochs =
          std::min<std::int64_t>(entry.schedule_epochs, std::numeric_limits<std::int32_t>::max());
      for (const auto& change : trial.at("differs").items()) {
        entry.identity.erase(change.key());
        if (!change.value().is_null()) entry.identity[change.key()] = change.value();
      }
      manifest.trials.push_back(std::move(entry));
    }
    for (const Json& pair : document.value("observations", Json::array()))
      manifest.observations.push_back({pair.at(0), pair.at(1)});
    return manifest;
  });
}

std::string Manifest::encode() const {
  const Identity& first = trials.front().identity;
  Json document = {
      {"format", static_cast<int>(edition)}, {"covey", covey_version}, {"first_trial", first}};
  if (was_on_gpu) document["was_on_gpu"] = true;
  for (const Entry& trial : trials) {
    document["trials"].push_back({{"epochs", trial.epochs},
                                  {"schedule_epochs", trial.schedule_epochs},
                                  {"differs", difference(first, trial.identity)}});
  }
  for (const Observation& each : observations)
    document["observations"].push_back({each.reached, each.loss});
  return formats::write_json(document, 1) + "\n";
}

void Manifest::continue_as(Manifest later,
                           const std::function<std::int64_t(std::size_t)>& epochs_begun) {
  constexpr std::size_t kMostListed = 8;
  later = decode(later.encode());  // As the file would have text that is not UTF-8.
  for (std::size_t index = 0; index < std::min(trials.size(), later.trials.size()); ++index) {
    std::vector<std::string> changes =
        changes_between(trials[index], later.trials[index], covey_version == later.covey_version);
    if (const std::int64_t epochs = later.trials[index].epochs; epochs < trials[index].epochs) {
      const std::int64_t least = std::max(trials[index].schedule_epochs, epochs_begun(index));
      if (epochs < least) {
        changes.push_back(fmt::format("epochs was {}, and is now {}, but must be {} or more",
                                      trials[index].epochs, epochs, least));
      }
    }
    if (changes.empty()) continue;
    if (changes.size() > kMostListed) {
      changes[kMostListed - 1] = fmt::format("and {} more", changes.size() - kMostListed + 1);
      changes.resize(kMostListed);
    }
    fail<ArgumentError>(
        "cannot be resumed, since trial {} is no longer the same. Only more epochs, the number "
        "of trials, more values in a grid, the workers, the device and the limits may change; undo "
        "this, or choose "
        "another folder:\n  {}",
        trial_id(index), join(changes, "\n  "));
  }
  covey_version = later.covey_version;
  was_on_gpu = later.was_on_gpu;
  trials.resize(std::max(trials.size(), later.trials.size()));
  std::ranges::move(later.trials, trials.begin());
}

}  // namespace covey
