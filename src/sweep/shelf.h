#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "train/checkpoint.h"

namespace covey {

/// Where a sweep without a run folder keeps paused trials and finished models: in memory, or if
/// they do not all fit, in a temporary file without a name.
class Shelf {
 public:
  explicit Shelf(bool fits_in_memory);

  void put(std::size_t trial, Checkpoint checkpoint);
  std::optional<Checkpoint> take(std::size_t trial);
  void drop(std::size_t trial) { checkpoints_.erase(trial); }

  /// What gives the model back, to any thread, also after the shelf is gone.
  std::function<Model()> keep(const Model& model);

 private:
  class File;

  std::shared_ptr<File> file_;
  std::map<std::size_t, std::function<Checkpoint()>> checkpoints_;
};

}  // namespace covey
