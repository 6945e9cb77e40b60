#include "config/train.h"

#include <algorithm>

#include "backend/devices.h"
#include "config/candidates.h"
#include "sweep/options.h"
#include "sweep/sweep.h"

namespace covey {

Results train(const std::filesystem::path& config, const std::filesystem::path& out,
              const TrainOptions& options, Communicator& communicator) {
  RunFolder folder(out, options.resume, communicator);
  config::SweepConfig read = config::read_sweep(config, options.set);
  FitOptions running = read.options;
  copy_options(options, running);
  if (options.workers == 0 && !options.pool) running.workers = communicator.usual_workers();
  if (!options.device) running.device = open_device(read.device, communicator.rank_on_machine());

  const std::vector<std::string> notes = read.notes;
  Sweep sweep(config::open_candidates(std::move(read), options.download, folder.edition()), running,
              communicator, &folder);
  if (options.on_note) std::ranges::for_each(notes, options.on_note);
  return sweep.run();
}

Results train(const std::filesystem::path& config, const std::filesystem::path& out,
              const TrainOptions& options) {
  Communicator alone;
  return train(config, out, options, alone);
}

}  // namespace covey
