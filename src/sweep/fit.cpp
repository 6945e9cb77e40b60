#include "covey/fit.h"

#include "base/fail.h"
#include "sweep/labels.h"
#include "sweep/options.h"
#include "sweep/sweep.h"

namespace covey {
namespace {

void check_request(std::size_t settings, const FitOptions& options) {
  check_bounds(options);
  if (options.halving) at_place("halving", [&] { check_bounds(*options.halving); });
  const std::size_t trials = settings * group_size_of(options);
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

class GivenTrial final : public Candidate {
 public:
  GivenTrial(const Trial& trial, DataSplits& splits) : trial_(trial), splits_(splits) {}

  std::shared_ptr<TrainingData> data_of(const std::optional<Fold>& fold) override {
    return splits_.of(fold, trial_.start_from);
  }

  Trial trial_for(const std::shared_ptr<TrainingData>&) override {
    Trial labelled = trial_;
    labelled.settings = settings_of(trial_);
    return labelled;
  }

 private:
  const Trial& trial_;
  DataSplits& splits_;
};

}  // namespace

Results fit(const std::vector<Trial>& trials, const data::Source& train,
            const FitOptions& options) {
  check_request(trials.size(), options);
  Communicator alone;
  std::optional<RunFolder> folder;
  if (!options.out.empty()) folder.emplace(options.out, options.resume, alone);
  const data::Edition edition = folder ? folder->edition() : data::Edition::latest;
  DataSplits splits(
      {data::in_edition(edition, train), {}, options.data_seed, options.shuffle, edition},
      options.validation, options.test, options.split);
  Candidates candidates;
  for (const Trial& trial : trials)
    candidates.push_back(std::make_unique<GivenTrial>(trial, splits));
  return Sweep(candidates, options, alone, folder ? &*folder : nullptr).run();
}

}  // namespace covey
