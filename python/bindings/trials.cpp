#include "conversions.h"

namespace covey::python {
namespace {

using NamedMetrics = std::map<std::string, nn::Metric>;

}  // namespace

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

  const Trial usual;
  // Copies, since a reference into a variant would dangle once another choice is assigned.
  constexpr auto kCopy = nb::rv_policy::copy;
  nb::class_<Trial>(
      module, "Trial",
      "One model to train. Its weights depend on these settings and the data, and nothing else.\n\n"
      "`model(scope, x)` gives logits or values for the targets. By default the loss is\n"
      "cross-entropy for integer targets and else squared error, and the optimizer is Adam.\n"
      "`metrics` are names such as 'f1'. For several inputs or outputs, give\n"
      "`objective(scope, inputs)` in place of those three. The functions are called twice, before\n"
      "training starts. `settings` only label the result. `start_from` is an earlier model or\n"
      "other weights, and `freeze` has patterns of what training leaves as it is. With a\n"
      "`patience`, the trial is done once that many epochs have followed its best one.\n"
      "`learning_rate_scale` has factors on the rate of what its patterns pick.")
      .def(
          "__init__",
          [](Trial* self, const ModelFunction& model, const nn::Loss& loss,
             const std::optional<nn::Optimizer>& optimizer, std::int64_t batch_size,
             std::int64_t epochs, std::int64_t seed, const std::optional<nn::Schedule>& schedule,
             double clip_norm, double clip_value, const std::vector<std::string>& metrics,
             const ObjectiveFunction& objective, const std::optional<Settings>& settings,
             const std::optional<WeightsLike>& start_from, const Patterns& freeze,
             std::int64_t patience, const Scales& scales) {
            new (self) Trial{model,
                             loss,
                             optimizer.value_or(Trial().optimizer),
                             batch_size,
                             epochs,
                             seed,
                             schedule.value_or(Trial().schedule),
                             clip_norm,
                             clip_value,
                             metrics,
                             objective,
                             settings.value_or(Settings()),
                             to_weights(start_from),
                             to_patterns(freeze),
                             patience,
                             scales.value_or(Scales::value_type())};
          },
          "model"_a = nb::none(), nb::kw_only(), "loss"_a = nb::none(), "optimizer"_a = nb::none(),
          "batch_size"_a = usual.batch_size, "epochs"_a = usual.epochs, "seed"_a = usual.seed,
          "schedule"_a = nb::none(), "clip_norm"_a = usual.clip_norm,
          "clip_value"_a = usual.clip_value, "metrics"_a = nb::tuple(), "objective"_a = nb::none(),
          "settings"_a = nb::none(), "start_from"_a = nb::none(), "freeze"_a = nb::tuple(),
          "patience"_a = 0, "learning_rate_scale"_a = nb::none())
      .def_rw("model", &Trial::model)
      .def_rw("loss", &Trial::loss, kCopy)
      .def_rw("optimizer", &Trial::optimizer, kCopy)
      .def_rw("batch_size", &Trial::batch_size)
      .def_rw("epochs", &Trial::epochs)
      .def_rw("seed", &Trial::seed)
      .def_rw("schedule", &Trial::schedule, kCopy)
      .def_rw("clip_norm", &Trial::clip_norm)
      .def_rw("clip_value", &Trial::clip_value)
      .def_rw("metrics", &Trial::metrics)
      .def_rw("objective", &Trial::objective)
      .def_rw("settings", &Trial::settings)
      .def_prop_rw(
          "start_from", [](const Trial& self) { return self.start_from; },
          [](Trial& self, const std::optional<WeightsLike>& given) {
            self.start_from = to_weights(given);
          },
          "value"_a.none())
      .def_rw("freeze", &Trial::freeze)
      .def_rw("patience", &Trial::patience)
      .def_rw("learning_rate_scale", &Trial::learning_rate_scale)
      .def("__repr__", [](nb::handle self) {
        return represent(self, {self.attr("model").is_none() ? "objective" : "model", "optimizer",
                                "batch_size", "epochs", "seed"});
      });
}

}  // namespace covey::python
