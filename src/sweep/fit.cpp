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
  GivenTrial(Trial trial, DataSplits& splits) : trial_(std::move(trial)), splits_(splits) {}

  std::shared_ptr<TrainingData> data_of(const std::optional<Fold>& fold) override {
    return splits_.of(fold, trial_.start_from);
  }

  std::shared_ptr<TrainingData> unsplit_data() override {
    return splits_.unsplit(trial_.start_from);
  }

  Trial trial_for(const std::shared_ptr<TrainingData>&) override {
    Trial labelled = trial_;
    labelled.settings = settings_of(trial_);
    return labelled;
  }

 private:
  Trial trial_;
  DataSplits& splits_;
};

Candidates candidates_of(const std::vector<Trial>& trials, DataSplits& splits) {
  Candidates candidates;
  for (const Trial& trial : trials)
    candidates.push_back(std::make_unique<GivenTrial>(trial, splits));
  return candidates;
}

Trial trial_of(const Search& search, const Settings& settings) {
  Trial trial = search.trial_of(settings);
  if (trial.settings.empty()) trial.settings = settings;
  return trial;
}

Results fit_proposed(const std::function<Proposer(DataSplits&)>& proposer_on,
                     const data::Source& train, const FitOptions& options) {
  Communicator ranks(target_of(options.target, options.session_creator));
  return ranks.together([&] {
    std::optional<RunFolder> folder;
    if (!options.out.empty()) folder.emplace(options.out, options.resume, ranks);
    const data::Edition edition = folder ? folder->edition() : data::Edition::latest;
    DataSplits splits(
        {data::in_edition(edition, train), {}, options.data_seed, options.shuffle, edition},
        options.validation, options.test, options.split);
    return Sweep(proposer_on(splits), options, ranks, folder ? &*folder : nullptr).run();
  });
}

}  // namespace

Results fit(const std::vector<Trial>& trials, const data::Source& train,
            const FitOptions& options) {
  check_request(trials.size(), options);
  return fit_proposed([&](DataSplits& splits) { return Proposer(candidates_of(trials, splits)); },
                      train, options);
}

Results fit(const Search& search, const data::Source& train, const FitOptions& options) {
  check_bounds(search.options);
  Bounds{1, kMostTrials}.check("trials", search.trials);
  if (search.space.empty()) fail<ArgumentError>("a search needs a space with one key or more");
  if (!search.trial_of) fail<ArgumentError>("a search needs trial_of, which makes each trial");
  if (search.options.sampler == Sampler::random) {
    std::vector<Trial> trials;
    for (const Settings& draw : search::random(search.space, search.trials, search.options.seed))
      trials.push_back(trial_of(search, draw));
    return fit(trials, train, options);
  }
  check_request(search.trials, options);
  const auto proposer_on = [&](DataSplits& splits) {
    return Proposer(search.space, search.options, search.trials, [&](const Settings& draw) {
      return candidates_of({trial_of(search, draw)}, splits);
    });
  };
  return fit_proposed(proposer_on, train, options);
}

}  // namespace covey
