#pragma once

// Caffe's messages: a Datum, which is a sample, and the BlobProto of a mean file. Both store planes
// in the order blue, green, red; here pixels are [height, width, channels], and three are RGB.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "covey/tensor.h"

namespace covey::formats {

/// It refers to the bytes that it was parsed from.
struct Datum {
  /// [height, width, channels], unless it is encoded.
  Shape shape = {};
  /// Planes of bytes, or an image file; or else there are planes of `floats`.
  std::string_view data = {};
  std::vector<float> floats = {};
  bool is_encoded = false;
  std::optional<std::int32_t> label = std::nullopt;
  /// In a field that Caffe does not know, and so passes over.
  std::string_view comment = {};
};

/// Throws a `DataError` unless `bytes` hold an image file, or as many values as their sizes say.
Datum parse_datum(std::string_view bytes);

/// `u8` or `f32`, of a Datum that is not encoded.
Tensor datum_pixels(const Datum& datum);

/// Of `u8` or `f32` pixels, or if there is one, of the `image_file`.
std::string encode_datum(const Tensor& pixels, std::string_view image_file,
                         std::optional<std::int32_t> label, std::string_view comment = {});

/// `f32` [height, width, channels], on the scale of the pixels that it is the mean of.
Tensor parse_caffe_mean(std::string_view bytes);

/// The same, with errors that name the file.
Tensor read_caffe_mean(const std::filesystem::path& path);

}  // namespace covey::formats
