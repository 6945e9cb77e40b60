#include "formats/caffe.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <protozero/pbf_writer.hpp>

#include "base/file.h"
#include "formats/image.h"
#include "formats/protobuf.h"
#include "formats/record.h"

namespace covey::formats {
namespace {

enum DatumField : std::uint16_t {
  kChannels = 1,
  kHeight,
  kWidth,
  kData,
  kLabel,
  kFloatData,
  kEncoded,
  kComment = 2047,
};

enum BlobField : std::uint8_t { kNumber = 1, kBlobWidth = 4, kFloats = 5, kShape = 7 };

/// Calls `move(place among the pixels, place among the planes)` for each value of an image.
template <class Move>
void for_each_value(const Shape& shape, const Move& move) {
  const std::int64_t area = shape[0] * shape[1];
  const std::int64_t channels = shape[2];
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    const std::int64_t plane = (channels == 3 ? 2 - channel : channel) * area;
    for (std::int64_t i = 0; i < area; ++i) move(i * channels + channel, plane + i);
  }
}

template <class T>
Tensor from_planes(const T* planes, const Shape& shape) {
  Tensor image = Tensor::uninitialized(dtype_of<T>(), shape);
  T* pixels = image.mutable_values<T>().data();
  for_each_value(shape, [=](std::int64_t to, std::int64_t from) { pixels[to] = planes[from]; });
  return image;
}

template <class T>
std::vector<T> to_planes(const Tensor& image) {
  std::vector<T> result(image.size());
  for_each_value(image.shape(),
                 [planes = result.data(), pixels = image.values<T>().data()](
                     std::int64_t from, std::int64_t to) { planes[to] = pixels[from]; });
  return result;
}

/// [height, width, channels], if an image of that size has `count` values.
Shape checked_shape(std::span<const std::int64_t, 3> sizes, std::size_t count) {
  double product = 1;
  for (const std::int64_t size : sizes) product *= std::max(static_cast<double>(size), 0.0);
  if (count == 0 || product != static_cast<double>(count)) {
    fail<DataError>("it has {} values, but says {} channels of {} by {}", count, sizes[0], sizes[1],
                    sizes[2]);
  }
  if (sizes[1] * sizes[2] > kMostPixels)
    fail<DataError>("its {} by {} pixels are over the limit of 2^28", sizes[1], sizes[2]);
  return {sizes[1], sizes[2], sizes[0]};
}

}  // namespace

Datum parse_datum(std::string_view bytes) {
  Datum datum;
  std::array<std::int64_t, 3> sizes{};
  for_each_field(bytes, "a Caffe Datum", [&](Message& message) {
    switch (const std::uint32_t field = message.tag()) {
      case kChannels:
      case kHeight:
      case kWidth: sizes[field - kChannels] = take_integer(message); break;
      case kData: datum.data = take_bytes(message); break;
      case kLabel: datum.label = static_cast<std::int32_t>(take_integer(message)); break;
      case kFloatData: take_floats(message, datum.floats); break;
      case kEncoded: datum.is_encoded = take_integer(message) != 0; break;
      case kComment: datum.comment = take_bytes(message); break;
      default: message.skip();
    }
  });
  if (datum.data.empty() && (datum.is_encoded || datum.floats.empty()))
    fail<DataError>("it is not a Caffe Datum, or holds no data");
  if (!datum.is_encoded)
    datum.shape =
        checked_shape(sizes, datum.data.empty() ? datum.floats.size() : datum.data.size());
  return datum;
}

Tensor datum_pixels(const Datum& datum) {
  if (datum.data.empty()) return from_planes(datum.floats.data(), datum.shape);
  return from_planes(reinterpret_cast<const std::uint8_t*>(datum.data.data()), datum.shape);
}

std::string encode_datum(const Tensor& pixels, std::string_view image_file,
                         std::optional<std::int32_t> label, std::string_view comment) {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  if (image_file.empty()) {
    writer.add_int64(kChannels, pixels.shape()[2]);
    writer.add_int64(kHeight, pixels.shape()[0]);
    writer.add_int64(kWidth, pixels.shape()[1]);
  }
  if (!image_file.empty()) {
    writer.add_bytes(kData, image_file.data(), image_file.size());
    writer.add_bool(kEncoded, true);
  } else if (pixels.dtype() == DType::u8) {
    const std::vector<std::uint8_t> planes = to_planes<std::uint8_t>(pixels);
    writer.add_bytes(kData, reinterpret_cast<const char*>(planes.data()), planes.size());
  } else {
    const std::vector<float> planes = to_planes<float>(pixels);
    writer.add_packed_float(kFloatData, planes.begin(), planes.end());
  }
  if (label) writer.add_int32(kLabel, *label);
  if (!comment.empty()) writer.add_bytes(kComment, comment.data(), comment.size());
  return bytes;
}

Tensor parse_caffe_mean(std::string_view bytes) {
  constexpr std::string_view kWhat = "a Caffe mean file";
  std::array<std::int64_t, 4> sizes = {1, 0, 0, 0};
  std::vector<std::int64_t> shape;
  std::vector<float> floats;
  for_each_field(bytes, kWhat, [&](Message& message) {
    const std::uint32_t field = message.tag();
    if (field == kFloats) return take_floats(message, floats);
    if (field == kShape) {
      return for_each_field(take_bytes(message), kWhat, [&](Message& inner) {
        inner.tag() == 1 ? take_integers(inner, shape) : inner.skip();
      });
    }
    if (field > kBlobWidth) return message.skip();
    sizes[field - kNumber] = take_integer(message);
  });
  if (floats.empty()) fail<DataError>("it is not {}: it holds no floats", kWhat);
  if (!shape.empty() && shape.size() <= sizes.size()) {
    sizes.fill(1);
    std::ranges::copy_backward(shape, sizes.end());
  }
  if (sizes[0] != 1) fail<DataError>("it holds {} images, but a mean is one", sizes[0]);
  if (!std::ranges::all_of(floats, [](float value) { return std::isfinite(value); }))
    fail<DataError>("the mean holds NaN or infinity");
  return from_planes(floats.data(), checked_shape(std::span(sizes).last<3>(), floats.size()));
}

Tensor read_caffe_mean(const std::filesystem::path& path) {
  const InputFile file(path);
  return at_place(file.name(), [&] {
    if (file.size() > kLongestRecord) fail<DataError>("it is over the limit of 1 GiB");
    return parse_caffe_mean(file.head(file.size()));
  });
}

}  // namespace covey::formats
