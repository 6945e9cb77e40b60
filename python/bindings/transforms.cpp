#include "conversions.h"
#include "data/images/options.h"

namespace covey::python {
namespace {

/// How an option of `Type` is given in Python, and how it is shown there.
template <class Type>
struct Spelling {
  using Given = Type;
  static Type take(const Given& given) { return given; }
  static Type show(const Type& value) { return value; }
};

template <>
struct Spelling<Size2d> {
  using Given = Numbers;
  static Size2d take(const Given& given) { return to_size(given); }
  static auto show(const Size2d& size) { return std::pair(size.height, size.width); }
};

template <>
struct Spelling<Padding> {
  using Given = PaddingLike;
  static Padding take(const Given& given) { return to_padding(given); }
  static auto show(const Padding& padding) {
    return std::vector(padding.cells().begin(), padding.cells().end());
  }
};

template <>
struct Spelling<data::Range> {
  using Given = std::variant<double, std::pair<double, double>>;
  static data::Range take(const Given& given) {
    if (const auto* most = std::get_if<double>(&given)) return *most;
    return std::make_from_tuple<data::Range>(std::get<1>(given));
  }
  static auto show(const data::Range& range) { return std::pair(range.low, range.high); }
};

template <>
struct Spelling<std::vector<double>> {
  using Given = std::variant<std::vector<double>, double>;
  static std::vector<double> take(const Given& given) {
    if (const auto* lone = std::get_if<double>(&given)) return {*lone};
    return std::get<0>(given);
  }
  static auto show(const std::vector<double>& numbers) { return numbers; }
};

template <class Enum>
  requires std::is_enum_v<Enum>
struct Spelling<Enum> {
  using Given = Named<Enum>;
  static Enum take(const Given& given) { return to_enum(given); }
  static std::string show(data::Border border) { return name_of(data::kBorders, border); }
  static std::string show(data::Interpolation kind) { return name_of(data::kInterpolations, kind); }
};

template <class Kind, class Type>
void bind_option(nb::class_<Kind>& type, const char* name, Type Kind::* member) {
  type.def_prop_rw(
      name, [=](const Kind& self) { return Spelling<Type>::show(self.*member); },
      [=](Kind& self, const typename Spelling<Type>::Given& given) {
        self.*member = Spelling<Type>::take(given);
      });
}

/// As `bind_record`, for options that Python spells otherwise than C++.
template <class Kind, class... Types>
void bind_options(nb::class_<Kind> type, std::tuple<data::Option<Kind, Types>...> all) {
  const auto bind = [&](data::Option<Kind, Types>... options) {
    [[maybe_unused]] const Kind defaults;
    type.def(
        "__init__",
        [](Kind* self, const typename Spelling<Types>::Given&... given) {
          Kind kind{Spelling<Types>::take(given)...};
          data::check_options(kind);
          new (self) Kind(std::move(kind));
        },
        (nb::arg(options.name) = Spelling<Types>::show(defaults.*options.member))...);
    (bind_option(type, options.name, options.member), ...);
    type.def("__repr__", [=](nb::handle self) { return represent(self, {options.name...}); });
    type.def(
        "__reduce__",
        [=](nb::handle self) {
          return nb::make_tuple(self.type(), nb::make_tuple(self.attr(options.name)...));
        },
        nb::sig("def __reduce__(self) -> tuple[object, ...]"));
  };
  std::apply(bind, all);
}

template <class Kind>
void bind_kind(nb::module_& module, const char* name, const char* doc) {
  bind_options(nb::class_<Kind>(module, name, doc), data::options_of<Kind>());
}

void bind_geometry(nb::module_& module) {
  using namespace data;
  bind_kind<Resize>(module, "Resize",
                    "Scales to exactly `size`, or else in proportion to a `shorter_side`.");
  bind_kind<ScaleAndCrop>(module, "ScaleAndCrop",
                          "Scales until the image just covers `size`, and cuts out its centre.");
  bind_kind<CenterCrop>(module, "CenterCrop", "Cuts `size` out of the centre.");
  bind_kind<Pad>(module, "Pad",
                 "Adds pixels: a number, (height, width) or (top, bottom, left, right).");
  bind_kind<RandomCrop>(module, "RandomCrop",
                        "Pads, and cuts out `size` anywhere. By default the image keeps its size.");
  bind_kind<RandomResizedCrop>(
      module, "RandomResizedCrop",
      "Cuts out a share of the `area` whose width is `ratio` times its height, and scales it to "
      "`size`: by default the source's image_size, or else the image's own.");
  bind_kind<RandomFlip>(module, "RandomFlip",
                        "Swaps left and right, and top and bottom, with these probabilities.");
  bind_kind<RandomRotation>(module, "RandomRotation",
                            "Turns anticlockwise by `degrees`: (low, high), or up to a number "
                            "either way.");
  bind_kind<RandomShift>(module, "RandomShift",
                         "Moves right and down by shares of the width and the height.");
  bind_kind<RandomShear>(module, "RandomShear", "Leans the top to the right by `degrees`.");
  bind_kind<RandomZoom>(module, "RandomZoom", "Magnifies the centre by 1 + `amount`.");
}

void bind_tones(nb::module_& module) {
  using namespace data;
  bind_kind<RandomBrightness>(module, "RandomBrightness", "Multiplies each value by 1 + `amount`.");
  bind_kind<RandomContrast>(module, "RandomContrast",
                            "Multiplies distances from the image's mean grey by 1 + `amount`.");
  bind_kind<RandomSaturation>(module, "RandomSaturation",
                              "Multiplies each colour's distance from its grey by 1 + `amount`.");
  bind_kind<RandomHue>(module, "RandomHue", "Moves each hue by `amount` of a full turn.");
  bind_kind<RandomGamma>(module, "RandomGamma", "Raises each value to the power of 1 + `amount`.");
  bind_kind<RandomErasing>(
      module, "RandomErasing",
      "Paints over a share of the `area` whose width is `ratio` times its height.");
  bind_kind<Normalize>(module, "Normalize",
                       "(value - mean) / deviation as float32, with 8-bit pixels taken as 0 to 1.");
  bind_kind<Standardize>(module, "Standardize",
                         "Gives each image a mean of 0 and a deviation of 1, as float32.");
}

}  // namespace

void bind_transforms(nb::module_& data) {
  nb::enum_<data::Interpolation>(data, "Interpolation",
                                 "How images are scaled. Bilinear and bicubic are antialiased.")
      .value("bilinear", data::Interpolation::bilinear)
      .value("bicubic", data::Interpolation::bicubic)
      .value("nearest", data::Interpolation::nearest);
  nb::enum_<data::Border>(data, "Border",
                          "What lies beyond an image: `fill`, its outermost pixels, or its mirror.")
      .value("constant", data::Border::constant)
      .value("edge", data::Border::edge)
      .value("reflect", data::Border::reflect);
  bind_geometry(data);
  bind_tones(data);

  using Transforms = std::vector<data::Transform>;
  using Seed = std::optional<std::int64_t>;
  data.def(
      "transform",
      [](const SourceLike& given, const Transforms& transforms, const std::string& field,
         const Patterns& masks, std::int64_t mask_fill) {
        const data::Source source = to_source(given);
        return without_gil([&] {
          return data::transform(source, transforms, {field, to_patterns(masks), mask_fill});
        });
      },
      "source"_a, "transforms"_a, nb::kw_only(), "field"_a = "x", "masks"_a = nb::tuple(),
      "mask_fill"_a = 0,
      "`source` with `transforms` applied to each image as it is read. The fields named in `masks` "
      "are cut, scaled and moved in the same way. Validation and prediction get no random draws.");
  data.def(
      "transform_image",
      [](const ArrayLike& array, const Transforms& transforms, Seed seed) {
        const Tensor image = to_tensor(array);
        return without_gil([&] { return data::transform_image(image, transforms, seed); });
      },
      "image"_a, "transforms"_a, "seed"_a = nb::none(),
      "One image after `transforms`: with the draws of `seed`, or without one as for validation.");
  data.def(
      "transform_sample",
      [](const NamedArrays& arrays, const Transforms& transforms, Seed seed,
         const std::string& field, const Patterns& masks, std::int64_t mask_fill) {
        const NamedTensors sample = to_tensors(arrays);
        return without_gil([&] {
          return data::transform_sample(sample, transforms, seed,
                                        {field, to_patterns(masks), mask_fill});
        });
      },
      "sample"_a, "transforms"_a, "seed"_a = nb::none(), nb::kw_only(), "field"_a = "x",
      "masks"_a = nb::tuple(), "mask_fill"_a = 0,
      "As transform_image, for the image and the masks in a dict of arrays.");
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
