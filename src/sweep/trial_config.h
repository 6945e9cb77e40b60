#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "covey/error.h"
#include "sweep/identity.h"

namespace covey {

/// What a sweep needs to know of the config that a trial comes from.
class TrialConfig {
 public:
  virtual ~TrialConfig() = default;

  /// A config, with every default and no search, that trains this trial alone: for the `epochs`
  /// that it has had, if it is over.
  virtual std::string text(std::optional<std::int64_t> epochs) const = 0;

  /// Equal for configs that only spell things otherwise, as "adam" and { type = "adam" } do.
  virtual std::string fingerprint() const = 0;

  /// By the names of its keys.
  virtual Identity identity() const = 0;

  /// Its values from the search, which unlike `Settings` may be lists and tables.
  virtual nlohmann::ordered_json settings() const = 0;

  /// 0 stands for the sweep's.
  virtual std::int64_t memory_limit() const = 0;

  /// Adds the file and the settings to an error in building the trial.
  virtual void add_place(Error& error) const = 0;
};

}  // namespace covey
