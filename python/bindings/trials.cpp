#include "keywords.h"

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
      "`metrics` are names such as 'f1'. For several inputs or outputs, give\n"
      "`objective(scope, inputs)` in place of those three. The functions are called twice, before\n"
      "training starts. `settings` only label the result. `start_from` is an earlier model or\n"
      "other weights, and `freeze` has patterns of what training leaves as it is. With a\n"
      "`patience`, the trial is done once that many epochs have followed its best one.\n"
      "`learning_rate_scale` has factors on the rate of what its patterns pick.")
      .def("__repr__", [](nb::handle self) {
        return represent(self, {self.attr("model").is_none() ? "objective" : "model", "optimizer",
                                "batch_size", "epochs", "seed"});
      });
}

}  // namespace covey::python
