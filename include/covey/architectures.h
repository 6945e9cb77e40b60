#pragma once

// Well-known networks as model functions, from images [batch, height, width, channels] to logits.

#include <cstdint>
#include <string>

#include "covey/export.h"
#include "covey/scope.h"

namespace covey::models {

struct ArchitectureOptions {
  /// The layer whose output is returned. Nothing after it is built or declared.
  std::string end_with = {};
  /// The width of the last layer; by default 1000, or 10 for `resnet20` and `resnet56`.
  std::int64_t classes = 0;
};

/// The layers are "conv1_1", "conv1_2", "pool1" and so on to "pool5", then "flatten", "fc1_relu",
/// "fc2_relu" and "fc3_relu", which despite its name has no ReLU. There is no dropout.
COVEY_API Value vgg16(const Scope& scope, const Value& x, const ArchitectureOptions& options = {});
COVEY_API Value vgg19(const Scope& scope, const Value& x, const ArchitectureOptions& options = {});

/// The layers are timm's: "conv1", "bn1", "act1", "maxpool", "layer1" to "layer4" with blocks such
/// as "layer4/0", "global_pool" and "fc".
COVEY_API Value resnet18(const Scope& scope, const Value& x,
                         const ArchitectureOptions& options = {});
COVEY_API Value resnet34(const Scope& scope, const Value& x,
                         const ArchitectureOptions& options = {});
COVEY_API Value resnet50(const Scope& scope, const Value& x,
                         const ArchitectureOptions& options = {});

/// For 32 x 32 images: the same without "maxpool" and "layer4", and 16, 32 and 64 channels wide.
COVEY_API Value resnet20(const Scope& scope, const Value& x,
                         const ArchitectureOptions& options = {});
COVEY_API Value resnet56(const Scope& scope, const Value& x,
                         const ArchitectureOptions& options = {});

}  // namespace covey::models
