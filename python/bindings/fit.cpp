#include "conversions.h"
#include "data/sample_reader.h"
#include "table.h"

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
  OnNote on_warning;
  std::optional<CallbackLike> on_step;
  std::optional<CallbackLike> on_epoch;
  bool resume;
  bool has_folder;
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
  options.on_warning =
      running.on_warning ? running.on_warning : nb::cast<OnNote>(display.attr("show_warning"));
  options.on_step = to_callback(running.on_step);
  options.on_epoch = to_callback(running.on_epoch);
  options.resume = running.resume;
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
  try {
    Results results = without_gil([&] { return sweep(options); });
    call(display.attr("close"), nb::tuple());
    return results;
  } catch (const PythonExit&) {
    call(display.attr("close_interrupted"), nb::make_tuple(running.has_folder));
    throw;
  }
}

std::optional<Halving> to_halving(const std::variant<bool, Halving>& given) {
  if (const auto* halving = std::get_if<Halving>(&given)) return *halving;
  return std::get<bool>(given) ? std::optional(Halving()) : std::nullopt;
}

}  // namespace

void bind_fit(nb::module_& module) {
  using Callback = std::optional<CallbackLike>;
  module.def(
      "fit",
      [](const std::vector<Trial>& trials, const SourceLike& train,
         const ValidationLike& validation, const std::optional<SourceLike>& test,
         const std::optional<std::string>& metric, const std::optional<Named<nn::Goal>>& goal,
         const std::optional<std::variant<bool, Halving>>& halving, std::int64_t repeats,
         std::int64_t folds, const Named<data::SplitMethod>& split, std::int64_t data_seed,
         bool shuffle, const std::optional<std::filesystem::path>& out, bool resume,
         double checkpoint_interval, std::int64_t memory_limit,
         const std::optional<double>& time_limit, int workers, const std::optional<Pool>& pool,
         const Stop& stop, bool progress, const OnProgress& on_progress, const OnResult& on_result,
         const Callback& on_step, const Callback& on_epoch,
         const std::optional<CreatorLike>& session_creator, const OnNote& on_note,
         const OnNote& on_warning, const std::optional<DeviceLike>& device, double memory_share) {
        const data::Source source =
            trials.empty() ? to_source(train) : to_training_source(train, trials[0]);
        const FitOptions options{
            .validation = to_validation(validation, source),
            .metric = metric.value_or(""),
            .split = to_enum(split),
            .data_seed = data_seed,
            .shuffle = shuffle,
            .goal = to_enum(goal),
            .halving = to_halving(halving.value_or(false)),
            .repeats = repeats,
            .folds = folds,
            .test = test ? std::optional(to_source(*test, &data::preparation_of(source)))
                         : std::nullopt,
            .out = out.value_or(""),
            .checkpoint_interval = checkpoint_interval,
            .memory_limit = memory_limit,
            .time_limit = time_limit.value_or(0),
            .session_creator = to_creator(session_creator),
            .device = to_device(device),
            .memory_share = memory_share};
        return run_sweep(options,
                         {workers, pool, stop, progress, on_progress, on_result, on_note,
                          on_warning, on_step, on_epoch, resume, out.has_value()},
                         [&](const FitOptions& all) { return fit(trials, source, all); });
      },
      "trials"_a, "train"_a, nb::kw_only(), "validation"_a = nb::none(), "test"_a = nb::none(),
      "metric"_a = nb::none(), "goal"_a = nb::none(), "halving"_a = nb::none(), "repeats"_a = 1,
      "folds"_a = 0, "split"_a = "automatic", "data_seed"_a = 0, "shuffle"_a = true,
      "out"_a = nb::none(), "resume"_a = false,
      "checkpoint_interval"_a = FitOptions().checkpoint_interval, "memory_limit"_a = 0,
      "time_limit"_a = nb::none(), "workers"_a = 0, "pool"_a = nb::none(), "stop"_a = nb::none(),
      "progress"_a = true, "on_progress"_a = nb::none(), "on_result"_a = nb::none(),
      "on_step"_a = nb::none(), "on_epoch"_a = nb::none(), "session_creator"_a = nb::none(),
      "on_note"_a = nb::none(), "on_warning"_a = nb::none(), "device"_a = nb::none(),
      "memory_share"_a = 0.0,
      "Trains all trials at once, on one reading of the data for each epoch.\n\n"
      "`train` is a pair (x, y) of arrays or of a DataFrame and a Series, a dict of arrays, a path "
      "or\n"
      "a data.Source. `validation` is the\n"
      "same, or the share of `train` to set aside, by the data.SplitMethod `split`. `test` is\n"
      "scored once, for the winner.\n"
      "`metric` ranks the trials and picks each one's best epoch; `goal` is 'minimize' or\n"
      "'maximize'. `halving` is True or a Halving. Each trial is trained with `repeats` seeds, on\n"
      "each of `folds` folds. `out` is a run folder for checkpoints, models and a report, whose\n"
      "run `resume` goes on with. After `time_limit` seconds the best trial so far wins.\n"
      "`workers` is the number of cores, by default all; it never changes a result.\n"
      "`device` is 'cpu', 'cuda' or 'cuda:N'. Of its memory, the trials take at most "
      "`memory_limit`\n"
      "bytes and the share `memory_share`, where those are given.\n\n"
      "`on_progress` is called about 20 times a second, and `on_result` when a trial has finished\n"
      "epochs or has ended. `on_step` and `on_epoch` get a TrialControl, on the trial's worker.\n"
      "`session_creator` gives each trial its session. Notes on the data go to `on_note`, or else\n"
      "are shown with the progress; warnings to `on_warning`, or else to `warnings`.\n\n"
      "A trial that raises, diverges or is too large is marked failed, and the others go on. If\n"
      "no trial can even be built, the first one's exception is raised.");

  module.def(
      "train",
      [](const std::filesystem::path& config, const std::filesystem::path& out,
         const std::vector<std::string>& set, bool resume, int workers,
         const std::optional<Pool>& pool, const Stop& stop, bool progress,
         const OnProgress& on_progress, const OnResult& on_result, const Callback& on_step,
         const Callback& on_epoch, const OnNote& on_note, const OnNote& on_warning,
         const std::optional<DeviceLike>& device) {
        return run_sweep(
            TrainOptions{.set = set, .download = download_from_hub, .device = to_device(device)},
            {workers, pool, stop, progress, on_progress, on_result, on_note, on_warning, on_step,
             on_epoch, resume, true},
            [&](const TrainOptions& all) { return train(config, out, all); });
      },
      "config"_a, "out"_a, nb::kw_only(), "set"_a = nb::tuple(), "resume"_a = false,
      "workers"_a = 0, "pool"_a = nb::none(), "stop"_a = nb::none(), "progress"_a = true,
      "on_progress"_a = nb::none(), "on_result"_a = nb::none(), "on_step"_a = nb::none(),
      "on_epoch"_a = nb::none(), "on_note"_a = nb::none(), "on_warning"_a = nb::none(),
      "device"_a = nb::none(),
      "What `covey train` does: trains the sweep of a config file into the run folder `out`.\n\n"
      "`set` changes keys of the config, as in ['train.epochs=5']. The rest is as in fit.");

  module.def("report", report, "folder"_a, nb::call_guard<WithoutGil>(),
             "Writes report.html into a run folder, as its run stands, and returns its path.");
}

}  // namespace covey::python
