#include "data/images/inference.h"

#include <algorithm>

#include "base/axis.h"
#include "data/images/options.h"
#include "formats/exif.h"

namespace covey::data {
namespace {

template <class... Kinds>
bool holds_one_of(const Transform& transform) {
  return (std::holds_alternative<Kinds>(transform) || ...);
}

bool is_given(Size2d size) { return size.height != 0; }

Size2d padded(Size2d size, const Padding& padding) {
  const auto [top, bottom, left, right] = padding.cells();
  return {size.height == kAny ? kAny : top + size.height + bottom,
          size.width == kAny ? kAny : left + size.width + right};
}

Size2d cropped(Size2d size, Size2d crop) {
  const auto is_short = [](std::int64_t has, std::int64_t needs) {
    return has != kAny && has < needs;
  };
  if (is_short(size.height, crop.height) || is_short(size.width, crop.width)) {
    fail<DataError>("cannot cut [{}, {}] out of an image of {}; resize or pad it first",
                    crop.height, crop.width, Shape{size.height, size.width});
  }
  return crop;
}

struct SizeRule {
  Size2d size;

  Size2d operator()(const Resize& resize) const {
    if (is_given(resize.size)) return resize.size;
    if (size.height == kAny || size.width == kAny) return kAny;
    return covering_size(size, resize.shorter_side);
  }
  Size2d operator()(const ScaleAndCrop& crop) const { return crop.size; }
  Size2d operator()(const CenterCrop& crop) const { return cropped(size, crop.size); }
  Size2d operator()(const Pad& pad) const { return padded(size, pad.padding); }
  Size2d operator()(const RandomCrop& crop) const {
    return is_given(crop.size) ? cropped(padded(size, crop.padding), crop.size) : size;
  }
  Size2d operator()(const RandomResizedCrop& crop) const {
    return is_given(crop.size) ? crop.size : size;
  }
  Size2d operator()(const auto&) const { return size; }
};

bool changes_colour(const Transform& transform) {
  return holds_one_of<RandomBrightness, RandomContrast, RandomSaturation, RandomHue, RandomGamma>(
      transform);
}

void check_channels(const Transform& transform, std::int64_t channels) {
  if (holds_one_of<RandomSaturation, RandomHue>(transform) && channels != 1 && channels != 3)
    fail<ShapeError>("needs grey or RGB images, but these have {} channels", channels);
  const auto* normalize = std::get_if<Normalize>(&transform);
  if (normalize == nullptr) return;
  for (const std::int64_t count : {std::ssize(normalize->mean), std::ssize(normalize->deviation)}) {
    if (count == 1 || count == channels) continue;
    fail<ShapeError>("has {} numbers for images of {}; give one, or one for each channel", count,
                     count_of(channels, "channel"));
  }
}

/// Numbers meant for 0..255 would silently give nonsense.
void check_scale_of_pixels(const Transform& transform) {
  for_each_transform_option(transform, []<class Type>(const auto& row, const Type& value) {
    [[maybe_unused]] const std::string_view name = row.name;
    if constexpr (std::same_as<Type, double>) {
      if (name == "fill") kZeroToOne.check("fill, for 8-bit pixels,", value);
    } else if constexpr (std::same_as<Type, std::vector<double>>) {
      if (std::ranges::max(value) <= 1) return;
      fail<ArgumentError>("{} has {}, but 8-bit pixels count as 0 to 1; divide it by 255", name,
                          std::ranges::max(value));
    }
  });
}

bool has_image_shape(const Shape& shape) {
  return (shape.rank() == 2 || (shape.rank() == 3 && shape[2] > 0)) && shape[0] != 0 &&
         shape[1] != 0;
}

}  // namespace

bool is_random(const Transform& transform) {
  return !holds_one_of<Resize, ScaleAndCrop, CenterCrop, Pad, Normalize, Standardize>(transform);
}

bool changes_size(const Transform& transform) {
  return holds_one_of<Resize, ScaleAndCrop, CenterCrop, Pad, RandomCrop, RandomResizedCrop>(
      transform);
}

bool rescales_values(const Transform& transform) {
  return holds_one_of<Normalize, Standardize>(transform);
}

std::vector<Transform> plain_counterparts(std::span<const Transform> transforms) {
  std::vector<Transform> plain;
  for (const Transform& transform : transforms) {
    if (!is_random(transform)) plain.push_back(transform);
    if (const auto* crop = std::get_if<RandomCrop>(&transform); crop && is_given(crop->size)) {
      if (std::ranges::max(crop->padding.cells()) > 0)
        plain.emplace_back(Pad{crop->padding, crop->border, crop->fill});
      plain.emplace_back(CenterCrop{crop->size});
    }
    if (const auto* crop = std::get_if<RandomResizedCrop>(&transform); crop && is_given(crop->size))
      plain.emplace_back(ScaleAndCrop{crop->size, crop->interpolation});
  }
  return plain;
}

Size2d size_after(const Transform& transform, Size2d size) {
  const Size2d after = std::visit(SizeRule{size}, transform);
  formats::check_pixel_count(std::max<std::int64_t>(after.height, 1),
                             std::max<std::int64_t>(after.width, 1));
  return after;
}

Size2d covering_size(Size2d size, Size2d target) {
  if (target.height * size.width >= target.width * size.height)
    return {target.height, target.height * size.width / size.height};
  return {target.width * size.height / size.width, target.width};
}

void require_image(const Field& field) {
  if ((field.dtype != DType::u8 && field.dtype != DType::f32) || !has_image_shape(field.shape)) {
    fail<ShapeError>(
        "\"{}\" is {} {}, but an image is u8 or f32 [height, width, channels] or [height, width]",
        field.name, field.dtype, field.shape);
  }
}

void require_mask(const Field& mask, const Field& image, std::int64_t fill) {
  if (mask.name == image.name)
    fail<ArgumentError>("\"{}\" cannot be both the image and a mask", mask.name);
  if (!has_image_shape(mask.shape) ||
      !compatible(mask.shape.slice(0, 2), image.shape.slice(0, 2))) {
    fail<ShapeError>("the mask \"{}\" is {}, but must have the height and width of \"{}\", {}",
                     mask.name, mask.shape, image.name, image.shape);
  }
  at_place("mask_fill", [&] { Tensor::scalar(fill).to(mask.dtype); });
}

Field field_after(std::span<const Transform> transforms, Field field) {
  require_image(field);
  bool is_rescaled = false;
  for (const Transform& transform : transforms) {
    check_options(transform);
    at_place(type_of(transform), [&] {
      if (is_rescaled && changes_colour(transform))
        fail<ArgumentError>("must come before normalize and standardize");
      check_channels(transform, channels_of(field.shape));
      if (field.dtype == DType::u8) check_scale_of_pixels(transform);
      field.shape = with_size(field.shape, size_after(transform, size_of_image(field.shape)));
    });
    is_rescaled = is_rescaled || rescales_values(transform);
    if (is_rescaled) field.dtype = DType::f32;
  }
  return field;
}

}  // namespace covey::data
