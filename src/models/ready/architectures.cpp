#include "covey/architectures.h"

#include <algorithm>
#include <array>

#include "base/bounds.h"
#include "covey/ops.h"
#include "models/ready/network.h"

namespace covey::models {
namespace {

using Description = std::function<void(Network& network, const Value& x, std::int64_t classes)>;

Value build(const Scope& scope, const Value& x, const ArchitectureOptions& options,
            std::int64_t usual_classes, const Description& describe) {
  kCountOrZero.check("classes", options.classes);
  return build_until(scope, options.end_with, [&](Network& network) {
    describe(network, x, options.classes > 0 ? options.classes : usual_classes);
  });
}

Description vgg(const std::array<int, 5>& depths) {
  return [=](Network& network, Value x, std::int64_t classes) {
    for (int stage = 1; stage <= 5; ++stage) {
      const nn::Conv2dOptions options{.filters = std::min(32 << stage, 512),
                                      .activation = Activation::relu,
                                      .weight_initializer = nn::he_normal()};
      for (int layer = 1; layer <= depths[stage - 1]; ++layer)
        x = network.add(fmt::format("conv{}_{}", stage, layer), x, nn::conv2d, options);
      x = network.add(fmt::format("pool{}", stage), x, nn::max_pool, {});
    }
    x = network.add("flatten", x, nn::flatten);
    for (const char* name : {"fc1_relu", "fc2_relu"}) {
      x = network.add(
          name, x, nn::dense,
          {.units = 4096, .activation = Activation::relu, .weight_initializer = nn::he_normal()});
    }
    network.add("fc3_relu", x, nn::dense, {.units = classes});
  };
}

struct Filters {
  std::int64_t count;
  std::int64_t kernel;
  std::int64_t stride = 1;
};

/// Pads both sides alike, as PyTorch does.
Value add_normalized(Network& network, const std::string& convolution, const std::string& norm,
                     const Value& x, const Filters& filters) {
  const Value y = network.add(convolution, x, nn::conv2d,
                              {.filters = filters.count,
                               .kernel = filters.kernel,
                               .stride = filters.stride,
                               .padding = filters.kernel / 2,
                               .bias = false,
                               .weight_initializer = nn::he_normal()});
  return network.add(norm, y, nn::batch_norm, {});
}

Value rectified(const Scope& scope, const Value& x) {
  return nn::activation(scope, x, Activation::relu);
}

Value add_block(Network& network, const std::string& path, const Value& x,
                const std::vector<Filters>& body, const std::optional<Filters>& shortcut) {
  Value y = x;
  for (std::size_t layer = 1; layer <= body.size(); ++layer) {
    y = add_normalized(network, fmt::format("{}/conv{}", path, layer),
                       fmt::format("{}/bn{}", path, layer), y, body[layer - 1]);
    if (layer < body.size()) y = network.add(fmt::format("{}/act{}", path, layer), y, rectified);
  }
  const Value kept = shortcut ? add_normalized(network, path + "/downsample/0",
                                               path + "/downsample/1", x, *shortcut)
                              : x;
  return network.close(path, "residual", [&] { return relu(y + kept); });
}

struct Stage {
  int blocks;
  std::int64_t width;
  /// Of its first block.
  std::int64_t stride;
  bool has_bottlenecks;
};

Value add_stage(Network& network, const std::string& path, Value x, const Stage& stage) {
  const std::int64_t width = stage.width;
  for (int block = 0; block < stage.blocks; ++block) {
    const std::int64_t stride = block == 0 ? stage.stride : 1;
    const std::vector<Filters> body =
        stage.has_bottlenecks ? std::vector<Filters>{{width, 1}, {width, 3, stride}, {4 * width, 1}}
                              : std::vector<Filters>{{width, 3, stride}, {width, 3}};
    const bool changes_shape = block == 0 && (stride > 1 || stage.has_bottlenecks);
    x = add_block(
        network, fmt::format("{}/{}", path, block), x, body,
        changes_shape ? std::optional(Filters{body.back().count, 1, stride}) : std::nullopt);
  }
  return network.close(path, "stage", [&] { return x; });
}

/// Four stages are for photos, and three for small images.
Description resnet(const std::vector<int>& blocks, bool has_bottlenecks = false) {
  return [=](Network& network, Value x, std::int64_t classes) {
    const bool is_for_photos = blocks.size() == 4;
    std::int64_t width = is_for_photos ? 64 : 16;
    x = add_normalized(network, "conv1", "bn1", x,
                       is_for_photos ? Filters{width, 7, 2} : Filters{width, 3});
    x = network.add("act1", x, rectified);
    if (is_for_photos)
      x = network.add("maxpool", x, nn::max_pool, {.kernel = 3, .stride = 2, .padding = 1});
    for (std::size_t stage = 0; stage < blocks.size(); ++stage, width *= 2) {
      x = add_stage(network, fmt::format("layer{}", stage + 1), x,
                    {blocks[stage], width, stage > 0 ? 2 : 1, has_bottlenecks});
    }
    x = network.add("global_pool", x, nn::global_average_pool);
    network.add("fc", x, nn::dense, {.units = classes});
  };
}

}  // namespace

Value vgg16(const Scope& scope, const Value& x, const ArchitectureOptions& options) {
  return build(scope, x, options, 1000, vgg({2, 2, 3, 3, 3}));
}

Value vgg19(const Scope& scope, const Value& x, const ArchitectureOptions& options) {
  return build(scope, x, options, 1000, vgg({2, 2, 4, 4, 4}));
}

Value resnet18(const Scope& scope, const Value& x, const ArchitectureOptions& options) {
  return build(scope, x, options, 1000, resnet({2, 2, 2, 2}));
}

Value resnet34(const Scope& scope, const Value& x, const ArchitectureOptions& options) {
  return build(scope, x, options, 1000, resnet({3, 4, 6, 3}));
}

Value resnet50(const Scope& scope, const Value& x, const ArchitectureOptions& options) {
  return build(scope, x, options, 1000, resnet({3, 4, 6, 3}, true));
}

Value resnet20(const Scope& scope, const Value& x, const ArchitectureOptions& options) {
  return build(scope, x, options, 10, resnet({3, 3, 3}));
}

Value resnet56(const Scope& scope, const Value& x, const ArchitectureOptions& options) {
  return build(scope, x, options, 10, resnet({9, 9, 9}));
}

}  // namespace covey::models
