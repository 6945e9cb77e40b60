#pragma once

// The names and bounds of transforms and their options, for configs, saved models and Python.

#include "base/options.h"
#include "covey/transforms.h"
#include "formats/image.h"
#include "graph/arrays/resampling.h"

namespace covey::data {

constexpr Names<Border, 3> choices_of(Of<Border>) {
  return {{{"constant", Border::constant}, {"edge", Border::edge}, {"reflect", Border::reflect}}};
}

Names<Transform, std::variant_size_v<Transform>> choices_of(Of<Transform>);

inline constexpr Bounds kSide{1, formats::kMostPixels};
inline constexpr Bounds kSideOrZero{0, formats::kMostPixels};
inline constexpr Bounds kShareOfArea{.low = 0, .high = 1, .low_allowed = false};
inline constexpr Bounds kRatioOfSides{1e-3, 1e3};
inline constexpr Bounds kPixelValue{-1e30, 1e30};

/// Of a transform whose only option is an `amount`.
template <class Kind>
constexpr Bounds amount_bounds() {
  if constexpr (std::same_as<Kind, RandomHue>) return {-0.5, 0.5};
  return {.low = -1, .high = 100, .low_allowed = !std::same_as<Kind, RandomGamma>};
}

constexpr auto options_of(Of<TransformOptions>) {
  return std::tuple(Option{"field", &TransformOptions::field},
                    Option{"masks", &TransformOptions::masks},
                    Option{"mask_fill", &TransformOptions::mask_fill});
}

template <class Kind>
constexpr auto with_border(auto... others) {
  return std::tuple(others..., Option{"border", &Kind::border},
                    Option{"fill", &Kind::fill, kPixelValue});
}

template <class Kind>
concept TransformKind = requires { Transform(std::in_place_type<Kind>); };

template <TransformKind Kind>
constexpr auto options_of(Of<Kind>) {
  if constexpr (std::same_as<Kind, Resize>) {
    return std::tuple(Option{"size", &Kind::size, kSideOrZero, kOptional},
                      Option{"shorter_side", &Kind::shorter_side, kSideOrZero},
                      Option{"interpolation", &Kind::interpolation});
  } else if constexpr (std::same_as<Kind, ScaleAndCrop>) {
    return std::tuple(Option{"size", &Kind::size, kSide, kRequired},
                      Option{"interpolation", &Kind::interpolation});
  } else if constexpr (std::same_as<Kind, CenterCrop>) {
    return std::tuple(Option{"size", &Kind::size, kSide, kRequired});
  } else if constexpr (std::same_as<Kind, Pad>) {
    return with_border<Kind>(Option{"padding", &Kind::padding, kSideOrZero});
  } else if constexpr (std::same_as<Kind, RandomCrop>) {
    return with_border<Kind>(Option{"size", &Kind::size, kSideOrZero, kOptional},
                             Option{"padding", &Kind::padding, kSideOrZero});
  } else if constexpr (std::same_as<Kind, RandomResizedCrop>) {
    return std::tuple(Option{"size", &Kind::size, kSideOrZero, kOptional},
                      Option{"area", &Kind::area, kShareOfArea},
                      Option{"ratio", &Kind::ratio, kRatioOfSides},
                      Option{"interpolation", &Kind::interpolation});
  } else if constexpr (std::same_as<Kind, RandomFlip>) {
    return std::tuple(Option{"horizontal", &Kind::horizontal, kZeroToOne},
                      Option{"vertical", &Kind::vertical, kZeroToOne});
  } else if constexpr (std::same_as<Kind, RandomRotation>) {
    return with_border<Kind>(Option{"degrees", &Kind::degrees, Bounds{-360, 360}});
  } else if constexpr (std::same_as<Kind, RandomShift>) {
    return with_border<Kind>(Option{"horizontal", &Kind::horizontal, Bounds{-1, 1}},
                             Option{"vertical", &Kind::vertical, Bounds{-1, 1}});
  } else if constexpr (std::same_as<Kind, RandomShear>) {
    return with_border<Kind>(Option{"degrees", &Kind::degrees, Bounds{-89, 89}});
  } else if constexpr (std::same_as<Kind, RandomZoom>) {
    return with_border<Kind>(Option{"amount", &Kind::amount, Bounds{-0.99, 100}});
  } else if constexpr (std::same_as<Kind, RandomErasing>) {
    return std::tuple(Option{"probability", &Kind::probability, kZeroToOne},
                      Option{"area", &Kind::area, kShareOfArea},
                      Option{"ratio", &Kind::ratio, kRatioOfSides},
                      Option{"fill", &Kind::fill, kPixelValue});
  } else if constexpr (std::same_as<Kind, Normalize>) {
    return std::tuple(Option{"mean", &Kind::mean, Bounds{-1e15, 1e15}},
                      Option{"deviation", &Kind::deviation, Bounds{1e-15, 1e15}});
  } else if constexpr (std::same_as<Kind, Standardize>) {
    return std::tuple();
  } else {
    return std::tuple(Option{"amount", &Kind::amount, amount_bounds<Kind>()});
  }
}

/// Calls `function(row, value)` for each option of a `Transform`, which may be const.
template <class AnyTransform, class Function>
void for_each_transform_option(AnyTransform& transform, const Function& function) {
  std::visit([&](auto& kind) { for_each_option(kind, function); }, transform);
}

/// Such as "random_flip".
inline std::string type_of(const Transform& transform) { return name_of_choice(transform); }

/// The transform of that type, with its defaults. Otherwise an `ArgumentError` suggests one.
Transform transform_of_type(std::string_view type);

/// Throws an `ArgumentError` that names the transform if an option is not allowed.
void check_options(const Transform& transform);

}  // namespace covey::data
