// ONNX's normalisations and softmaxes.

#include <array>

#include "base/axis.h"
#include "covey/nn/layers.h"
#include "models/onnx/site.h"
#include "nn/normalization.h"

namespace covey::onnx {
namespace {

/// Before opset 13 it is over all axes from `axis` on.
template <auto Function>
Outputs softmax_of(const Site& site) {
  const Laid x = site.laid(0);
  if (site.opset() >= 13)
    return {{Function(x.value, site.along(x, site.integer("axis", -1))), x.order}};
  const Value plain = x.plain();
  const Value matrix = as_matrix(plain, site.integer("axis", 1));
  return {with_sizes(site, Function(matrix, site.along(matrix, 1)), sizes_of(plain))};
}

/// With four weights it is a layer of Covey's, which trains as those do.
Outputs batch_normalization(const Site& site) {
  if (site.integer("training_mode", 0) != 0) refuse("training_mode");
  const Build& build = site.build();
  const Axes order = channels_last(site.shape(0).rank());
  const Value x = site.laid(0).in_order(order);
  const double epsilon = site.number("epsilon", 1e-5F);
  NamedTensors weights;
  for (const char* name : {"gamma", "beta", "moving_mean", "moving_variance"}) {
    if (!build.is_weight(site.name(weights.size() + 1))) {
      const Value scale = site.plain(1) / sqrt(site.plain(4) + epsilon);
      const Value centred = x - site.plain(3);
      return {{centred * scale + site.plain(2), order}};
    }
    weights.emplace(name, site.known(weights.size() + 1));
  }
  const Scope scope = build.scope / build.network.path_of(site.node().outputs[0]);
  return {{nn::batch_norm(GraphState::starting_from(scope, weights), x,
                          {.decay = site.number("momentum", 0.9F), .epsilon = epsilon}),
           order}};
}

Axes normalized_axes(const Site& site, const Value& x) {
  Axes axes = plain_order(x.shape().rank());
  axes.erase(axes.begin(), axes.begin() + resolve_axis(site.integer("axis", -1), x.shape()));
  for (const int axis : axes) site.along(x, axis);
  return axes;
}

Outputs layer_normalization(const Site& site) {
  const Value x = site.plain(0);
  const Axes axes = normalized_axes(site, x);
  const Value centre = mean(x, axes, true);
  const Value inverse =
      1 / sqrt(mean(square(x - centre), axes, true) + site.number("epsilon", 1e-5F));
  const Value normal = (x - centre) * inverse;
  const Value y = normal * site.plain(1);
  return {site.has(2) ? y + site.plain(2) : y, centre, inverse};
}

Outputs rms_normalization(const Site& site) {
  const Value x = site.plain(0);
  const Value power = mean(square(x), normalized_axes(site, x), true);
  const Value normal = x / sqrt(power + site.number("epsilon", 1e-5F));
  return {normal * site.plain(1)};
}

/// Without groups, each channel is one.
Outputs group_normalization(const Site& site) {
  const Laid given = site.laid(0);
  for (int axis = 1; axis < given.shape().rank(); ++axis) site.along(given, axis);
  const Axes order = channels_last(given.shape().rank());
  const Value x = given.in_order(order);
  const std::int64_t groups = site.integer("num_groups", x.shape()[-1]);
  const Value normal = nn::normalize_groups(x, groups, site.number("epsilon", 1e-5F));
  // Before opset 21, a scale and a bias are for a whole group.
  const auto for_each_channel = [&](std::size_t input) {
    Value own = site.plain(input);
    if (own.shape().size() != groups || groups == x.shape()[-1]) return own;
    return reshape(tile(expand_dims(own, 1), {x.shape()[-1] / groups}), {kAny});
  };
  const Value scaled = normal * for_each_channel(1);
  return {{scaled + for_each_channel(2), order}};
}

constexpr auto kNormalizationOps = std::to_array<OpImport>({
    {"BatchNormalization", batch_normalization},
    {"GroupNormalization", group_normalization},
    {"InstanceNormalization", group_normalization},
    {"LayerNormalization", layer_normalization},
    {"LogSoftmax", softmax_of<log_softmax>},
    {"RMSNormalization", rms_normalization},
    {"Softmax", softmax_of<softmax>},
});

}  // namespace

std::span<const OpImport> normalization_ops() { return kNormalizationOps; }

}  // namespace covey::onnx
