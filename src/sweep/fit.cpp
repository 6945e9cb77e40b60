#include "covey/fit.h"

#include "base/fail.h"
#include "sweep/sweep.h"

namespace covey {

Results fit(const std::vector<Trial>& trials, const data::Source& train,
            const FitOptions& options) {
  if (trials.empty() || trials.size() > kMostTrials) {
    fail<ArgumentError>("fit takes from 1 to {} trials, but was given {}", kMostTrials,
                        trials.size());
  }
  const auto data =
      std::make_shared<TrainingData>(make_dataset(train, options, data::SplitMethod::automatic));
  Sweep sweep(options, choose_ranking(options.metric, trials.front(), *data));
  std::vector<std::exception_ptr> errors;
  for (const Trial& trial : trials) {
    try {
      sweep.add(trial, data);
    } catch (const std::exception&) {
      sweep.add_failed(trial, errors.emplace_back(std::current_exception()));
    }
  }
  if (errors.size() == trials.size()) std::rethrow_exception(errors.front());
  sweep.run();
  return sweep.results();
}

}  // namespace covey
