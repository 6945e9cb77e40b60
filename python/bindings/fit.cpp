// Sweeps: `fit` and `train`.

#include "data/sample_reader.h"
#include "keywords.h"
#include "sweep/communicator.h"
#include "table.h"

namespace covey::python {
namespace {

using OnNote = std::function<void(const std::string&)>;

/// What Python adds to the options. Its data may be a DataFrame, which is converted as the training
/// data was.
struct FitKeywords : FitOptions {
  ValidationLike given_validation;
  std::optional<SourceLike> given_test;
  bool progress = true;
};

constexpr auto options_of(Of<FitKeywords>) {
  return std::tuple_cat(std::tuple(Option{"validation", &FitKeywords::given_validation},
                                   Option{"test", &FitKeywords::given_test},
                                   Option{"progress", &FitKeywords::progress}),
                        rows_of<FitOptions>());
}

struct TrainKeywords : TrainOptions {
  bool progress = true;
};

constexpr auto options_of(Of<TrainKeywords>) {
  return std::tuple_cat(rows_of<TrainOptions>(),
                        std::tuple(Option{"progress", &TrainKeywords::progress}));
}

/// Returns `sweep(options)`, run without the GIL, with Ctrl-C and the display hooked into the
/// callbacks.
template <class Options, class Sweep>
Results run_sweep(Options options, bool shows_progress, bool has_folder, const Sweep& sweep) {
  const nb::object display =
      call_helper("covey._progress", "Display", nb::make_tuple(shows_progress));
  const auto show_progress = nb::cast<decltype(options.on_progress)>(display.attr("show_progress"));
  const auto show_result = nb::cast<decltype(options.on_result)>(display.attr("show_result"));
  if (!options.on_note) options.on_note = nb::cast<OnNote>(display.attr("show_note"));
  if (!options.on_warning) options.on_warning = nb::cast<OnNote>(display.attr("show_warning"));
  // Running any Python code, as the display's is even when it is off, also runs signal handlers.
  options.on_progress = [&, own = options.on_progress](const Progress& progress) {
    show_progress(progress);
    if (own) own(progress);
  };
  options.on_result = [&, own = options.on_result](const TrialResult& result) {
    if (result.status == Status::failed) show_result(result);
    if (own) own(result);
  };
  try {
    Results results = without_gil([&] { return sweep(options); });
    call(display.attr("close"), nb::tuple());
    return results;
  } catch (const PythonExit&) {
    call(display.attr("close_interrupted"), nb::make_tuple(has_folder));
    throw;
  }
}

/// The first trial may bring the coding of a table.
data::Source source_for(const std::vector<Trial>& trials, const SourceLike& train) {
  return trials.empty() ? to_source(train) : to_training_source(train, trials[0]);
}

data::Source source_for(const Search& search, const SourceLike& train) {
  if (search.space.empty() || !search.trial_of) return to_source(train);
  const Settings first = search::random(search.space, 1, search.options.seed)[0];
  return to_training_source(train, search.trial_of(first));
}

Results fit_with(const std::variant<std::vector<Trial>, Search>& trials, const SourceLike& train,
                 const FitKeywords& keywords) {
  const data::Source source =
      std::visit([&](const auto& kind) { return source_for(kind, train); }, trials);
  FitOptions options;
  copy_options(keywords, options);
  options.validation = to_validation(keywords.given_validation, source);
  if (keywords.given_test)
    options.test = to_source(*keywords.given_test, &data::preprocessing_of(source));
  const std::optional<ProcessGroup> target = target_of(options.target, options.session_creator);
  return run_sweep(options, keywords.progress && (!target || target->rank() == 0),
                   !options.out.empty(), [&](const FitOptions& all) {
                     return std::visit([&](const auto& kind) { return fit(kind, source, all); },
                                       trials);
                   });
}

TrainOptions completed(const TrainKeywords& keywords) {
  TrainOptions options{.download = download_from_hub, .read_columns = read_columns};
  copy_options(keywords, options);
  return options;
}

Results train_with(const std::filesystem::path& config, const std::filesystem::path& out,
                   const TrainKeywords& keywords) {
  return run_sweep(completed(keywords), keywords.progress, true,
                   [&](const TrainOptions& all) { return train(config, out, all); });
}

Results train_table_with(const TableLike& given, const Patterns& target,
                         const std::optional<std::filesystem::path>& out,
                         const TrainKeywords& keywords) {
  std::filesystem::path path;
  TableSource table = nb::try_cast(given, path) ? TableSource(path) : to_columns(given);
  return run_sweep(completed(keywords), keywords.progress, out.has_value(),
                   [&](const TrainOptions& all) {
                     return train_table(std::move(table), to_patterns(target), out, all);
                   });
}

}  // namespace

void bind_fit(nb::module_& module) {
  bind_enum<Ensemble>(module, "Ensemble", "Whether a sweep's winner is a mix of its settings.");
  define(
      module, "fit", fit_with,
      "Trains all trials at once, on one reading of the data for each epoch.\n\n"
      "`trials` is a list of them, or a Search that chooses them.\n"
      "`train` is a pair (x, y) of arrays or of a DataFrame and a Series, a dict of arrays, a\n"
      "path or a data.Source. `validation` is the same, or the share of `train` to set aside, by\n"
      "the data.SplitMethod `split`. `test` is scored once, for the winner.\n"
      "`metric` ranks the trials and picks each one's best epoch; `goal` is 'minimize' or\n"
      "'maximize'. `halving` is True or a Halving. Each trial is trained with `repeats` seeds, on\n"
      "each of `folds` folds. `out` is a run folder for checkpoints, models and a report, whose\n"
      "run `resume` goes on with. After `time_limit` seconds the best trial so far wins.\n"
      "With `ensemble='greedy'` the winner is the mix of trials that does best on held-out data.\n"
      "With `refit` the winner is then trained again, on training and validation data together.\n"
      "`workers` is the number of cores, by default all; it never changes a result.\n"
      "`device` is 'cpu', 'cuda' or 'cuda:N'. Of its memory, the trials take at most\n"
      "`memory_limit` bytes and the share `memory_share`, where those are given.\n\n"
      "`on_progress` is called about 20 times a second, and `on_result` when a trial has finished\n"
      "epochs or has ended. `on_step` and `on_epoch` get a TrialControl, on the trial's worker.\n"
      "`session_creator` gives each trial its session. Notes on the data go to `on_note`, or else\n"
      "are shown with the progress; warnings to `on_warning`, or else to `warnings`.\n\n"
      "A trial that raises, diverges or is too large is marked failed, and the others go on. If\n"
      "no trial can even be built, the first one's exception is raised.",
      "trials"_a, "train"_a);
  define(module, "train", train_with,
         "What `covey train` does: trains the sweep of a config file into the run folder `out`.\n\n"
         "`set` changes keys of the config, as in ['train.epochs=5']. The rest is as in fit.",
         "config"_a, "out"_a);
  define(
      module, "train_table", train_table_with,
      "What `covey train TABLE --target COLUMN` does: trains a few settings on folds, and mixes "
      "them.\n\n"
      "`table` is a path, or what data.from_columns takes. `set` changes keys of the recipe's "
      "config,\n"
      "as in ['data.ignore=notes']; a run folder `out` keeps that config. The rest is as in fit.",
      "table"_a, "target"_a, "out"_a = nb::none());
  module.def("report", nb::overload_cast<const std::filesystem::path&>(report), "folder"_a,
             nb::call_guard<WithoutGil>(),
             "Writes report.html into a run folder, as its run stands, and returns its path.");
  module.def(
      "report",
      nb::overload_cast<const std::vector<std::filesystem::path>&, const std::filesystem::path&>(
          report),
      "folders"_a, "out"_a, nb::call_guard<WithoutGil>(),
      "Writes the file `out`, which compares the winners of several runs, and returns its path.");
}

}  // namespace covey::python
