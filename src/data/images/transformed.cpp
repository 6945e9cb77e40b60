// Sources whose images are transformed as they are read.

#include <algorithm>
#include <cmath>

#include "base/axis.h"
#include "base/checksum.h"
#include "base/random.h"
#include "data/images/drawing.h"
#include "data/images/inference.h"
#include "data/images/masks.h"
#include "data/images/options.h"
#include "data/images/recipe.h"
#include "data/images/tones.h"
#include "data/sample_reader.h"

namespace covey::data {
namespace {

void add_missing(std::vector<std::string>& names, const std::vector<std::string>& more) {
  for (const std::string& name : more) {
    if (std::ranges::find(names, name) == names.end()) names.push_back(name);
  }
}

/// All that has been asked for one field.
struct Request {
  TransformOptions options = {};
  /// Comes before the transforms.
  std::optional<Size2d> image_size = std::nullopt;
  std::vector<Transform> transforms = {};
  std::optional<Tensor> mean = std::nullopt;

  /// The transforms, with `image_size` among them.
  std::vector<Transform> steps() const {
    std::vector<Transform> all = transforms;
    if (!image_size) return all;
    const auto first = std::ranges::find_if(all, changes_size);
    auto* crop = first == all.end() ? nullptr : std::get_if<RandomResizedCrop>(&*first);
    if (crop == nullptr) {
      all.insert(all.begin(), ScaleAndCrop{*image_size});
    } else if (crop->size.height == 0 && crop->size.width == 0) {
      crop->size = *image_size;
    }
    return all;
  }

  void add(const Request& later) {
    add_missing(options.masks, later.options.masks);
    if (!later.options.masks.empty()) options.mask_fill = later.options.mask_fill;
    if (later.image_size && !image_size && transforms.empty()) {
      image_size = later.image_size;
    } else if (later.image_size) {
      transforms.emplace_back(ScaleAndCrop{*later.image_size});
    }
    transforms.insert(transforms.end(), later.transforms.begin(), later.transforms.end());
    if (later.mean) mean = later.mean;
  }
};

void check_mean(const Tensor& mean, const Field& image, std::span<const Transform> steps) {
  if (mean.shape().rank() != 3 || mean.size() == 0 || mean.shape()[2] != channels_of(image.shape))
    fail<DataError>("the mean is {}, which does not suit images of {}", mean.shape(), image.shape);
  if (!std::ranges::all_of(mean.values<float>(), [](float value) { return std::isfinite(value); }))
    fail<DataError>("the mean holds NaN or infinity");
  if (std::ranges::any_of(steps, rescales_values))
    fail<ArgumentError>("use a mean file, or normalize or standardize, but not both");
}

/// `recipe` after `earlier`, as one list where that gives the same.
ImageRecipe joined(const std::shared_ptr<const ImageRecipe>& earlier, ImageRecipe recipe) {
  if (earlier == nullptr) return recipe;
  recipe.draws += earlier->draws;
  recipe.earlier = earlier;
  if (earlier->field != recipe.field || earlier->masks != recipe.masks ||
      earlier->mask_fill != recipe.mask_fill || earlier->mean ||
      std::ranges::any_of(earlier->transforms, rescales_values)) {
    return recipe;
  }
  recipe.transforms.insert(recipe.transforms.begin(), earlier->transforms.begin(),
                           earlier->transforms.end());
  recipe.dtype = earlier->dtype;
  recipe.earlier = earlier->earlier;
  return recipe;
}

Canvas canvas_of(const Cell& cell, const Field& field) {
  if (cell.encoded.empty()) {
    const Tensor pixels = elements_of(cell, field);
    if (pixels.size() == 0) fail<DataError>("\"{}\" is empty: {}", field.name, pixels.shape());
    return Canvas(pixels);
  }
  Canvas canvas(cell.encoded, channels_of(field.shape), cell.decoding);
  const Shape shape = with_size(field.shape, canvas.size());
  if (!compatible(shape, field.shape)) {
    fail<DataError>("\"{}\" is {}, but that of other samples is {}", field.name, shape,
                    field.shape);
  }
  return canvas;
}

class TransformedReader final : public DerivedReader {
 public:
  TransformedReader(const Source& source, Request request)
      : DerivedReader(source),
        request_(std::move(request)),
        steps_(request_.steps()),
        plain_steps_(plain_counterparts(steps_)) {}

  const Request& request() const { return request_; }

  void read(const Visit& visit, std::span<std::byte* const> destinations) const override {
    Wanted wanted(destinations.size());
    for (std::size_t i = 0; i < wanted.size(); ++i) wanted[i] = destinations[i] != nullptr;
    if (!wants_transforms(wanted)) return inner().reader().read(visit, destinations);
    const Sample sample = fetch_with(visit, wanted, [&](std::size_t i, Canvas& canvas, Cell&) {
      canvas.write(destinations[i]);
    });
    at_sample(*this, visit.index, [&] {
      for (std::size_t i = 0; i < wanted.size(); ++i) {
        if (!wanted[i] || is_transformed(i)) continue;
        const Tensor tensor = elements_of(sample[i], schema().fields[i]);
        std::copy_n(tensor.bytes(), tensor.byte_size(), destinations[i]);
      }
    });
  }

  Sample fetch(const Visit& visit, const Wanted& wanted) const override {
    if (!wants_transforms(wanted)) return inner().reader().fetch(visit, wanted);
    return fetch_with(visit, wanted, [&](std::size_t i, Canvas& canvas, Cell& cell) {
      cell = {canvas.pixels().reshape(with_size(schema().fields[i].shape, canvas.size()))};
    });
  }

  Source subset(IndexList indices) const override {
    return over(inner().reader().subset(std::move(indices)));
  }

  Source reinterpreted(const Preprocessing& preprocessing) const override {
    const Source source = inner().reader().reinterpreted(preprocessing);
    return preprocessing.find<ImageRecipe>() ? source : over(source);
  }

 private:
  Source over(const Source& source) const override {
    return Source(std::make_shared<TransformedReader>(source, request_));
  }

  Schema make_schema() const override {
    Schema schema = inner().reader().schema();
    const auto& [name, masks, mask_fill] = request_.options;
    const Field& raw = require_field(inner(), name);
    for (const std::string& mask : masks) require_field(inner(), mask);
    at_place(description().name, [&] {
      Field image = field_after(steps_, raw);
      if (request_.mean) {
        check_mean(*request_.mean, image, steps_);
        image.dtype = DType::f32;
      }
      for (Field& field : schema.fields) {
        if (is_mask(field)) {
          require_mask(field, raw, mask_fill);
          field.shape = with_size(field.shape, size_of_image(image.shape));
        }
        if (field.name == name) field = image;
      }
    });
    if (const auto earlier = schema.preprocessing.find<ImageRecipe>())
      earlier_draws_ = earlier->draws;
    const std::int64_t draws = std::ranges::count_if(steps_, is_random);
    schema.preprocessing.set<ImageRecipe>(std::make_shared<ImageRecipe>(
        joined(schema.preprocessing.find<ImageRecipe>(),
               {name, masks, mask_fill, raw.dtype, steps_to_remember(raw), request_.mean, nullptr,
                draws})));
    schema.is_finite = schema.is_finite || (name == kInputField && raw.dtype == DType::u8);
    schema.is_random = schema.is_random || draws > 0;
    schema.is_cheap = false;
    schema.transforms += describe_transforms(steps_);
    if (request_.mean)
      schema.transforms += fmt::format("mean {:08x}", crc32c(bytes_of(*request_.mean)));
    return schema;
  }

  /// A crop or a pad counts pixels, so other pictures must first be brought to the size of these.
  std::vector<Transform> steps_to_remember(const Field& raw) const {
    std::vector<Transform> steps = plain_steps_;
    const auto first = std::ranges::find_if(steps, changes_size);
    const bool counts_pixels =
        first != steps.end() &&
        (std::holds_alternative<CenterCrop>(*first) || std::holds_alternative<Pad>(*first));
    if (counts_pixels && raw.shape.is_known())
      steps.insert(steps.begin(), ScaleAndCrop{size_of_image(raw.shape)});
    return steps;
  }

  bool is_mask(const Field& field) const {
    return std::ranges::count(request_.options.masks, field.name) > 0;
  }

  bool is_transformed(std::size_t index) const {
    const Field& field = schema().fields[index];
    return field.name == request_.options.field || is_mask(field);
  }

  bool wants_transforms(const Wanted& wanted) const {
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (wanted[i] && is_transformed(i)) return true;
    }
    return false;
  }

  /// Has `deliver(index, canvas, cell)` take each transformed field that is wanted. Masks need the
  /// image's size, but its pixels are decoded only if something uses them.
  template <class Deliver>
  Sample fetch_with(const Visit& visit, const Wanted& wanted, const Deliver& deliver) const {
    const std::vector<Field>& fields = inner().fields();
    const std::size_t image = find_field(inner(), request_.options.field) - fields.data();
    Wanted needed = wanted;
    needed[image] = true;
    Sample sample = inner().reader().fetch(visit, needed);
    at_sample(*this, visit.index, [&] {
      Scene scene{canvas_of(sample[image], fields[image])};
      std::vector<std::size_t> masks;
      for (std::size_t i = 0; i < fields.size(); ++i) {
        if (!wanted[i] || !is_mask(fields[i])) continue;
        scene.add_mask(canvas_of(sample[i], fields[i]), request_.options.mask_fill);
        masks.push_back(i);
      }
      apply(visit, scene);
      if (wanted[image]) deliver(image, scene.image, sample[image]);
      for (std::size_t i = 0; i < masks.size(); ++i)
        deliver(masks[i], scene.masks[i], sample[masks[i]]);
    });
    return sample;
  }

  void apply(const Visit& visit, Scene& scene) const {
    schema();
    apply_transforms(visit.key ? steps_ : plain_steps_,
                     derive_key(visit.key.value_or(0), request_.options.field), earlier_draws_,
                     scene);
    Canvas& image = scene.image;
    if (request_.mean) image.map(mean_subtracting_map(*request_.mean, image.size(), image.dtype()));
  }

  /// How many random transforms the inner source has. It is set with the schema, under its lock.
  mutable std::int64_t earlier_draws_ = 0;
  Request request_;
  std::vector<Transform> steps_;
  std::vector<Transform> plain_steps_;
};

/// One reader does all that is asked for a field, so that it can decode only what is needed.
Source transformed(const Source& source, Request request) {
  if (request.options.field == kInputField && has_mask_files(source))
    add_missing(request.options.masks, {std::string(kTargetField)});
  const auto* reader = dynamic_cast<const TransformedReader*>(&source.reader());
  if (reader == nullptr || reader->request().options.field != request.options.field ||
      (reader->request().mean && request.mean)) {
    return Source(std::make_shared<TransformedReader>(source, request));
  }
  Request both = reader->request();
  both.add(request);
  return Source(std::make_shared<TransformedReader>(reader->inner(), std::move(both)));
}

}  // namespace

Source transform(const Source& source, const std::vector<Transform>& transforms,
                 const TransformOptions& options) {
  for (const Transform& each : transforms) check_options(each);
  if (transforms.empty()) return source;
  Source result = transformed(source, {.options = options, .transforms = transforms});
  result.fields();  // A transform that does not suit the images is refused now.
  return result;
}

Source with_image_size(const Source& source, Size2d size) {
  kSide.check("image_size", size.height);
  kSide.check("image_size", size.width);
  return transformed(source, {.image_size = size});
}

Source with_mean_image(const Source& source, Tensor mean) {
  return transformed(source, {.mean = mean.to(DType::f32)});
}

Source apply_recipe(const Source& raw, const ImageRecipe& recipe) {
  const Source source = recipe.earlier ? apply_recipe(raw, *recipe.earlier) : raw;
  const Field& field = require_field(source, recipe.field);
  if (field.dtype != recipe.dtype) {
    fail<DataError>("{}: \"{}\" is {}, but the model was trained on {} images; convert it to that",
                    name_of(source), field.name, field.dtype, recipe.dtype);
  }
  Request request{
      {recipe.field, recipe.masks, recipe.mask_fill}, {}, recipe.transforms, recipe.mean};
  std::erase_if(request.options.masks,
                [&](const std::string& mask) { return find_field(source, mask) == nullptr; });
  return Source(std::make_shared<TransformedReader>(source, std::move(request)));
}

}  // namespace covey::data
