// Decoding and transforms for images that are in no source.

#include "base/fail.h"
#include "base/random.h"
#include "base/wording.h"
#include "data/images/drawing.h"
#include "data/images/inference.h"
#include "graph/ops/rules.h"

namespace covey::data {
namespace {

Tensor tensor_named(const NamedTensors& sample, const std::string& name) {
  const auto found = sample.find(name);
  if (found == sample.end())
    fail<ArgumentError>("the sample has no \"{}\"; {}", name, suggest(name, keys_of(sample)));
  return found->second.to(graph_dtype(found->second.dtype()));
}

}  // namespace

NamedTensors transform_sample(const NamedTensors& sample, const std::vector<Transform>& transforms,
                              std::optional<std::int64_t> seed, const TransformOptions& options) {
  const Tensor image = tensor_named(sample, options.field);
  const Field field{options.field, image.dtype(), image.shape()};
  field_after(transforms, field);
  Scene scene{Canvas(image)};
  for (const std::string& name : options.masks) {
    const Tensor mask = tensor_named(sample, name);
    require_mask({name, mask.dtype(), mask.shape()}, field, options.mask_fill);
    scene.add_mask(Canvas(mask), options.mask_fill);
  }
  apply_transforms(seed ? transforms : plain_counterparts(transforms),
                   derive_key(seed.value_or(0), "transforms"), 0, scene);

  NamedTensors result = sample;
  const auto deliver = [&](const std::string& name, Canvas& canvas) {
    // Always in memory of its own, so that the caller may write to it whatever was drawn.
    Tensor& tensor = result[name];
    tensor = Tensor::uninitialized(canvas.dtype(), with_size(tensor.shape(), canvas.size()));
    canvas.write(tensor.mutable_bytes());
  };
  deliver(options.field, scene.image);
  for (std::size_t i = 0; i < options.masks.size(); ++i) deliver(options.masks[i], scene.masks[i]);
  return result;
}

Tensor transform_image(const Tensor& image, const std::vector<Transform>& transforms,
                       std::optional<std::int64_t> seed) {
  return transform_sample({{"image", image}}, transforms, seed, {.field = "image"}).at("image");
}

Tensor decode_image(std::string_view bytes, std::int64_t channels) {
  return at_place("the image", [&] {
    return formats::decode_image(bytes, channels == 0 ? formats::image_shape(bytes)[2] : channels);
  });
}

}  // namespace covey::data
