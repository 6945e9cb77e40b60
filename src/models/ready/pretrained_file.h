#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "models/ready/pretrained_state.h"

namespace covey::models {

/// Weights as they were read, from which any number of networks can be cut that share them.
class PretrainedFile {
 public:
  virtual ~PretrainedFile() = default;

  /// Finds `source`, as `Pretrained` does, and reads it.
  static std::unique_ptr<PretrainedFile> open(const std::filesystem::path& source,
                                              const Download& download);

  virtual bool is_transformer() const = 0;

  virtual detail::PretrainedState cut(const PretrainedOptions& options) = 0;
};

/// `path` is where `name` was found.
std::unique_ptr<PretrainedFile> read_architecture_file(const std::string& name,
                                                       const std::filesystem::path& path);
std::unique_ptr<PretrainedFile> read_transformer_file(const std::string& name,
                                                      const std::filesystem::path& path,
                                                      const Download& download);

}  // namespace covey::models
