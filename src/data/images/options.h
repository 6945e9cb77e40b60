#pragma once

// The names and bounds of transforms and their options, for configs, saved models and Python.

#include <concepts>
#include <tuple>

#include "base/bounds.h"
#include "base/names.h"
#include "covey/transforms.h"
#include "formats/image.h"

namespace covey::data {

inline constexpr Names<Interpolation, 3> kInterpolations = {{{"bilinear", Interpolation::bilinear},
                                                             {"bicubic", Interpolation::bicubic},
                                                             {"nearest", Interpolation::nearest}}};
inline constexpr Names<Border, 3> kBorders = {
    {{"constant", Border::constant}, {"edge", Border::edge}, {"reflect", Border::reflect}}};

template <class Kind, class Type>
struct Option {
  const char* name;
  Type Kind::* member;
  /// Of each number in it.
  Bounds bounds = kFinite;
};

template <class Kind, class Type, class... More>
Option(const char*, Type Kind::*, More...) -> Option<Kind, Type>;

template <class Kind, class... Kinds>
concept OneOf = (std::same_as<Kind, Kinds> || ...);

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

/// A tuple of `Option`s, in the order of the struct.
template <class Kind>
constexpr auto options_of() {
  const auto with_border = []<class Own, class... Types>(Option<Own, Types>... others) {
    return std::tuple(others..., Option{"border", &Own::border},
                      Option{"fill", &Own::fill, kPixelValue});
  };
  if constexpr (std::same_as<Kind, Resize>) {
    return std::tuple(Option{"size", &Kind::size, kSideOrZero},
                      Option{"shorter_side", &Kind::shorter_side, kSideOrZero},
                      Option{"interpolation", &Kind::interpolation});
  } else if constexpr (std::same_as<Kind, ScaleAndCrop>) {
    return std::tuple(Option{"size", &Kind::size, kSide},
                      Option{"interpolation", &Kind::interpolation});
  } else if constexpr (std::same_as<Kind, CenterCrop>) {
    return std::tuple(Option{"size", &Kind::size, kSide});
  } else if constexpr (std::same_as<Kind, Pad>) {
    return with_border(Option{"padding", &Kind::padding, kSideOrZero});
  } else if constexpr (std::same_as<Kind, RandomCrop>) {
    return with_border(Option{"size", &Kind::size, kSideOrZero},
                       Option{"padding", &Kind::padding, kSideOrZero});
  } else if constexpr (std::same_as<Kind, RandomResizedCrop>) {
    return std::tuple(Option{"size", &Kind::size, kSideOrZero},
                      Option{"area", &Kind::area, kShareOfArea},
                      Option{"ratio", &Kind::ratio, kRatioOfSides},
                      Option{"interpolation", &Kind::interpolation});
  } else if constexpr (std::same_as<Kind, RandomFlip>) {
    return std::tuple(Option{"horizontal", &Kind::horizontal, kZeroToOne},
                      Option{"vertical", &Kind::vertical, kZeroToOne});
  } else if constexpr (std::same_as<Kind, RandomRotation>) {
    return with_border(Option{"degrees", &Kind::degrees, Bounds{-360, 360}});
  } else if constexpr (std::same_as<Kind, RandomShift>) {
    return with_border(Option{"horizontal", &Kind::horizontal, Bounds{-1, 1}},
                       Option{"vertical", &Kind::vertical, Bounds{-1, 1}});
  } else if constexpr (std::same_as<Kind, RandomShear>) {
    return with_border(Option{"degrees", &Kind::degrees, Bounds{-89, 89}});
  } else if constexpr (std::same_as<Kind, RandomZoom>) {
    return with_border(Option{"amount", &Kind::amount, Bounds{-0.99, 100}});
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

/// Calls `function(name, value, bounds)` for each option of a `Transform`, which may be const.
template <class AnyTransform, class Function>
void for_each_option(AnyTransform& transform, const Function& function) {
  std::visit(
      [&]<class Kind>(Kind& kind) {
        std::apply(
            [&](const auto&... option) {
              (function(option.name, kind.*option.member, option.bounds), ...);
            },
            options_of<std::remove_const_t<Kind>>());
      },
      transform);
}

/// Such as "random_flip".
std::string type_of(const Transform& transform);

/// The transform of that type, with its defaults. Otherwise an `ArgumentError` suggests one.
Transform transform_of_type(std::string_view type);

/// Throws an `ArgumentError` that names the transform if an option is not allowed.
void check_options(const Transform& transform);

}  // namespace covey::data
