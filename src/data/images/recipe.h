#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "covey/transforms.h"

namespace covey::data {

/// What validation and prediction do to stored images.
struct ImageRecipe {
  std::string field = "x";
  std::vector<std::string> masks = {};
  std::int64_t mask_fill = 0;
  /// Of the field before `transforms`.
  DType dtype = DType::u8;
  /// None of them is random.
  std::vector<Transform> transforms = {};
  /// Subtracted last: `f32` [height, width, channels], on the scale of the stored values.
  std::optional<Tensor> mean = std::nullopt;
  /// What was done before, to another field or up to another mean.
  std::shared_ptr<const ImageRecipe> earlier = nullptr;
  /// How many random transforms training had, so that later ones draw anew. It is not saved.
  std::int64_t draws = 0;
};

/// `raw`, which has had no transforms, after those of `recipe`. Masks may be absent.
Source apply_recipe(const Source& raw, const ImageRecipe& recipe);

/// Scales the images in "x" until they just cover `size`, and cuts out their centres. A
/// `RandomResizedCrop` that is added directly to the result, or to a `subset` of it, cuts from the
/// stored picture instead, by default to this size.
Source with_image_size(const Source& source, Size2d size);

/// Subtracts `mean` from "x" after all transforms, later ones too. `u8` pixels become `f32` on the
/// scale of 0 to 1. Images of another size lose its mean for each channel.
Source with_mean_image(const Source& source, Tensor mean);

/// Each one's type and options.
std::string describe_transforms(const std::vector<Transform>& transforms);

nlohmann::ordered_json recipe_to_json(const ImageRecipe& recipe);

/// To be called within `formats::read_json`. What no recipe can hold is a `DataError`.
ImageRecipe recipe_from_json(const nlohmann::ordered_json& json);

}  // namespace covey::data
