// ONNX's Resize, one axis after another.

#include <algorithm>
#include <array>
#include <cmath>

#include "base/axis.h"
#include "base/bounds.h"
#include "base/names.h"
#include "graph/arrays/resampling.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/rules.h"
#include "models/onnx/site.h"

namespace covey::onnx {
namespace {

constexpr Names<Interpolation, 3> kResizeModes = {{{"nearest", Interpolation::nearest},
                                                   {"linear", Interpolation::bilinear},
                                                   {"cubic", Interpolation::bicubic}}};

/// What becomes of one axis.
struct Stretch {
  std::int64_t axis;
  Size from;
  Size to;
  /// If the file gives one. It may differ from the sizes' ratio, since `to` is whole.
  std::optional<float> scale = std::nullopt;
};

Size scaled_size(const Size& size, float scale) {
  Bounds{1e-6, 1e6}.check("a scale", scale);
  if (size.known()) return static_cast<std::int64_t>(static_cast<float>(*size.known()) * scale);
  // A float is a whole number over a power of two.
  constexpr int kBits = 24;
  if (std::ldexp(scale, kBits / 2) != std::floor(std::ldexp(scale, kBits / 2)))
    refuse(fmt::format("scaling an open size by {}", scale));
  return size * static_cast<std::int64_t>(std::ldexp(scale, kBits)) / (std::int64_t{1} << kBits);
}

std::vector<Stretch> stretches_of(const Site& site) {
  const Sizes own = site.sizes_of_axes(0);
  const bool has_sizes = site.has(3) && site.shape(3).size() > 0;
  const Integers axes = site.get("axes", as_list(plain_order(site.shape(0).rank())));
  require_shape("the list of sizes or scales", site.shape(has_sizes ? 3 : 2), {std::ssize(axes)});
  std::vector<Stretch> all;
  for (const std::int64_t axis : axes) {
    const Size& from = own[resolve_axis(axis, site.shape(0))];
    if (has_sizes) {
      all.push_back({axis, from, site.sizes(3)[all.size()]});
    } else {
      const float scale = site.known(2).to(DType::f32).values<float>()[all.size()];
      all.push_back({axis, from, scale == 1 ? from : scaled_size(from, scale), scale});
    }
  }
  const std::string policy = site.get<std::string>("keep_aspect_ratio_policy", "stretch");
  if (!has_sizes || policy == "stretch" || all.empty()) return all;
  std::vector<float> ratios;
  for (const Stretch& each : all) {
    if (!each.from.known() || !each.to.known()) refuse("keeping the aspect ratio of open sizes");
    kCount.check("a size", std::min(*each.from.known(), *each.to.known()));
    ratios.push_back(static_cast<float>(*each.to.known()) / static_cast<float>(*each.from.known()));
  }
  const float scale = policy == "not_larger" ? std::ranges::min(ratios) : std::ranges::max(ratios);
  for (Stretch& each : all)
    each = {each.axis, each.from, std::llround(scale * static_cast<float>(*each.from.known())),
            scale};
  return all;
}

/// For each entry of the result, its place in the input.
Value places_in_input(const Site& site, const Graph& graph, const Stretch& stretch) {
  const auto as_float = [&](const Size& size) {
    return cast(size_as_value(graph, size), DType::f32);
  };
  const Value steps = cast(arange(graph, stretch.to), DType::f32);
  const Value from = as_float(stretch.from);
  const Value to = as_float(stretch.to);
  const Value scale = stretch.scale ? graph.constant(*stretch.scale) : to / from;
  const std::string mode = site.get<std::string>("coordinate_transformation_mode", "half_pixel");
  if (mode == "asymmetric") return steps / scale;
  if (mode == "align_corners") return steps * (from - 1) / maximum(to - 1, 1);
  Value centres = (steps + 0.5) / scale - 0.5;
  if (mode == "half_pixel") return centres;
  if (mode == "pytorch_half_pixel") return select(to > 1, centres, 0);
  if (mode == "half_pixel_symmetric") return centres + (from - to / scale) / 2;
  refuse("the coordinate_transformation_mode " + mode);
}

Value rounded_as_asked(const Site& site, const Value& places) {
  const std::string mode = site.get<std::string>("nearest_mode", "round_prefer_floor");
  if (mode == "floor") return places;
  if (mode == "ceil") return -floor(-places);
  if (mode == "round_prefer_ceil") return places + 0.5;
  if (mode == "round_prefer_floor") return -floor(0.5 - places);
  refuse("the nearest_mode " + mode);
}

Outputs resized(const Site& site) {
  Laid x = site.laid(0);
  Resampling how{choose(kResizeModes, "mode", site.get<std::string>("mode", "nearest")),
                 site.number("cubic_coeff_a", -0.75F)};
  how.excludes_outside = site.integer("exclude_outside", 0) != 0;
  const bool crops =
      site.get<std::string>("coordinate_transformation_mode", "") == "tf_crop_and_resize";
  for (const Stretch& stretch : stretches_of(site)) {
    if (!crops && stretch.scale.value_or(1) == 1 && steady_number(stretch.to - stretch.from) == 0) {
      // This ends a run in which an open size would have changed after all.
      Sizes sizes = sizes_of(x.value);
      sizes[x.axis(stretch.axis)] = stretch.to;
      if (!stretch.from.known()) x.value = reshape(x.value, sizes);
      continue;
    }
    if (site.integer("antialias", 0) != 0) {
      if (!stretch.from.known() || !stretch.to.known()) refuse("antialias with an open size");
      how.stretch = std::max(1.0, stretch.scale ? 1.0 / *stretch.scale
                                                : static_cast<double>(*stretch.from.known()) /
                                                      static_cast<double>(*stretch.to.known()));
      Bounds{1, 1000}.check("the factor of an antialiased reduction", how.stretch);
    }
    const Value places = places_in_input(site, x.value.graph(), stretch);
    x.value = resample(
        x.value, site.along(x, stretch.axis),
        how.interpolation == Interpolation::nearest ? rounded_as_asked(site, places) : places, how);
  }
  return {x};
}

constexpr auto kResizeOps = std::to_array<OpImport>({{"Resize", resized}});

}  // namespace

std::span<const OpImport> resize_ops() { return kResizeOps; }

}  // namespace covey::onnx
