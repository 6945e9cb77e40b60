#include "sweep/config/training.h"

#include "base/integers.h"
#include "nn/schedule_factor.h"
#include "train/supervised.h"

namespace covey::config {
namespace {

/// Reads a key that takes a name or a table, with `read(section, choice)` for the choice's own
/// keys.
template <class Choice, std::size_t Count, class Read>
Choice read_typed(Section& train, const std::string& key, const Names<Choice, Count>& names,
                  const std::string& fallback, const Read& read) {
  Section section = Section::typed(train.with_default(key, {fallback}), "in train." + key);
  Choice chosen = section.choice("type", names, fallback);
  std::visit([&](auto& kind) { read(section, kind); }, chosen);
  section.finish();
  return chosen;
}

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

nn::Loss read_loss(Section& train, TrainingData& data) {
  const Names<nn::Loss, 5> losses = {{{"cross_entropy", nn::CrossEntropy()},
                                      {"sequence_cross_entropy", nn::SequenceCrossEntropy()},
                                      {"binary_cross_entropy", nn::BinaryCrossEntropy()},
                                      {"squared_error", nn::SquaredError()},
                                      {"absolute_error", nn::AbsoluteError()}}};
  const bool has_classes =
      std::holds_alternative<nn::CrossEntropy>(resolve_loss({}, data.targets().front()));
  nn::Loss loss = read_typed(train, "loss", losses, has_classes ? "cross_entropy" : "squared_error",
                             [](Section& section, auto& kind) {
                               if constexpr (requires { kind.label_smoothing; })
                                 kind.label_smoothing =
                                     section.number("label_smoothing", 0, kZeroToOne);
                             });
  Item* weights = train.optional("class_weights");
  if (weights == nullptr) return loss;
  std::visit(
      [&](auto& kind) {
        if constexpr (requires { kind.class_weights; }) {
          const auto classes = applies_softmax(loss) ? outputs_needed(loss, data.targets()) : 2;
          kind.class_weights = read_class_weights(train, *weights, data.dataset().train, classes);
        } else {
          fail<ArgumentError>(
              "{}: class_weights need the loss cross_entropy or binary_cross_entropy",
              weights->origin);
        }
      },
      loss);
  return loss;
}

nn::Optimizer read_optimizer(Section& train) {
  constexpr Names<nn::Optimizer, 4> kOptimizers = {{{"adam", nn::Adam()},
                                                    {"adamw", nn::AdamW()},
                                                    {"sgd", nn::Sgd()},
                                                    {"rmsprop", nn::RmsProp()}}};
  nn::Optimizer optimizer =
      read_typed(train, "optimizer", kOptimizers, "adam", [](Section& section, auto& kind) {
        if constexpr (requires { kind.beta1; }) {
          kind.beta1 = section.number("beta1", kind.beta1, kZeroToBelowOne);
          kind.beta2 = section.number("beta2", kind.beta2, kZeroToBelowOne);
        }
        if constexpr (requires { kind.decay; })
          kind.decay = section.number("decay", kind.decay, kZeroToBelowOne);
        if constexpr (requires { kind.epsilon; })
          kind.epsilon = section.number("epsilon", kind.epsilon, kPositive);
        if constexpr (requires { kind.momentum; })
          kind.momentum = section.number("momentum", kind.momentum, kZeroToBelowOne);
        if constexpr (requires { kind.nesterov; })
          kind.nesterov = section.flag("nesterov", kind.nesterov);
      });
  std::visit(
      [&](auto& kind) {
        kind.learning_rate = train.number("learning_rate", kind.learning_rate, kNotNegative);
        kind.weight_decay = train.number("weight_decay", kind.weight_decay, kNotNegative);
      },
      optimizer);
  return optimizer;
}

nn::Schedule read_schedule(Section& train, std::int64_t steps_per_epoch, std::int64_t epochs) {
  constexpr Names<nn::Schedule, 4> kSchedules = {{{"constant", nn::ConstantSchedule()},
                                                  {"step", nn::StepSchedule()},
                                                  {"cosine", nn::CosineSchedule()},
                                                  {"warmup", nn::WarmupSchedule()}}};
  return read_typed(
      train, "schedule", kSchedules, "constant", [&]<class Kind>(Section& section, Kind& kind) {
        if constexpr (requires { kind.steps; }) {
          const bool in_epochs = section.optional("epochs") != nullptr;
          if (in_epochs) kind.epochs = section.integer("epochs", std::nullopt, kCount);
          if (!in_epochs || section.optional("steps") != nullptr) {
            kind.steps = section.integer(
                "steps", std::get<Kind>(nn::in_steps(Kind(), steps_per_epoch, epochs)).steps,
                kCount);
          }
          at_place(section.origin(), [&] { nn::in_steps(kind, steps_per_epoch, epochs); });
        }
        if constexpr (requires { kind.factor; })
          kind.factor = section.number("factor", kind.factor, kPositive);
        if constexpr (requires { kind.final_factor; })
          kind.final_factor = section.number("final_factor", kind.final_factor, kZeroToOne);
        if constexpr (requires { kind.warmup_steps; })
          kind.warmup_steps = section.integer("warmup_steps", 0, kCountOrZero);
      });
}

}  // namespace

void read_training(Section& train, TrainingData& data,
                   const std::function<std::int64_t(std::int64_t)>& schedule_epochs, Trial& trial) {
  trial.loss = read_loss(train, data);
  trial.optimizer = read_optimizer(train);
  trial.batch_size = train.integer("batch_size", trial.batch_size, kCount);
  trial.epochs = train.integer("epochs", trial.epochs, kCount);
  trial.schedule = read_schedule(train, divide_up(data.dataset().train.size(), trial.batch_size),
                                 schedule_epochs(trial.epochs));
  trial.patience = train.integer("patience", trial.patience, kCountOrZero);
  trial.clip_norm = train.number("clip_norm", trial.clip_norm, kNotNegative);
  trial.clip_value = train.number("clip_value", trial.clip_value, kNotNegative);
  if (Item* scales = train.optional("learning_rate_scale")) {
    if (scales->as<Table>() == nullptr)
      train.refuse(*scales, "learning_rate_scale", "a table such as { layer4 = 0.1 }");
    for (const auto& [pattern, scale] : *scales->as<Table>()) {
      trial.learning_rate_scale[pattern] =
          train.number_of(scale, "learning_rate_scale." + pattern, kNotNegative);
    }
  }
  for (const Item& name : train.array_of(train.with_default("metrics", {Array()}), "metrics")) {
    trial.metrics.push_back(train.text_of(name, "metrics"));
    at_place(name.origin, [&] { require_metric_name(trial.metrics.back()); });
  }
}

}  // namespace covey::config
