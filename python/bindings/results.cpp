#include <nanobind/make_iterator.h>

#include "conversions.h"

namespace covey::python {
namespace {

class ResultsFrame : public nb::object {
  NB_OBJECT_DEFAULT(ResultsFrame, object, "typing.Any", is_anything)
};

void bind_result(nb::module_& module) {
  nb::enum_<Status>(module, "Status", "What has become of a trial.")
      .value("unfinished", Status::unfinished)
      .value("done", Status::done)
      .value("failed", Status::failed)
      .value("pruned", Status::pruned);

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
      .def_ro("repeat", &TrialResult::repeat, "Counted from 0, if the sweep has repeats.")
      .def_ro("fold", &TrialResult::fold, "Counted from 0, if the sweep has folds.")
      .def_ro("status", &TrialResult::status, "Whether it is done.")
      .def_ro("history", &TrialResult::history, "Each epoch's scores.")
      .def_ro("best_epoch", &TrialResult::best_epoch,
              "The epoch that scored best; 0 if none has ended.")
      .def_ro("metrics", &TrialResult::metrics, "The scores of that epoch.")
      .def_ro("error", &TrialResult::error, "Why it failed, if it did.")
      .def("model", &TrialResult::model, nb::call_guard<WithoutGil>(),
           "The model as it was after its best epoch. If the trial failed, this raises what ended "
           "it.")
      .def("__repr__", [](nb::handle self) {
        const bool failed = nb::cast<const TrialResult&>(self).status == Status::failed;
        return represent(self, {"index", "status", "settings", failed ? "error" : "metrics"});
      });
}

void bind_group(nb::module_& module) {
  nb::class_<Group>(module, "Group", "The repeats and folds of one setting.")
      .def_ro("settings", &Group::settings, "Those of its trials.")
      .def_ro("trials", &Group::trials, "Their indices.")
      .def_ro("status", &Group::status, "Done only if all of them are.")
      .def_ro("mean", &Group::mean, "Of their metrics, once all have some.")
      .def_ro("deviation", &Group::deviation, "The sample standard deviation, if they are several.")
      .def_ro("share", &Group::share, "Its part of the winner, from 0 to 1, if that is a mix.")
      .def("__repr__", [](nb::handle self) {
        return represent(self, {"settings", "trials", "status", "mean", "deviation"});
      });
}

}  // namespace

void bind_results(nb::module_& module) {
  bind_result(module);
  bind_group(module);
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
      .def_prop_ro("ranking", &Results::ranking,
                   "The trials' indices: those that are done, best first, and then the others.")
      .def_prop_ro("groups", &Results::groups, nb::rv_policy::copy,
                   "One for each setting, with its repeats and folds, best mean first.")
      .def_prop_ro("goal", &Results::goal, "Whether a higher or a lower metric is better.")
      .def_prop_ro("timed_out", &Results::timed_out,
                   "Whether the time limit left trials unfinished.")
      .def_prop_ro("test", &Results::test,
                   "The winner's scores on the test data, if there was any.")
      .def_prop_ro("mix_scores", &Results::mix_scores,
                   "If the winner is a mix, its scores on all held-out samples.")
      .def(
          "held_out",
          [](const Results& results) {
            NamedTensors copies;
            for (const auto& [name, tensor] : results.held_out()) copies[name] = tensor.clone();
            return copies;
          },
          "For a table, folds or a mix: 'row', 'y', 'prediction' and any 'fold' of each "
          "validation\n"
          "sample, as predicted by those of the winner's models that did not train on it.")
      .def_prop_ro("refits", &Results::refits, nb::rv_policy::copy,
                   "With `refit`: the winner's trainings on all the data, of which model is made.")
      .def_prop_ro("has_winner", &Results::has_winner, "Whether best and model have an answer.")
      .def("best", &Results::best, "The first trial of the ranking, if it has won.")
      .def(
          "model", &Results::model, nb::call_guard<WithoutGil>(),
          "The winner: the best trial's model, its group's average, or the mix that was asked for.")
      .def("ensemble", &Results::ensemble, "count"_a, nb::call_guard<WithoutGil>(),
           "The average of the first `count` trials of the ranking.")
      .def(
          "to_pandas",
          [](nb::handle self, bool history) {
            return nb::borrow<ResultsFrame>(
                call_helper("covey._frames", "to_pandas", nb::make_tuple(self, history)));
          },
          nb::kw_only(), "history"_a = false,
          "A pandas DataFrame with each trial's settings and best scores, best first; or with "
          "`history`, a row for each epoch.")
      .def("__repr__", [](const Results& results) { return to_string(results); });
}

}  // namespace covey::python
