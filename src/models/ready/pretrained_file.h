#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "covey/model.h"
#include "covey/pretrained.h"
#include "models/ready/dialects.h"

namespace covey {

/// How photos are brought to a network's size.
struct PhotoSize {
  std::int64_t shorter_side;
  Size2d crop;
  data::Interpolation interpolation = data::Interpolation::bilinear;
};

struct detail::PretrainedState {
  std::string architecture;
  std::string end_with;
  /// Of the last layer in the file, or 0 if it has none.
  std::int64_t classes = 0;
  /// Nothing writes them.
  NamedTensors weights = {};
  /// Empty, or the two variables of the layer `kNormalize`.
  NamedTensors normalization = {};
  std::optional<PhotoSize> size = std::nullopt;
};

namespace models {

inline constexpr const char* kNormalize = "normalize";

/// Weights as they were read, from which any number of networks can be cut that share them.
class PretrainedFile {
 public:
  PretrainedFile(const std::filesystem::path& source, const Download& download);

  /// `architecture` may be empty.
  Pretrained cut(const std::string& architecture, const std::string& end_with);

 private:
  struct Fit {
    std::string architecture;
    std::int64_t classes;
    std::vector<Origin> needed;
    std::vector<std::string> missing = {};
    std::vector<std::string> unused = {};
    std::vector<std::string> misfits = {};

    std::size_t differences() const { return missing.size() + unused.size() + misfits.size(); }
  };

  Fit fit(const std::string& architecture, const std::string& end_with) const;
  void add_preprocessing(detail::PretrainedState& state) const;

  std::string name_;
  std::filesystem::path config_;
  std::optional<Model> model_;
  NamedTensors tensors_;
  Dialect dialect_;
  /// In Covey's layout, by their names in the file.
  NamedTensors converted_;
};

}  // namespace models
}  // namespace covey
