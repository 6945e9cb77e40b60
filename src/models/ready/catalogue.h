#pragma once

#include <cstdint>
#include <string_view>

#include "base/names.h"
#include "covey/architectures.h"

namespace covey::models {

struct Architecture {
  Value (*build)(const Scope&, const Value&, const ArchitectureOptions&);
  /// The height and width of the images that it was made for.
  std::int64_t size;
  /// Its last layer, and the one before.
  std::string_view classifier = "fc";
  std::string_view features = "global_pool";
};

inline constexpr Names<Architecture, 7> kArchitectures = {
    {{"vgg16", {vgg16, 224, "fc3_relu", "fc2_relu"}},
     {"vgg19", {vgg19, 224, "fc3_relu", "fc2_relu"}},
     {"resnet18", {resnet18, 224}},
     {"resnet34", {resnet34, 224}},
     {"resnet50", {resnet50, 224}},
     {"resnet20", {resnet20, 32}},
     {"resnet56", {resnet56, 32}}}};

}  // namespace covey::models
