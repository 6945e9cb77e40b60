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
  if (trials.size() > 1 && options.session_creator && options.session_creator->reused()) {
    fail<ArgumentError>(
        "{} trials cannot reuse one session, whose weights they would all change; "
        "fit them one at a time, or use new_session",
        trials.size());
  }
  const auto data = std::make_shared<TrainingData>(
      with_validation({train, {}, options.data_seed, options.shuffle}, options.validation));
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
