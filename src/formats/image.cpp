#include "formats/image.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "formats/image_codecs.h"

namespace covey::formats {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kJpeg = "JPEG";
constexpr std::string_view kPng = "PNG";

struct Signature {
  std::string_view format;
  /// "?" stands for any byte.
  std::string_view start;
};

constexpr auto kSignatures = std::array{
    Signature{kJpeg, "\xFF\xD8\xFF"},
    Signature{kPng, "\x89PNG\r\n\x1A\n"},
    Signature{"GIF", "GIF87a"},
    Signature{"GIF", "GIF89a"},
    Signature{"WebP", "RIFF????WEBP"},
    Signature{"BMP", "BM????\0\0\0\0???\0?\0\0\0"sv},
    Signature{"TIFF", "II*\0"sv},
    Signature{"TIFF", "MM\0*"sv},
    Signature{"TIFF", "II+\0"sv},
    Signature{"TIFF", "MM\0+"sv},
    Signature{"HEIC", "????ftyphei"},
    Signature{"HEIC", "????ftyphev"},
    Signature{"HEIC", "????ftypmif1"},
    Signature{"HEIC", "????ftypmsf1"},
    Signature{"AVIF", "????ftypavi"},
    Signature{"Canon raw", "????ftypcrx "},
    Signature{"JPEG 2000", "\0\0\0\x0CjP  "sv},
    Signature{"JPEG 2000", "\xFF\x4F\xFF\x51"},
    Signature{"JPEG XL", "\0\0\0\x0CJXL "sv},
    Signature{"JPEG XL", "\xFF\x0A"},
    Signature{"Photoshop", "8BPS\0"sv},
    Signature{"OpenEXR", "v/1\x01"},
    Signature{"Netpbm", "P4\n"},
    Signature{"Netpbm", "P5\n"},
    Signature{"Netpbm", "P6\n"},
};

struct Codec {
  std::string_view format;
  ImageHeader (*read_header)(std::string_view);
  /// Null for JPEG, which is decoded in part.
  Tensor (*decode)(std::string_view, Background) = nullptr;
};

constexpr auto kCodecs = std::array{Codec{kJpeg, read_jpeg_header},
                                    Codec{kPng, read_png_header, decode_png},
                                    Codec{"WebP", read_webp_header, decode_webp},
                                    Codec{"GIF", read_gif_header, decode_gif},
                                    Codec{"BMP", read_bmp_header, decode_bmp},
                                    Codec{"TIFF", read_tiff_header, decode_tiff}};

const Codec& codec_of(std::string_view bytes) {
  const std::string_view format = image_format(bytes);
  if (const auto* codec = std::ranges::find(kCodecs, format, &Codec::format);
      codec != kCodecs.end())
    return *codec;
  if (bytes.empty()) fail<DataError>("it is empty, and should be a picture");
  if (format.empty()) fail<DataError>("it is not a picture; Covey reads {}", kReadableImages);
  fail<DataError>("its format is {}, which Covey does not read; convert it to JPEG or PNG", format);
}

ImageHeader read_image_header(std::string_view bytes) { return codec_of(bytes).read_header(bytes); }

/// Grey is the luma of ITU-R 601.
Tensor with_channels(const Tensor& image, std::int64_t channels) {
  if (image.shape()[2] == channels) return image;
  Tensor result = Tensor::uninitialized(DType::u8, image.shape().with(2, channels));
  const std::span from = image.values<std::uint8_t>();
  const std::span to = result.mutable_values<std::uint8_t>();
  if (channels == 3) {
    for (std::size_t i = 0; i < from.size(); ++i) std::fill_n(&to[3 * i], 3, from[i]);
    return result;
  }
  for (std::size_t i = 0; i < to.size(); ++i)
    to[i] = (19595 * from[3 * i] + 38470 * from[3 * i + 1] + 7471 * from[3 * i + 2] + 32768) >> 16;
  return result;
}

ImagePart decode(std::string_view bytes, const ImageHeader& header, std::int64_t channels,
                 const Box& box, Decoding decoding) {
  if (channels != 1 && channels != 3)
    fail<ArgumentError>("image files are decoded to 1 or 3 channels, not {}", channels);
  const Codec& codec = codec_of(bytes);
  if (!is_readable_image(bytes, decoding.is_strict))
    fail<DataError>("its format is {}, which was not read when this run began", codec.format);
  ImagePart part = codec.format == kJpeg
                       ? decode_jpeg(bytes, header.stored_box(box), decoding.is_strict)
                       : ImagePart{codec.decode(bytes, decoding.background)};
  part.pixels = with_channels(part.pixels, channels);
  return header.turned(part);
}

}  // namespace

std::string_view image_format(std::string_view first_bytes) {
  const auto matches = [](char expected, char found) {
    return expected == '?' || expected == found;
  };
  for (const auto& [format, start] : kSignatures) {
    if (std::ranges::equal(start, first_bytes.substr(0, start.size()), matches)) return format;
  }
  return {};
}

bool is_readable_image(std::string_view first_bytes, bool is_strict) {
  const std::string_view format = image_format(first_bytes);
  return is_strict ? format == kJpeg || format == kPng
                   : std::ranges::count(kCodecs, format, &Codec::format) > 0;
}

Shape image_shape(std::string_view bytes) { return read_image_header(bytes).upright(); }

Tensor decode_image(std::string_view bytes, std::int64_t channels, Decoding decoding) {
  const ImageHeader header = read_image_header(bytes);
  const Shape shape = header.upright();
  return decode(bytes, header, channels, {0, 0, shape[0], shape[1]}, decoding).pixels;
}

ImagePart decode_image_part(std::string_view bytes, std::int64_t channels, const Box& box,
                            Decoding decoding) {
  return decode(bytes, read_image_header(bytes), channels, box, decoding);
}

}  // namespace covey::formats
