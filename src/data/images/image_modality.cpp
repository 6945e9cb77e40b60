#include <algorithm>

#include "data/images/decoding.h"
#include "data/images/image_files.h"
#include "data/images/inference.h"
#include "data/images/options.h"
#include "data/images/recipe.h"
#include "data/modality.h"
#include "formats/json.h"

namespace covey::data {
namespace {

/// The first edition wrote none, and had none.
formats::Background unwritten_background(std::int64_t channels) {
  return channels != 0 ? formats::Background::none : formats::Background::white;
}

void save_images(const Preprocessing& preprocessing, formats::Json& json) {
  const auto [channels, background] = preprocessing.get<PictureDecoding>();
  if (channels != 0) json["channels"] = channels;
  if (background != unwritten_background(channels))
    json["background"] = covey::name_of(kBackgrounds, background);
  if (const auto recipe = preprocessing.find<ImageRecipe>())
    json["images"] = recipe_to_json(*recipe);
}

void load_images(const formats::Json& json, Preprocessing& preprocessing) {
  auto& [channels, background] = preprocessing.edit<PictureDecoding>();
  channels = json.value("channels", channels);
  if (channels != 0 && channels != 1 && channels != 3)
    fail<DataError>("the file is damaged: images cannot have {} channels", channels);
  background = json.contains("background")
                   ? choose(kBackgrounds, "background", json.at("background").get<std::string>())
                   : unwritten_background(channels);
  if (json.contains("images"))
    preprocessing.edit<ImageRecipe>() = recipe_from_json(json.at("images"));
}

Source with_recipe_of(const Source& source, const Preprocessing& wanted) {
  const auto recipe = wanted.find<ImageRecipe>();
  return recipe ? apply_recipe(source, *recipe) : source;
}

/// What a recipe does to the values of pixels, beside any mean.
std::vector<Transform> scaling_in(const ImageRecipe* recipe) {
  if (recipe == nullptr) return {};
  std::vector<Transform> steps = scaling_in(recipe->earlier.get());
  std::ranges::copy_if(recipe->transforms, std::back_inserter(steps), rescales_values);
  return steps;
}

/// Floats are taken to be scaled already.
Source with_scaling_of(const ImageRecipe* earlier, const Source& train,
                       std::vector<std::string>& warnings) {
  const ImageRecipe* own = preprocessing_of(train).find<ImageRecipe>().get();
  const std::vector<Transform> steps = scaling_in(earlier);
  const bool had_mean = earlier != nullptr && earlier->mean;
  const bool has_mean = own != nullptr && own->mean;
  if (has_mean || !scaling_in(own).empty()) {
    if (has_mean != had_mean || describe_transforms(scaling_in(own)) != describe_transforms(steps))
      warnings.emplace_back("the pictures are normalised otherwise than for the earlier model");
    return train;
  }
  const Field* field = earlier == nullptr ? nullptr : find_field(train, earlier->field);
  if (field == nullptr || field->dtype != DType::u8) return train;
  return had_mean ? with_mean_image(train, *earlier->mean)
                  : transform(train, steps, {.field = earlier->field});
}

Source inherit_pixels(const Source& train, const Inheritance& earlier,
                      std::vector<std::string>& warnings) {
  if (!earlier.has_inputs) return train;
  const auto own = preprocessing_of(train).get<PictureDecoding>();
  const formats::Background background = earlier.preprocessing->get<PictureDecoding>().background;
  Source result = train;
  if (own.channels != 0 && own.background == formats::Background::white &&
      background != own.background) {
    Preprocessing wanted = preprocessing_of(train);
    wanted.set<ImageRecipe>(nullptr);
    wanted.edit<PictureDecoding>().background = background;
    result = train.reader().reinterpreted(wanted);
  }
  return with_scaling_of(earlier.preprocessing->find<ImageRecipe>().get(), result, warnings);
}

void explain_missing_classes(const Source& source) {
  const Format& format = format_of(source);
  if (format != kPictureFormat && format != kPictureFolderFormat && format != kPictureListFormat)
    return;
  fail<DataError>(
      "{}: its pictures have no classes; put each class in a subfolder, list each path with a "
      "label, or name their masks{}",
      name_of(source), source.notes().empty() ? "" : " (" + join(source.notes(), "; ") + ")");
}

}  // namespace

const Modality kImageModality{save_images, load_images, with_recipe_of, inherit_pixels,
                              explain_missing_classes};

}  // namespace covey::data
