#include "data/preparation_json.h"

#include "data/backgrounds.h"
#include "data/images/recipe.h"
#include "data/tables/coding.h"

namespace covey::data {
namespace {

/// The first edition wrote none, and had none.
formats::Background unwritten_background(const Preparation& preparation) {
  return preparation.channels != 0 ? formats::Background::none : formats::Background::white;
}

}  // namespace

using formats::Json;

Json preparation_to_json(const Preparation& preparation) {
  const Preparation usual;
  Json json = Json::object();
  const auto write = [&](const char* key, auto Preparation::* member) {
    if (preparation.*member != usual.*member) json[key] = preparation.*member;
  };
  write("classes", &Preparation::classes);
  write("positive_label", &Preparation::positive_label);
  write("target_means", &Preparation::target_means);
  write("target_deviations", &Preparation::target_deviations);
  write("channels", &Preparation::channels);
  if (preparation.background != unwritten_background(preparation))
    json["background"] = covey::name_of(kBackgrounds, preparation.background);
  write("input_columns", &Preparation::input_columns);
  write("target_features", &Preparation::target_features);
  if (preparation.image_shape.rank() > 0)
    json["image_shape"] = formats::shape_to_json(preparation.image_shape);
  if (preparation.table) json["table"] = table_coding_to_json(*preparation.table);
  if (preparation.images) json["images"] = recipe_to_json(*preparation.images);
  if (preparation.before_map) json["before_map"] = preparation_to_json(*preparation.before_map);
  return json;
}

Preparation preparation_from_json(const Json& json) {
  Preparation preparation;
  const auto read = [&](const char* key, auto& member) { member = json.value(key, member); };
  read("classes", preparation.classes);
  read("positive_label", preparation.positive_label);
  read("target_means", preparation.target_means);
  read("target_deviations", preparation.target_deviations);
  read("channels", preparation.channels);
  preparation.background =
      json.contains("background")
          ? choose(kBackgrounds, "background", json.at("background").get<std::string>())
          : unwritten_background(preparation);
  read("input_columns", preparation.input_columns);
  read("target_features", preparation.target_features);
  if (preparation.channels != 0 && preparation.channels != 1 && preparation.channels != 3)
    fail<DataError>("the file is damaged: images cannot have {} channels", preparation.channels);
  if (json.contains("image_shape"))
    preparation.image_shape = formats::shape_from_json(json.at("image_shape"));
  if (json.contains("table"))
    preparation.table = std::make_shared<TableCoding>(table_coding_from_json(json.at("table")));
  if (json.contains("images"))
    preparation.images = std::make_shared<ImageRecipe>(recipe_from_json(json.at("images")));
  if (json.contains("before_map"))
    preparation.before_map =
        std::make_shared<Preparation>(preparation_from_json(json.at("before_map")));
  return preparation;
}

}  // namespace covey::data
