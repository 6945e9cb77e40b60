#include "conversions.h"

namespace covey::python {
namespace {

using OnProgress = std::function<void(const Progress&)>;
using OnNote = std::function<void(const std::string&)>;
using OnResult = std::function<void(const TrialResult&)>;

/// The keywords that `fit` and `train` share.
struct Running {
  int workers;
  std::optional<Pool> pool;
  std::optional<std::stop_source> stop;
  bool progress;
  OnProgress on_progress;
  OnResult on_result;
  OnNote on_note;
};

/// Returns `sweep(options)`, run without the GIL, with Ctrl-C and the display hooked into the
/// callbacks.
template <class Options, class Sweep>
Results run_sweep(Options options, const Running& running, const Sweep& sweep) {
  const nb::object display =
      call_helper("covey._progress", "Display", nb::make_tuple(running.progress));
  const auto show_progress = nb::cast<OnProgress>(display.attr("show_progress"));
  const auto show_result = nb::cast<OnResult>(display.attr("show_result"));
  options.on_note = running.on_note ? running.on_note : nb::cast<OnNote>(display.attr("show_note"));
  options.workers = running.workers;
  options.pool = running.pool;
  if (running.stop) options.stop = running.stop->get_token();
  // Running any Python code, as the display's is even when it is off, also runs signal handlers.
  options.on_progress = [&](const Progress& progress) {
    show_progress(progress);
    if (running.on_progress) running.on_progress(progress);
  };
  options.on_result = [&](const TrialResult& result) {
    if (result.status == Status::failed) show_result(result);
    if (running.on_result) running.on_result(result);
  };
  Results results = without_gil([&] { return sweep(options); });
  call(display.attr("close"), nb::tuple());
  return results;
}

}  // namespace

void bind_fit(nb::module_& module) {
  module.def(
      "fit",
      [](const std::vector<Trial>& trials, const SourceLike& train,
         const ValidationLike& validation, const std::optional<std::string>& metric,
         std::int64_t data_seed, bool shuffle, std::int64_t memory_limit, int workers,
         const std::optional<Pool>& pool, const std::optional<std::stop_source>& stop,
         bool progress, const OnProgress& on_progress, const OnResult& on_result,
         const std::optional<CreatorLike>& session_creator, const OnNote& on_note) {
        const data::Source source = to_source(train);
        const FitOptions options{.validation = to_validation(validation),
                                 .metric = metric.value_or(""),
                                 .data_seed = data_seed,
                                 .shuffle = shuffle,
                                 .memory_limit = memory_limit,
                                 .session_creator = to_creator(session_creator)};
        return run_sweep(options, {workers, pool, stop, progress, on_progress, on_result, on_note},
                         [&](const FitOptions& all) { return fit(trials, source, all); });
      },
      "trials"_a, "train"_a, nb::kw_only(), "validation"_a = nb::none(), "metric"_a = nb::none(),
      "data_seed"_a = 0, "shuffle"_a = true, "memory_limit"_a = 0, "workers"_a = 0,
      "pool"_a = nb::none(), "stop"_a = nb::none(), "progress"_a = true,
      "on_progress"_a = nb::none(), "on_result"_a = nb::none(), "session_creator"_a = nb::none(),
      "on_note"_a = nb::none(),
      "Trains all trials at once, on one reading of the data for each epoch.\n\n"
      "`train` is a pair (x, y), a dict of arrays, a path or a data.Source. `validation` is the\n"
      "same, or the share of `train` to set aside. `metric` ranks the trials and picks each one's\n"
      "best epoch. `workers` is the number of cores, by default all; it never changes a result.\n"
      "`on_progress` is called about 20 times a second, and `on_result` when a trial has finished\n"
      "epochs or has ended. `session_creator` gives each trial its session. Notes on the data go\n"
      "to `on_note`, or else are shown with the progress.\n\n"
      "A trial that raises, diverges or is too large is marked failed, and the others go on. If\n"
      "no trial can even be built, the first one's exception is raised.");

  module.def(
      "train",
      [](const std::filesystem::path& config, const std::filesystem::path& out,
         const std::vector<std::string>& set, int workers, const std::optional<Pool>& pool,
         const std::optional<std::stop_source>& stop, bool progress, const OnProgress& on_progress,
         const OnResult& on_result, const OnNote& on_note) {
        return run_sweep(TrainOptions{.set = set},
                         {workers, pool, stop, progress, on_progress, on_result, on_note},
                         [&](const TrainOptions& all) { return train(config, out, all); });
      },
      "config"_a, "out"_a, nb::kw_only(), "set"_a = nb::tuple(), "workers"_a = 0,
      "pool"_a = nb::none(), "stop"_a = nb::none(), "progress"_a = true,
      "on_progress"_a = nb::none(), "on_result"_a = nb::none(), "on_note"_a = nb::none(),
      "What `covey train` does: trains the sweep of a config file into the run folder `out`.\n\n"
      "`set` changes keys of the config, as in ['train.epochs=5']. The rest is as in fit.");
}

}  // namespace covey::python
