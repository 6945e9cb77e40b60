#include "support/pictures.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>

// clang-format off
#include <jpeglib.h>
// clang-format on

namespace covey::test {

Tensor random_pixels(const Shape& shape, unsigned seed) {
  std::mt19937 random(seed);
  Tensor image(DType::u8, shape);
  for (std::uint8_t& value : image.mutable_values<std::uint8_t>()) value = random() % 256;
  return image;
}

std::string jpeg_bytes(const Tensor& image, const JpegOptions& options) {
  using namespace std::string_literals;
  jpeg_compress_struct info{};
  jpeg_error_mgr errors{};
  info.err = jpeg_std_error(&errors);
  jpeg_create_compress(&info);
  unsigned char* buffer = nullptr;
  unsigned long length = 0;
  jpeg_mem_dest(&info, &buffer, &length);
  const Shape& shape = image.shape();
  info.image_height = shape[0];
  info.image_width = shape[1];
  info.input_components = static_cast<int>(shape[2]);
  info.in_color_space = JCS_GRAYSCALE;
  if (shape[2] > 1) info.in_color_space = shape[2] == 3 ? JCS_RGB : JCS_CMYK;
  jpeg_set_defaults(&info);
  if (options.ycck) jpeg_set_colorspace(&info, JCS_YCCK);
  jpeg_set_quality(&info, 100, TRUE);
  info.comp_info[0].h_samp_factor = options.across;
  info.comp_info[0].v_samp_factor = options.down;
  if (shape[2] == 4) info.comp_info[3].h_samp_factor = info.comp_info[3].v_samp_factor = 1;
  if (options.progressive) jpeg_simple_progression(&info);
  jpeg_start_compress(&info, TRUE);
  if (options.orientation != 0) {
    const std::string exif = "Exif\0\0II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0"s +
                             static_cast<char>(options.orientation) + std::string(7, '\0');
    jpeg_write_marker(&info, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(exif.data()),
                      exif.size());
  }
  for (std::int64_t row = 0; row < shape[0]; ++row) {
    JSAMPROW samples = image.rows(row, 1).mutable_values<JSAMPLE>().data();
    jpeg_write_scanlines(&info, &samples, 1);
  }
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  std::string bytes(reinterpret_cast<const char*>(buffer), length);
  std::free(buffer);
  return bytes;
}

Tensor part_of(const Tensor& image, std::int64_t top, std::int64_t left, std::int64_t height,
               std::int64_t width) {
  Tensor part(image.dtype(), {height, width, image.shape()[2]});
  const std::size_t pixel = image.shape()[2] * size_of(image.dtype());
  for (std::int64_t row = 0; row < height; ++row) {
    std::copy_n(image.rows(top + row, 1).bytes() + left * pixel, width * pixel,
                part.rows(row, 1).mutable_bytes());
  }
  return part;
}

double largest_difference(const Tensor& a, const Tensor& b) {
  if (a.shape() != b.shape()) return INFINITY;
  const Tensor first = a.to(DType::f64);
  const Tensor second = b.to(DType::f64);
  const std::span others = second.values<double>();
  double largest = 0;
  for (std::size_t i = 0; const double value : first.values<double>()) {
    const double difference = std::abs(value - others[i++]);
    largest = std::isnan(difference) ? INFINITY : std::max(largest, difference);
  }
  return largest;
}

}  // namespace covey::test
