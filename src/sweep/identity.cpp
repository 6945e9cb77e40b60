#include "sweep/identity.h"

#include <array>

#include "base/checksum.h"
#include "base/fail.h"
#include "base/random.h"
#include "base/wording.h"
#include "runtime/weights.h"

namespace covey {
namespace {

std::uint64_t checksum_of(const TrialGraph& trial) {
  std::vector<Edge> roots = trial.model.roots();
  for (const auto& [variable, value] : trial.update.assignments) roots.push_back(edge_of(value));
  for (const Node* variable : trial.model.graph.state().variables()) {
    if (variable->initial.node != nullptr) roots.push_back(variable->initial);
  }
  std::uint64_t sum = 0;
  const auto add = [&](const auto& part) { sum = derive_key(sum, part); };
  for (const Node* node : ancestors(roots)) {
    add(name_of_op(node->op, node->custom));
    add(node->label);
    add(crc32c(bytes_of(node->constant)));
    for (const Edge input : node->inputs) add(fmt::format("{}:{}", input.node->id, input.output));
    for (const TensorType& type : node->outputs) add(to_string(type.shape));
    for (const auto& [name, list] : node->attributes.entries()) {
      add(name);
      for (const std::int64_t number : list) add(number);
    }
  }
  for (const auto& [variable, value] :
       match_weights(trial.start_from, trial.model.graph.state(), {}).values)
    sum += derive_key(crc32c(bytes_of(value)), variable->label);  // They come in no fixed order.
  return sum;
}

}  // namespace

Identity identity_of(const FitOptions& options) {
  const std::optional<Halving>& halving = options.halving;
  return {{"halving", halving ? fmt::format("{{ factor = {}, min_epochs = {} }}", halving->factor,
                                            halving->min_epochs)
                              : "off"},
          {"repeats", std::to_string(options.repeats)},
          {"folds", std::to_string(options.folds)}};
}

Identity identity_of(const TrainingData& data, const Pool& pool) {
  const data::Dataset& dataset = data.dataset();
  Identity identity = {{"data.seed", std::to_string(dataset.seed)},
                       {"data.shuffle", dataset.shuffle ? "true" : "false"}};
  const auto add = [&](std::string_view role, const data::Source& source) {
    identity[fmt::format("the {} data", role)] =
        fmt::format("{} with the checksum {:016x}", count_of(source.size(), "sample"),
                    checksum_of(source, pool));
  };
  add("training", dataset.train);
  if (dataset.validation) add("validation", *dataset.validation);
  if (data.test()) add("test", *data.test());
  if (const std::string& transforms = dataset.train.reader().schema().transforms;
      !transforms.empty())
    identity["the list of transforms"] = transforms;
  if (const std::int64_t label = data::preparation_of(dataset.train).positive_label; label != 1)
    identity["the positive class"] = std::to_string(label);
  return identity;
}

Identity identity_of(const Trial& trial, const TrialGraph* built) {
  constexpr auto kOptimizers = std::array{"adam", "adamw", "sgd", "rmsprop"};
  constexpr auto kSchedules = std::array{"constant", "step", "cosine", "warmup"};
  Identity identity = {{"optimizer", kOptimizers.at(trial.optimizer.index())},
                       {"schedule", kSchedules.at(trial.schedule.index())},
                       {"metrics", "[" + join(trial.metrics) + "]"},
                       {"freeze", "[" + join(trial.freeze) + "]"}};
  const auto add = [&](const std::string& key, auto value) {
    identity[key] = fmt::format("{}", value);
  };
  add("seed", trial.seed);
  add("batch_size", trial.batch_size);
  add("clip_norm", trial.clip_norm);
  add("clip_value", trial.clip_value);
  add("patience", trial.patience);
  for (const auto& [pattern, scale] : trial.learning_rate_scale)
    add("learning_rate_scale." + pattern, scale);
  std::visit(
      [&](const auto& kind) {
        add("learning_rate", kind.learning_rate);
        add("weight_decay", kind.weight_decay);
        if constexpr (requires { kind.momentum; }) add("optimizer.momentum", kind.momentum);
        if constexpr (requires { kind.epsilon; }) add("optimizer.epsilon", kind.epsilon);
        if constexpr (requires { kind.decay; }) add("optimizer.decay", kind.decay);
        if constexpr (requires { kind.nesterov; }) add("optimizer.nesterov", kind.nesterov);
        if constexpr (requires { kind.beta1; }) add("optimizer.beta1", kind.beta1);
        if constexpr (requires { kind.beta2; }) add("optimizer.beta2", kind.beta2);
      },
      trial.optimizer);
  if (built != nullptr) add(std::string(kGraphKey), fmt::format("{:016x}", checksum_of(*built)));
  return identity;
}

}  // namespace covey
