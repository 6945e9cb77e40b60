#include "conversions.h"

namespace covey::python {

// Python gets a copy, which it may keep for as long as it likes.
TrialCallback to_callback(const std::optional<CallbackLike>& given) {
  if (!given) return nullptr;
  return [callable = share(*given)](TrialControl& trial) {
    const WithGil gil;
    const nb::object copy = nb::cast(trial, nb::rv_policy::copy);
    call(callable.get(), nb::make_tuple(copy));
    trial = nb::cast<const TrialControl&>(copy);
  };
}

void bind_progress(nb::module_& module) {
  nb::class_<TrialControl>(
      module, "TrialControl",
      "What on_step and on_epoch are told of a trial. They may set learning_rate and stop.")
      .def_ro("index", &TrialControl::index, "Its position among the trials.")
      .def_ro("epoch", &TrialControl::epoch, "That of the latest step, counted from 1.")
      .def_ro("steps", &TrialControl::steps, "Updates so far.")
      .def_ro("metrics", &TrialControl::metrics, "Of the step's batch, or of the epoch.")
      .def_rw("learning_rate", &TrialControl::learning_rate,
              "The rate that the schedule's factor applies to.")
      .def_rw("stop", &TrialControl::stop,
              "Ends the epoch here. It is scored like any other, and the trial is done.")
      .def("__repr__", [](nb::handle self) {
        return represent(self, {"index", "epoch", "steps", "metrics", "learning_rate", "stop"});
      });

  nb::class_<TrialProgress>(module, "TrialProgress", "How far one trial that is training has come.")
      .def_ro("index", &TrialProgress::index, "Its position among the trials.")
      .def_ro("settings", &TrialProgress::settings, "As in its result.")
      .def_ro("epoch", &TrialProgress::epoch, "The one that it is in, counted from 1.")
      .def_ro("epochs", &TrialProgress::epochs, "Its last.")
      .def_ro("samples", &TrialProgress::samples, "Samples trained on.")
      .def_ro("total_samples", &TrialProgress::total_samples, "Those of all its epochs.")
      .def_ro("samples_per_second", &TrialProgress::samples_per_second, "Its own speed.")
      .def_ro("loss", &TrialProgress::loss, "A moving average over its latest steps.")
      .def_ro("score", &TrialProgress::score, "The ranking metric after its latest epoch.")
      .def("__repr__", [](nb::handle self) {
        return represent(self, {"index", "epoch", "epochs", "loss", "score"});
      });

  nb::class_<Progress>(module, "Progress",
                       "How far all trials together have come. Printing it gives one line.")
      .def_ro("trials", &Progress::trials, "How many there are.")
      .def_ro("done", &Progress::done, "How many are done.")
      .def_ro("failed", &Progress::failed, "How many have failed.")
      .def_ro("pruned", &Progress::pruned, "How many halving has ended.")
      .def_ro("samples", &Progress::samples, "Samples trained on, counted once for each trial.")
      .def_ro("total_samples", &Progress::total_samples, "How many there should be in the end.")
      .def_ro("seconds", &Progress::seconds, "Since training started, or was resumed.")
      .def_ro("samples_per_second", &Progress::samples_per_second, "In that time.")
      .def_ro("metric", &Progress::metric, "What trials are ranked by.")
      .def_ro("best", &Progress::best, "The best score after any epoch so far.")
      .def_ro("running", &Progress::running, "The first hundred of the trials that are training.")
      .def("table", &Progress::table, "width"_a, "height"_a,
           "A table of the running trials above the one line, cut to fit a terminal.")
      .def("__repr__", [](const Progress& progress) { return to_string(progress); });
}

}  // namespace covey::python
