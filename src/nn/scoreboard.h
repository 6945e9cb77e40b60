#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/fail.h"
#include "covey/nn/metrics.h"
#include "nn/tally.h"

namespace covey::nn {

/// The meters of several metrics, fed from one run.
class Scoreboard {
 public:
  explicit Scoreboard(const std::map<std::string, Metric>& metrics) {
    for (const auto& [name, metric] : metrics) {
      entries_.push_back({name, Meter(metric), metric.values.size()});
      values_.insert(values_.end(), metric.values.begin(), metric.values.end());
    }
  }

  /// What each batch must compute.
  const std::vector<Value>& values() const { return values_; }

  /// Takes the tensors of `values()`. Any more after those are ignored.
  void add(std::span<const Tensor> batch) {
    for (Entry& entry : entries_) {
      entry.meter.add(batch.first(entry.value_count));
      batch = batch.subspan(entry.value_count);
    }
  }

  /// The scores so far, with `prefix` before their names. The meters start again.
  std::map<std::string, double> take_scores(const std::string& prefix = "") {
    std::map<std::string, double> scores;
    for (Entry& entry : entries_) {
      scores[prefix + entry.name] = entry.meter.value();
      entry.meter.reset();
    }
    return scores;
  }

  /// Adds what the meters have gathered to `states`, with `prefix` before their names; and back.
  void save(const std::string& prefix, NamedTensors& states) const {
    for (const Entry& entry : entries_) {
      const std::vector<double> state = entry.meter.tally().state();
      states[prefix + entry.name] = Tensor(Shape{std::ssize(state)}, state);
    }
  }

  void restore(const std::string& prefix, const NamedTensors& states) {
    for (Entry& entry : entries_) {
      const auto found = states.find(prefix + entry.name);
      if (found == states.end())
        fail<DataError>("the state of {}{} is missing", prefix, entry.name);
      entry.meter.tally().restore(found->second.values<double>());
    }
  }

 private:
  struct Entry {
    std::string name;
    Meter meter;
    std::size_t value_count;
  };

  std::vector<Entry> entries_;
  std::vector<Value> values_;
};

}  // namespace covey::nn
