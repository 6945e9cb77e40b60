#include "covey/fit.h"

#include "base/bounds.h"
#include "base/fail.h"
#include "sweep/labels.h"
#include "sweep/limits.h"
#include "sweep/sweep.h"

namespace covey {
namespace {

void check_request(std::size_t settings, const FitOptions& options) {
  Bounds{1, kMostTrials}.check("repeats", options.repeats);
  if (options.folds != 0) Bounds{2, kMostTrials}.check("folds", options.folds);
  const std::size_t trials = settings * options.repeats * std::max<std::int64_t>(options.folds, 1);
  if (trials == 0 || trials > kMostTrials)
    fail<ArgumentError>("fit takes from 1 to {} trials, but was given {}", kMostTrials, trials);
  if (options.folds > 0 && options.validation.index() != 0)
    fail<ArgumentError>("folds take the place of validation; give other data as the test");
  if (options.resume && options.out.empty())
    fail<ArgumentError>("resume needs the run folder, as out");
  if (trials > 1 && options.session_creator && options.session_creator->reused()) {
    fail<ArgumentError>(
        "{} trials cannot reuse one session, whose weights they would all change; "
        "fit them one at a time, or use new_session",
        trials);
  }
}

/// One for each fold, or just one.
std::vector<std::shared_ptr<TrainingData>> data_for(const data::Source& train,
                                                    const FitOptions& options) {
  const data::Dataset whole{train, {}, options.data_seed, options.shuffle};
  std::vector<std::shared_ptr<TrainingData>> data(std::max<std::int64_t>(options.folds, 1));
  for (std::int64_t fold = 0; fold < std::ssize(data); ++fold) {
    data[fold] = std::make_shared<TrainingData>(
        options.folds > 0 ? with_fold(whole, fold, options.folds, options.split)
                          : with_validation(whole, options.validation, options.split),
        options.test);
  }
  return data;
}

}  // namespace

Results fit(const std::vector<Trial>& trials, const data::Source& train,
            const FitOptions& options) {
  check_request(trials.size(), options);
  Team alone;
  std::optional<RunFolder> folder;
  if (!options.out.empty()) folder.emplace(options.out, options.resume, alone);
  const auto data = data_for(train, options);
  Sweep sweep(options, choose_ranking(options.metric, options.goal, trials.front(), *data.front()),
              alone, folder ? &*folder : nullptr);

  std::vector<std::exception_ptr> errors;
  const std::size_t group_size = options.repeats * data.size();
  for (std::size_t index = 0; index < trials.size() * group_size; ++index) {
    Sweep::Request request{trials[index / group_size], data[index % data.size()]};
    Trial& trial = request.trial;
    trial.settings = settings_of(trial);
    trial.seed =
        seed_of_repeat(trial.seed, static_cast<std::int64_t>(index % group_size / data.size()));
    try {
      if (folder)
        trial =
            with_schedule_of(trial, folder->schedule_epochs(index, trial.epochs), *request.data);
      sweep.add(request);
    } catch (const std::exception&) {
      sweep.add_failed(request, errors.emplace_back(std::current_exception()));
    }
  }
  if (errors.size() == trials.size() * group_size) std::rethrow_exception(errors.front());
  return sweep.run();
}

}  // namespace covey
