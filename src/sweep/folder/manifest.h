#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "data/edition.h"
#include "sweep/identity.h"
#include "sweep/observation.h"

namespace covey {

/// "run.json": what a run's trials are, so that resuming can tell whether they still are.
struct Manifest {
  struct Entry {
    Identity identity;
    std::int64_t epochs = 0;
    /// Its epochs when the run began, which give its schedule's length.
    std::int64_t schedule_epochs = 0;
  };

  std::string covey_version = {};
  std::vector<Entry> trials = {};
  /// Whether it was last run on a GPU. That decides nothing but a note.
  bool was_on_gpu = false;
  /// The one that the run began with, which is also the file's format.
  data::Edition edition = data::Edition::latest;
  /// What the sampler was told of each group before the last round. A trial that is tried again
  /// or given more epochs may score otherwise, and must not change the rounds that followed it.
  std::vector<Observation> observations = {};

  static Manifest decode(std::string_view text);
  std::string encode() const;

  /// Becomes `later`, but keeps the trials that it lacks. Throws an `ArgumentError` that names the
  /// differences, unless they are only more epochs, or more or fewer trials. Added epochs that a
  /// trial has not yet begun may be taken back.
  void continue_as(Manifest later, const std::function<std::int64_t(std::size_t)>& epochs_begun);
};

}  // namespace covey
