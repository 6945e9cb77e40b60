#include "config/training_keys.h"

#include <algorithm>

#include "config/option_reader.h"
#include "nn/schedule_factor.h"
#include "train/named_metrics.h"
#include "train/supervised.h"

namespace covey::config {
namespace {

constexpr const char* kInTrain = "in [train]";

std::vector<double> read_class_weights(Section& train, Item& item, const data::Source& source,
                                       std::int64_t classes) {
  std::vector<double> weights;
  if (const auto* text = item.as<std::string>(); text != nullptr && *text == "balanced") {
    weights = data::balanced_class_weights(source);
    weights.resize(std::max(std::ssize(weights), classes), 1);
  } else if (const auto* list = item.as<Array>()) {
    for (const Item& weight : *list)
      weights.push_back(train.number_of(weight, "class_weights", kNotNegative));
  } else {
    train.refuse(item, "class_weights", "a list of numbers or \"balanced\"");
  }
  return weights;
}

/// Empty if there is none, or if it is malformed.
std::string type_of_loss(Item* loss) {
  if (loss != nullptr && loss->as<Table>() != nullptr) loss = find(*loss, "type");
  return loss != nullptr && loss->as<std::string>() != nullptr ? *loss->as<std::string>() : "";
}

nn::Loss read_loss_or(nn::Loss usual, Section& train) {
  ValueReader{train, "loss", kFinite, train.with_default("loss", item_of(usual))}.read(usual);
  return usual;
}

}  // namespace

TrainingConfig read_training(Item& table) {
  Section train(table, kInTrain);
  TrainingConfig config{.loss = type_of_loss(train.optional("loss"))};
  if (!config.loss.empty()) read_loss_or(nn::CrossEntropy(), train);  // For its errors.
  train.optional("class_weights");
  read_options(train, config.trial);
  read_option(train, Option{"memory_limit", &TrainingConfig::memory_limit, kOptional | kBytes},
              config.memory_limit);
  train.finish();
  at_place(find(table, "schedule")->origin, [&] { nn::in_steps(config.trial.schedule, 1, 1); });
  at_place(find(table, "metrics")->origin,
           [&] { std::ranges::for_each(config.trial.metrics, require_metric_name); });
  return config;
}

nn::Loss read_loss(Item& table, TrainingData& data) {
  Section train(table, kInTrain);
  nn::Loss loss = read_loss_or(resolve_loss({}, data.targets().front()), train);
  Item* weights = train.optional("class_weights");
  if (weights == nullptr) return loss;
  std::visit(
      [&](auto& kind) {
        if constexpr (requires { kind.class_weights; }) {
          const auto classes = applies_softmax(loss) ? outputs_needed(loss, data.targets()) : 2;
          kind.class_weights = read_class_weights(train, *weights, data.dataset().train, classes);
        } else {
          fail<ArgumentError>(
              "{}: class_weights need the loss cross_entropy or binary_cross_entropy, or a focal "
              "one",
              weights->origin);
        }
      },
      loss);
  return loss;
}

void write_schedule_length(Item& table, const nn::Schedule& schedule) {
  Item& item = *find(table, "schedule");
  if (find(item, "epochs") != nullptr || find(item, "steps") != nullptr) return;
  std::visit(
      [&](const auto& kind) {
        if constexpr (requires { kind.steps; }) {
          Table& keys = *item.as<Table>();
          keys.insert(keys.begin() + 1, {"steps", {kind.steps, item.origin}});
        }
      },
      schedule);
}

}  // namespace covey::config
