#pragma once

// What the clear parts of picture files become.

#include <string_view>

#include "base/names.h"
#include "data/preparation.h"
#include "formats/image.h"

namespace covey::data {

inline constexpr Names<formats::Background, 3> kBackgrounds = {
    {{"white", formats::Background::white},
     {"black", formats::Background::black},
     {"none", formats::Background::none}}};

inline constexpr std::string_view kWhiteInkWarning =
    "the first picture is white on a clear ground, and so all white once it is laid over white; "
    "set data.background = \"black\"";

/// `source`, whose picture files are decoded so.
Source with_decoding(formats::Decoding decoding, const Source& source);

inline Source with_background_of(const Preparation& preparation, const Source& source) {
  return with_decoding({preparation.background}, source);
}

}  // namespace covey::data
