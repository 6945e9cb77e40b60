#include "keywords.h"
#include "table.h"

namespace covey::python {
namespace {

struct JobKeywords : JobOptions {
  ValidationLike given_validation;
};

constexpr auto options_of(Of<JobKeywords>) {
  return std::tuple_cat(std::tuple(Option{"validation", &JobKeywords::given_validation}),
                        rows_of<JobOptions>());
}

Job start_with(const Pool& pool, const Trial& trial, const SourceLike& train,
               const JobKeywords& keywords) {
  const data::Source source = to_training_source(train, trial);
  std::vector<std::string> warnings;
  JobOptions options{
      .validation = to_validation(keywords.given_validation, source),
      .on_warning = [&](const std::string& warning) { warnings.push_back(warning); }};
  copy_options(keywords, options);
  Job job = without_gil([&, own = trial] {
    return Job(dropped_without_gil(start(pool, own, source, options).state()));
  });
  warn_of(warnings);
  return job;
}

}  // namespace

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

  define(module, "start", start_with,
         "Checks a trial and starts training it on `pool`, whose time all its jobs share equally.\n"
         "The keywords are as in fit.",
         "pool"_a, "trial"_a, "train"_a);
}

}  // namespace covey::python
