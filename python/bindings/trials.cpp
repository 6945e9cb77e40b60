// Trials and their results.

#include <nanobind/make_iterator.h>

#include "conversions.h"

namespace covey::python {
namespace {

class DataFrame : public nb::object {
  NB_OBJECT_DEFAULT(DataFrame, object, "typing.Any", is_anything)
};

using NamedMetrics = std::map<std::string, nn::Metric>;

void bind_trial(nb::module_& module) {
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
      "training starts. `settings` only label the result. `start_from` is an earlier model or "
      "other\n"
      "weights, and `freeze` has patterns of what training leaves as it is.")
      .def(
          "__init__",
          [](Trial* self, const ModelFunction& model, const nn::Loss& loss,
             const std::optional<nn::Optimizer>& optimizer, std::int64_t batch_size,
             std::int64_t epochs, std::int64_t seed, const std::optional<nn::Schedule>& schedule,
             double clip_norm, double clip_value, const std::vector<std::string>& metrics,
             const ObjectiveFunction& objective, const std::optional<Settings>& settings,
             const std::optional<WeightsLike>& start_from, const Patterns& freeze) {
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
                             to_patterns(freeze)};
          },
          "model"_a = nb::none(), nb::kw_only(), "loss"_a = nb::none(), "optimizer"_a = nb::none(),
          "batch_size"_a = usual.batch_size, "epochs"_a = usual.epochs, "seed"_a = usual.seed,
          "schedule"_a = nb::none(), "clip_norm"_a = usual.clip_norm,
          "clip_value"_a = usual.clip_value, "metrics"_a = nb::tuple(), "objective"_a = nb::none(),
          "settings"_a = nb::none(), "start_from"_a = nb::none(), "freeze"_a = nb::tuple())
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
      .def("__repr__", [](nb::handle self) {
        return represent(self, {self.attr("model").is_none() ? "objective" : "model", "optimizer",
                                "batch_size", "epochs", "seed"});
      });
}

void bind_result(nb::module_& module) {
  nb::enum_<Status>(module, "Status", "What has become of a trial.")
      .value("unfinished", Status::unfinished)
      .value("done", Status::done)
      .value("failed", Status::failed);

  nb::class_<Epoch>(module, "Epoch", "A trial's scores at the end of an epoch.")
      .def_ro("epoch", &Epoch::epoch, "Counted from 1.")
      .def_ro("steps", &Epoch::steps, "Updates so far.")
      .def_ro("metrics", &Epoch::metrics, "By names such as 'validation_accuracy'.")
      .def("__repr__",
           [](nb::handle self) { return represent(self, {"epoch", "steps", "metrics"}); });

  nb::class_<TrialResult>(module, "TrialResult", "What has become of one trial.")
      .def_ro("index", &TrialResult::index, "Its position among the trials.")
      .def_ro("settings", &TrialResult::settings,
              "The trial's own, or else its learning rate, batch size, epochs and seed.")
      .def_ro("status", &TrialResult::status, "Whether it is done.")
      .def_ro("history", &TrialResult::history, "Each epoch's scores.")
      .def_ro("best_epoch", &TrialResult::best_epoch,
              "The epoch that scored best; 0 if none has ended.")
      .def_ro("metrics", &TrialResult::metrics, "The scores of that epoch.")
      .def_ro("error", &TrialResult::error, "Why it failed, if it did.")
      .def("model", &TrialResult::model,
           "The model as it was after its best epoch. If the trial failed, this raises what ended "
           "it.")
      .def("__repr__", [](nb::handle self) {
        const bool failed = nb::cast<const TrialResult&>(self).status == Status::failed;
        return represent(self, {"index", "status", "settings", failed ? "error" : "metrics"});
      });
}

}  // namespace

void bind_trials(nb::module_& module) {
  bind_trial(module);
  bind_result(module);
  nb::class_<Results>(
      module, "Results",
      "The results of all trials, in the trials' order. Printing it gives the ranking.")
      .def("__len__", &Results::size)
      .def("__getitem__",
           [](const Results& results, std::int64_t index) {
             if (index < -std::ssize(results) || index >= std::ssize(results))
               throw nb::index_error("there is no such trial");
             return results[index < 0 ? index + results.size() : index];
           })
      .def(
          "__iter__",
          [](const Results& results) {
            return nb::make_iterator<nb::rv_policy::copy>(nb::type<Results>(), "_Iterator",
                                                          results.begin(), results.end());
          },
          nb::keep_alive<0, 1>())
      .def_prop_ro("metric", &Results::metric,
                   "What trials are ranked by, such as 'validation_accuracy'.")
      .def_prop_ro("baseline", &Results::baseline,
                   "What always guessing the majority class or the mean would score.")
      .def("ranking", &Results::ranking,
           "The trials' indices: those that are done, best first, and then the others.")
      .def("best", &Results::best, "The best of the trials that are done.")
      .def(
          "to_pandas",
          [](nb::handle self, bool history) {
            return nb::borrow<DataFrame>(
                call_helper("covey._frames", "to_pandas", nb::make_tuple(self, history)));
          },
          nb::kw_only(), "history"_a = false,
          "A pandas DataFrame with each trial's settings and best scores, best first; or with "
          "`history`, a row for each epoch.")
      .def("__repr__", [](const Results& results) { return to_string(results); });

  nb::class_<Progress>(module, "Progress",
                       "How far all trials together have come. Printing it gives one line.")
      .def_ro("trials", &Progress::trials, "How many there are.")
      .def_ro("done", &Progress::done, "How many are done.")
      .def_ro("failed", &Progress::failed, "How many have failed.")
      .def_ro("samples", &Progress::samples, "Samples trained on, counted once for each trial.")
      .def_ro("total_samples", &Progress::total_samples, "How many there will be in the end.")
      .def_ro("seconds", &Progress::seconds, "Since training started.")
      .def_ro("metric", &Progress::metric, "What trials are ranked by.")
      .def_ro("best", &Progress::best, "The best score after any epoch so far.")
      .def("__repr__", [](const Progress& progress) { return to_string(progress); });
}

}  // namespace covey::python
