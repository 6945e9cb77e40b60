#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace covey {

/// What a graph's nodes do not tell of where its parts came from.
struct Provenance {
  struct Transformer {
    /// Its name on the hub, or its folder.
    std::string source;
    /// As in its "config.json".
    std::string model_type;
    /// The checksum of its tokenizer, or 0.
    std::uint32_t tokenizer = 0;
    /// Whether it ends in the classifier that its family has.
    bool has_head = false;
  };
  struct Adapter {
    /// The variable that it adds to.
    std::string weight;
    double alpha = 0;
    double dropout = 0;
  };

  /// Both are by the paths of their scopes.
  std::map<std::string, Transformer> transformers = {};
  std::map<std::string, Adapter> adapters = {};

  bool empty() const { return transformers.empty() && adapters.empty(); }
};

/// What a trial takes its model's outputs for, so that a trained head can start as that.
struct LearntOutputs {
  /// The classes, or the targets' columns.
  std::vector<std::string> names = {};
  /// If there are any, an output stands for (target - mean) / deviation.
  std::vector<double> means = {};
  std::vector<double> deviations = {};
};

/// What an adapter's variables are called.
inline constexpr const char* kLoraDown = "lora_a";
inline constexpr const char* kLoraUp = "lora_b";

}  // namespace covey
