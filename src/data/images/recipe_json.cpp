#include <algorithm>
#include <cmath>

#include "data/images/inference.h"
#include "data/images/options.h"
#include "data/images/recipe.h"
#include "formats/json.h"

namespace covey::data {
namespace {

using formats::Json;

constexpr Names<DType, 2> kImageTypes = {{{"u8", DType::u8}, {"f32", DType::f32}}};

Json encoded(const auto& value) { return value; }
Json encoded(const Size2d& size) { return {size.height, size.width}; }
Json encoded(const Range& range) { return {range.low, range.high}; }
Json encoded(const Padding& padding) { return padding.cells(); }
Json encoded(const Interpolation& choice) { return name_of_choice(choice); }
Json encoded(const Border& choice) { return name_of_choice(choice); }

/// The JSON library would convert any number, even one that does not fit.
std::int64_t integer_of(const Json& json) {
  if (!json.is_number_integer())
    fail<DataError>("expected a whole number, not {}", formats::write_json(json));
  return json.get<std::int64_t>();
}

void decode(const Json& json, auto& value) { json.get_to(value); }
void decode(const Json& json, std::int64_t& number) { number = integer_of(json); }
void decode(const Json& json, Size2d& size) {
  size = {integer_of(json.at(0)), integer_of(json.at(1))};
}
void decode(const Json& json, Range& range) {
  range = {json.at(0).get<double>(), json.at(1).get<double>()};
}
void decode(const Json& json, Padding& padding) {
  padding = {integer_of(json.at(0)), integer_of(json.at(1)), integer_of(json.at(2)),
             integer_of(json.at(3))};
}
void decode(const Json& json, Interpolation& choice) {
  choice = choose(choices_of(Of<Interpolation>()), "interpolation", json.get<std::string>());
}
void decode(const Json& json, Border& choice) {
  choice = choose(choices_of(Of<Border>()), "border", json.get<std::string>());
}

Json transform_to_json(const Transform& transform) {
  Json json = {{"type", type_of(transform)}};
  for_each_transform_option(
      transform, [&](const auto& row, const auto& value) { json[row.name] = encoded(value); });
  return json;
}

Transform transform_from_json(const Json& json) {
  Transform transform = transform_of_type(json.at("type").get<std::string>());
  if (is_random(transform)) fail<DataError>("{} is random", type_of(transform));
  for_each_transform_option(
      transform, [&](const auto& row, auto& value) { decode(json.at(row.name), value); });
  check_options(transform);
  return transform;
}

Tensor mean_from_json(const Json& json) {
  const Json& sizes = json.at("shape");
  const Shape shape{integer_of(sizes.at(0)), integer_of(sizes.at(1)), integer_of(sizes.at(2))};
  for (const std::int64_t size : shape) kSide.check("a size of the mean", size);
  const auto values = json.at("values").get<std::vector<double>>();
  for (const double value : values) kPixelValue.check("a value of the mean", value);
  return Tensor(shape, values).to(DType::f32);
}

ImageRecipe decode_recipe(const Json& json) {
  ImageRecipe recipe{json.at("field").get<std::string>(),
                     json.at("masks").get<std::vector<std::string>>(),
                     integer_of(json.at("mask_fill")),
                     choose(kImageTypes, "image type", json.at("dtype").get<std::string>())};
  for (const Json& transform : json.at("transforms").get_ref<const Json::array_t&>())
    recipe.transforms.push_back(transform_from_json(transform));
  if (json.contains("mean")) recipe.mean = mean_from_json(json.at("mean"));
  if (json.contains("earlier"))
    recipe.earlier = std::make_shared<ImageRecipe>(decode_recipe(json.at("earlier")));
  return recipe;
}

}  // namespace

std::string describe_transforms(const std::vector<Transform>& transforms) {
  std::string text;
  for (const Transform& transform : transforms)
    text += formats::write_json(transform_to_json(transform));
  return text;
}

Json recipe_to_json(const ImageRecipe& recipe) {
  Json json = {{"field", recipe.field},
               {"masks", recipe.masks},
               {"mask_fill", recipe.mask_fill},
               {"dtype", to_string(recipe.dtype)},
               {"transforms", Json::array()}};
  for (const Transform& transform : recipe.transforms)
    json["transforms"].push_back(transform_to_json(transform));
  if (recipe.mean) {
    const std::span values = recipe.mean->values<float>();
    json["mean"] = {{"shape", formats::shape_to_json(recipe.mean->shape())},
                    {"values", std::vector(values.begin(), values.end())}};
  }
  if (recipe.earlier) json["earlier"] = recipe_to_json(*recipe.earlier);
  return json;
}

ImageRecipe recipe_from_json(const Json& json) {
  try {
    return decode_recipe(json);
  } catch (const Error& error) {
    fail<DataError>("its image transforms are damaged: {}", error.what());
  }
}

}  // namespace covey::data
