#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "config/sweep_config.h"
#include "sweep/trial_config.h"

namespace covey::config {

/// The config of one trial, with every default and no search.
class CompleteConfig final : public TrialConfig {
 public:
  /// `search` is that of the whole sweep, and `weights_checksum` that of the weights in [model].
  CompleteConfig(Item text, const SettingConfig& setting, std::shared_ptr<const Identity> search,
                 std::optional<std::uint64_t> weights_checksum);

  std::string text(std::optional<std::int64_t> epochs) const override;
  std::string fingerprint() const override { return canonical_text(text_); }

  /// Each key but for epochs, limits and paths; the weights; and the search.
  Identity identity() const override;

  nlohmann::ordered_json settings() const override;
  std::int64_t memory_limit() const override { return memory_limit_; }
  void add_place(Error& error) const override;

 private:
  Item text_;
  Item settings_;
  std::int64_t memory_limit_;
  std::shared_ptr<const Identity> search_;
  std::optional<std::uint64_t> weights_checksum_;
};

/// The swept keys and their values.
Identity identity_of(const Space& space);

}  // namespace covey::config
