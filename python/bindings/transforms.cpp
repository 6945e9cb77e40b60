#include "keywords.h"

namespace covey::python {
namespace {

void bind_geometry(nb::module_& module) {
  using namespace data;
  bind_record<Resize>(module, "Resize",
                      "Scales to exactly `size`, or else in proportion to a `shorter_side`.");
  bind_record<ScaleAndCrop>(module, "ScaleAndCrop",
                            "Scales until the image just covers `size`, and cuts out its centre.");
  bind_record<CenterCrop>(module, "CenterCrop", "Cuts `size` out of the centre.");
  bind_record<Pad>(module, "Pad",
                   "Adds pixels: a number, (height, width) or (top, bottom, left, right).");
  bind_record<RandomCrop>(
      module, "RandomCrop",
      "Pads, and cuts out `size` anywhere. By default the image keeps its size.");
  bind_record<RandomResizedCrop>(
      module, "RandomResizedCrop",
      "Cuts out a share of the `area` whose width is `ratio` times its height, and scales it to "
      "`size`: by default the source's image_size, or else the image's own.");
  bind_record<RandomFlip>(module, "RandomFlip",
                          "Swaps left and right, and top and bottom, with these probabilities.");
  bind_record<RandomRotation>(module, "RandomRotation",
                              "Turns anticlockwise by `degrees`: (low, high), or up to a number "
                              "either way.");
  bind_record<RandomShift>(module, "RandomShift",
                           "Moves right and down by shares of the width and the height.");
  bind_record<RandomShear>(module, "RandomShear", "Leans the top to the right by `degrees`.");
  bind_record<RandomZoom>(module, "RandomZoom", "Magnifies the centre by 1 + `amount`.");
}

void bind_tones(nb::module_& module) {
  using namespace data;
  bind_record<RandomBrightness>(module, "RandomBrightness",
                                "Multiplies each value by 1 + `amount`.");
  bind_record<RandomContrast>(module, "RandomContrast",
                              "Multiplies distances from the image's mean grey by 1 + `amount`.");
  bind_record<RandomSaturation>(module, "RandomSaturation",
                                "Multiplies each colour's distance from its grey by 1 + `amount`.");
  bind_record<RandomHue>(module, "RandomHue", "Moves each hue by `amount` of a full turn.");
  bind_record<RandomGamma>(module, "RandomGamma",
                           "Raises each value to the power of 1 + `amount`.");
  bind_record<RandomErasing>(
      module, "RandomErasing",
      "Paints over a share of the `area` whose width is `ratio` times its height.");
  bind_record<Normalize>(
      module, "Normalize",
      "(value - mean) / deviation as float32, with 8-bit pixels taken as 0 to 1.");
  bind_record<Standardize>(module, "Standardize",
                           "Gives each image a mean of 0 and a deviation of 1, as float32.");
}

}  // namespace

void bind_transforms(nb::module_& data) {
  data.attr("Interpolation") = nb::type<Interpolation>();
  bind_enum<data::Border>(
      data, "Border", "What lies beyond an image: `fill`, its outermost pixels, or its mirror.");
  bind_geometry(data);
  bind_tones(data);

  using Transforms = std::vector<data::Transform>;
  using Seed = std::optional<std::int64_t>;
  define(
      data, "transform",
      [](const SourceLike& given, const Transforms& transforms,
         const data::TransformOptions& options) {
        const data::Source source = to_source(given);
        return without_gil([&] { return data::transform(source, transforms, options); });
      },
      "`source` with `transforms` applied to each image as it is read. The fields named in `masks` "
      "are cut, scaled and moved in the same way. Validation and prediction get no random draws.",
      "source"_a, "transforms"_a);
  data.def(
      "transform_image",
      [](const ArrayLike& array, const Transforms& transforms, Seed seed) {
        const Tensor image = to_tensor(array);
        return without_gil([&] { return data::transform_image(image, transforms, seed); });
      },
      "image"_a, "transforms"_a, "seed"_a = nb::none(),
      "One image after `transforms`: with the draws of `seed`, or without one as for validation.");
  define(
      data, "transform_sample",
      [](const NamedArrays& arrays, const Transforms& transforms, Seed seed,
         const data::TransformOptions& options) {
        const NamedTensors sample = to_tensors(arrays);
        return without_gil(
            [&] { return data::transform_sample(sample, transforms, seed, options); });
      },
      "As transform_image, for the image and the masks in a dict of arrays.", "sample"_a,
      "transforms"_a, "seed"_a = nb::none());
  data.def(
      "decode_image",
      [](const nb::bytes& bytes, std::int64_t channels) {
        const std::string_view contents(bytes.c_str(), bytes.size());
        return without_gil([&] { return data::decode_image(contents, channels); });
      },
      "bytes"_a, "channels"_a = 0,
      "The upright pixels in the bytes of a picture file. `channels` is 1 or 3; by default 1 "
      "if the picture is grey.");
}

}  // namespace covey::python
