#include "conversions.h"
#include "table.h"

namespace covey::python {

void bind_jobs(nb::module_& module) {
  const auto waiting = [](auto method) {
    return [method](const Job& job, const Timeout& timeout, const Stop& stop) {
      return without_gil([&] { return (job.*method)(to_wait(timeout, stop)); });
    };
  };
  nb::class_<Job>(
      module, "Job",
      "One trial that is training on a pool. Keep it: a job that is dropped is cancelled.")
      .def("wait", waiting(&Job::wait), nb::kw_only(), "timeout"_a = nb::none(),
           "stop"_a = nb::none(),
           "Its result, once it is done, has failed or has stopped. Giving up does not end it.")
      .def("cancel", &Job::cancel, "Has it stop within a step, and returns at once.")
      .def("has_ended", &Job::has_ended, nb::call_guard<WithoutGil>(),
           "Whether wait would return at once.")
      .def("result", &Job::result, nb::call_guard<WithoutGil>(), "Its result as it stands now.")
      .def("progress", &Job::progress, nb::call_guard<WithoutGil>(), "How far it has come.")
      .def(
          "snapshot", waiting(&Job::snapshot), nb::kw_only(), "timeout"_a = nb::none(),
          "stop"_a = nb::none(),
          "The model with the weights of its latest step. Once it is done, that of its best epoch.")
      .def("__repr__", [](const Job& job) {
        return "<Job: " + to_string(without_gil([&] { return job.progress(); })) + ">";
      });

  module.def(
      "start",
      [](const Pool& pool, const Trial& trial, const SourceLike& train,
         const ValidationLike& validation, const std::optional<std::string>& metric,
         const Named<data::SplitMethod>& split, std::int64_t data_seed, bool shuffle,
         std::int64_t memory_limit, const std::optional<CreatorLike>& session_creator,
         const std::optional<Named<nn::Goal>>& goal, const std::optional<CallbackLike>& on_step,
         const std::optional<CallbackLike>& on_epoch, const std::optional<DeviceLike>& device,
         double memory_share) {
        const data::Source source = to_training_source(train, trial);
        std::vector<std::string> warnings;
        const JobOptions options{to_validation(validation, source),
                                 metric.value_or(""),
                                 to_enum(split),
                                 data_seed,
                                 shuffle,
                                 memory_limit,
                                 to_creator(session_creator),
                                 to_enum(goal),
                                 to_callback(on_step),
                                 to_callback(on_epoch),
                                 to_device(device),
                                 memory_share,
                                 [&](const std::string& warning) { warnings.push_back(warning); }};
        Job job = without_gil([&, own = trial] {
          return Job(dropped_without_gil(start(pool, own, source, options).state()));
        });
        warn_of(warnings);
        return job;
      },
      "pool"_a, "trial"_a, "train"_a, nb::kw_only(), "validation"_a = nb::none(),
      "metric"_a = nb::none(), "split"_a = "automatic", "data_seed"_a = 0, "shuffle"_a = true,
      "memory_limit"_a = 0, "session_creator"_a = nb::none(), "goal"_a = nb::none(),
      "on_step"_a = nb::none(), "on_epoch"_a = nb::none(), "device"_a = nb::none(),
      "memory_share"_a = 0.0,
      "Checks a trial and starts training it on `pool`, whose time all its jobs share equally.\n"
      "The keywords are as in fit.");
}

}  // namespace covey::python
