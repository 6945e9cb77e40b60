#pragma once

// What the clear parts of picture files become.

#include <string_view>

#include "base/names.h"
#include "data/sample_reader.h"
#include "formats/image.h"

namespace covey::data {

/// A part of a `Preprocessing`: how picture files are decoded.
struct PictureDecoding {
  /// 0 if there were none.
  std::int64_t channels = 0;
  /// What shows through their clear parts.
  formats::Background background = formats::Background::white;
};

inline std::int64_t channels_in(const Preprocessing& preprocessing) {
  return preprocessing.get<PictureDecoding>().channels;
}

/// A reader whose samples may be picture files.
class PictureReader : public SampleReader {
 public:
  using SampleReader::SampleReader;

  Source in_first_edition() const final;
};

inline constexpr Names<formats::Background, 3> kBackgrounds = {
    {{"white", formats::Background::white},
     {"black", formats::Background::black},
     {"none", formats::Background::none}}};

inline constexpr std::string_view kWhiteInkWarning =
    "the first picture is white on a clear ground, and so all white once it is laid over white; "
    "set data.background = \"black\"";

/// `source`, whose picture files are decoded so.
Source with_decoding(formats::Decoding decoding, const Source& source);

inline Source with_background_of(const Preprocessing& preprocessing, const Source& source) {
  return with_decoding({preprocessing.get<PictureDecoding>().background}, source);
}

}  // namespace covey::data
