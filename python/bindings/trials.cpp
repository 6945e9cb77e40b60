#include <algorithm>

#include "keywords.h"

namespace covey::python {
namespace {

using NamedMetrics = std::map<std::string, nn::Metric>;

}  // namespace

void MetricsSpelling::put(Trial& trial, const Given& given) {
  std::vector<One> all;
  if (const auto* name = std::get_if<std::string>(&given)) all = {*name};
  if (const auto* function = std::get_if<Function>(&given)) all = {*function};
  if (const auto* several = std::get_if<std::vector<One>>(&given)) all = *several;
  trial.metrics.clear();
  for (const One& one : all) {
    const auto* function = std::get_if<Function>(&one);
    const std::string name =
        function == nullptr
            ? std::get<std::string>(one)
            : nb::cast<std::string>(nb::getattr(*function, "__name__", nb::str("<")));
    if (function != nullptr &&
        (name.starts_with('<') || std::ranges::count(trial.metrics, name) > 0))
      throw nb::type_error(
          "a metric's function has no name of its own; give it one in metric_functions");
    trial.metrics.push_back(name);
    if (function != nullptr) trial.metric_functions[name] = nb::cast<nn::MetricFunction>(*function);
  }
}

void bind_trials(nb::module_& module) {
  nb::class_<Objective>(
      module, "Objective",
      "What a trial computes from a batch: outputs for its Model, a scalar loss, and metrics.")
      .def(
          "__init__",
          [](Objective* self, const NamedValues& outputs, const Value& loss,
             const std::optional<NamedMetrics>& metrics) {
            new (self) Objective{outputs, loss, metrics.value_or(NamedMetrics())};
          },
          "outputs"_a, "loss"_a, "metrics"_a = nb::none())
      .def_ro("outputs", &Objective::outputs)
      .def_ro("loss", &Objective::loss)
      .def_ro("metrics", &Objective::metrics)
      .def("__repr__",
           [](nb::handle self) { return represent(self, {"outputs", "loss", "metrics"}); });

  bind_record<GroupTraining>(
      module, "GroupTraining",
      "How each group's own model is trained, if the data was opened with `per`.\n\n"
      "`epochs` and `learning_rate` are the trial's if they are 0. A group with fewer than\n"
      "`min_samples` for training gets the common model.");
  bind_options<Trial, Keywords{.positional = 1}>(
      module, "Trial",
      "One model to train. Its weights depend on these settings and the data, and nothing else.\n\n"
      "`model(scope, x)` gives logits or values for the targets. By default the loss is\n"
      "cross-entropy for integer targets and else squared error, and the optimizer is Adam.\n"
      "`metrics` are names such as 'f1', or functions of (predictions, targets), which\n"
      "`metric_functions` takes by name. For several inputs or outputs, give\n"
      "`objective(scope, inputs)` in place of those three. The functions are called twice, before\n"
      "training starts. `settings` only label the result. `start_from` is an earlier model or\n"
      "other weights, and `freeze` has patterns of what training leaves as it is. With a\n"
      "`patience`, the trial is done once that many epochs have followed its best one.\n"
      "`lora` gives adapters to frozen layers, and freezes a pretrained network but for its head.\n"
      "`shards` cuts each batch into parts, which the ranks of fit's `target` share.\n"
      "`precision` is \"f32\", or \"bf16\" for faster products with fewer digits.\n"
      "`learning_rate_scale` has factors on the rate of what its patterns pick.\n"
      "`accumulate` batches make a step, `average_weights` is the decay of a moving average that\n"
      "becomes the model, and `mixup` is the alpha by which samples are blended.")
      .def("__repr__", [](nb::handle self) {
        return represent(self, {self.attr("model").is_none() ? "objective" : "model", "optimizer",
                                "batch_size", "epochs", "seed"});
      });
}

}  // namespace covey::python
