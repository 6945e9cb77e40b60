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
  const auto* share = std::get_if<double>(&options.validation);
  if (options.folds > 0 && options.validation.index() != 0 && (share == nullptr || *share != 0))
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

/// The data of each trial and fold. Trials share it unless they start from different models.
class SharedData {
 public:
  SharedData(const data::Source& train, const FitOptions& options, data::Edition edition)
      : test_(options.test) {
    const data::Dataset whole{
        data::in_edition(edition, train), {}, options.data_seed, options.shuffle, edition};
    if (options.folds == 0)
      folds_.push_back(with_validation(whole, options.validation, options.split));
    for (std::int64_t fold = 0; fold < options.folds; ++fold)
      folds_.push_back(with_fold(whole, fold, options.folds, options.split));
  }

  std::size_t folds() const { return folds_.size(); }

  std::shared_ptr<TrainingData> of(const Trial& trial, std::size_t fold) {
    const data::Inheritance earlier = inheritance_of(trial.start_from);
    std::shared_ptr<TrainingData>& made = made_[{earlier, fold}];
    if (!made)
      made = std::make_shared<TrainingData>(with_inheritance(folds_[fold], earlier), test_);
    return made;
  }

 private:
  std::vector<data::Dataset> folds_;
  std::optional<data::Source> test_;
  std::map<std::pair<data::Inheritance, std::size_t>, std::shared_ptr<TrainingData>> made_;
};

}  // namespace

Results fit(const std::vector<Trial>& trials, const data::Source& train,
            const FitOptions& options) {
  check_request(trials.size(), options);
  Team alone;
  std::optional<RunFolder> folder;
  if (!options.out.empty()) folder.emplace(options.out, options.resume, alone);
  SharedData data(train, options, folder ? folder->edition() : data::Edition::latest);
  Sweep sweep(
      options,
      choose_ranking(options.metric, options.goal, trials.front(), *data.of(trials.front(), 0)),
      alone, folder ? &*folder : nullptr);

  std::vector<std::exception_ptr> errors;
  const std::size_t group_size = options.repeats * data.folds();
  for (std::size_t index = 0; index < trials.size() * group_size; ++index) {
    const Trial& given = trials[index / group_size];
    Sweep::Request request{given, data.of(given, index % data.folds())};
    Trial& trial = request.trial;
    trial.settings = settings_of(trial);
    trial.seed =
        seed_of_repeat(trial.seed, static_cast<std::int64_t>(index % group_size / data.folds()));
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
