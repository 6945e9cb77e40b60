#include <png.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <new>
#include <span>
#include <vector>

#include "base/fail.h"
#include "formats/image_codecs.h"

namespace covey::formats {
namespace {

/// The most bytes that one byte of a deflated stream can stand for.
constexpr std::size_t kMostInflation = 1032;

class PngDecoder {
 public:
  explicit PngDecoder(std::string_view bytes)
      : length_(bytes.size()),
        unread_(bytes),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning)),
        info_(png_create_info_struct(png_)) {}
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }

  ImageHeader read_header() {
    if (info_ == nullptr) throw std::bad_alloc();
    guarded([&] {
      png_set_read_fn(png_, this, on_read);
      png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
      // Texts and colour profiles would be inflated for nothing.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_AS_DEFAULT,
                                  reinterpret_cast<png_const_bytep>("eXIf"), 1);
      png_read_info(png_, info_);
    });
    const std::int64_t height = png_get_image_height(png_, info_);
    const std::int64_t width = png_get_image_width(png_, info_);
    check_pixel_count(height, width);
    png_uint_32 exif_length = 0;
    png_bytep exif = nullptr;
    png_get_eXIf_1(png_, info_, &exif_length, &exif);
    return {{height, width, is_grey() ? 1 : 3},
            read_orientation({reinterpret_cast<const char*>(exif), exif_length})};
  }

  Tensor decode(const Shape& shape, Background background) {
    const std::int64_t height = shape[0];
    if (png_get_rowbytes(png_, info_) * height > kMostInflation * length_) {
      fail<DataError>("the PNG is cut short: {} bytes cannot hold {} rows of {} pixels", length_,
                      height, shape[1]);
    }
    const bool is_indexed = has_palette();
    const bool has_alpha = background != Background::none &&
                           ((png_get_color_type(png_, info_) & PNG_COLOR_MASK_ALPHA) != 0 ||
                            png_get_valid(png_, info_, PNG_INFO_tRNS) != 0);
    const int bytes_each = is_indexed ? 1 : static_cast<int>(shape[2]) + (has_alpha ? 1 : 0);
    Tensor pixels = Tensor::uninitialized(DType::u8, shape.with(2, bytes_each));
    png_bytep first = pixels.mutable_values<png_byte>().data();
    const std::int64_t stride = pixels.size() / height;
    guarded([&] {
      const int passes = start_reading_bytes(has_alpha);
      for (int pass = 0; pass < passes; ++pass) {
        for (std::int64_t row = 0; row < height; ++row)
          png_read_row(png_, first + row * stride, nullptr);
      }
      png_read_end(png_, nullptr);
    });
    if (is_indexed) return looked_up(pixels, shape, background);
    return has_alpha ? laid_over(background, first, bytes_each, shape) : pixels;
  }

 private:
  /// libpng leaves `calls` by a jump, so they must hold nothing that has a destructor.
  template <class Calls>
  void guarded(const Calls& calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) {
      if (is_cut_short_) fail<DataError>("the PNG is cut short");
      fail<DataError>("the PNG is damaged: {}", message_.data());
    }
    calls();
  }

  [[noreturn]] static void on_error(png_structp png, png_const_charp message) {
    auto& kept = static_cast<PngDecoder*>(png_get_error_ptr(png))->message_;
    std::string_view(message).copy(kept.data(), kept.size() - 1);
    png_longjmp(png, 1);
  }

  /// Warnings are about what is no pixel, but for a checksum that fails after the last row.
  static void on_warning(png_structp png, png_const_charp message) {
    if (std::string_view(message) == "IDAT: incorrect data check") on_error(png, message);
  }

  static void on_read(png_structp png, png_bytep to, std::size_t count) {
    auto& self = *static_cast<PngDecoder*>(png_get_io_ptr(png));
    self.is_cut_short_ = count > self.unread_.size();
    if (self.is_cut_short_) png_longjmp(png, 1);
    self.unread_.remove_prefix(self.unread_.copy(reinterpret_cast<char*>(to), count));
  }

  bool has_palette() const { return png_get_color_type(png_, info_) == PNG_COLOR_TYPE_PALETTE; }

  std::span<const png_color> palette() const {
    png_colorp colours = nullptr;
    int count = 0;
    png_get_PLTE(png_, info_, &colours, &count);
    return {colours, static_cast<std::size_t>(count)};
  }

  bool is_grey() const {
    if (!has_palette()) return (png_get_color_type(png_, info_) & PNG_COLOR_MASK_COLOR) == 0;
    return std::ranges::all_of(palette(), [](const png_color& colour) {
      return colour.red == colour.green && colour.green == colour.blue;
    });
  }

  /// Asks for a byte for each index or channel, and returns the number of passes.
  int start_reading_bytes(bool with_alpha) {
    if (has_palette()) {
      png_set_packing(png_);
    } else {
      png_set_expand_gray_1_2_4_to_8(png_);
      png_set_scale_16(png_);
      (with_alpha ? png_set_tRNS_to_alpha : png_set_strip_alpha)(png_);
    }
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    return passes;
  }

  /// Not left to libpng, which paints an index beyond the palette black.
  Tensor looked_up(const Tensor& indices, const Shape& shape, Background background) const {
    std::vector<png_color> colours(palette().begin(), palette().end());
    png_bytep alphas = nullptr;
    int count = 0;
    png_get_tRNS(png_, info_, &alphas, &count, nullptr);
    for (std::size_t i = 0; i < std::min<std::size_t>(count, colours.size()); ++i) {
      for (png_byte* value : {&colours[i].red, &colours[i].green, &colours[i].blue})
        *value = laid_over(background, *value, alphas[i]);
    }
    const bool is_colour = shape[2] == 3;
    Tensor pixels = Tensor::uninitialized(DType::u8, shape);
    png_bytep to = pixels.mutable_values<png_byte>().data();
    for (const std::size_t index : indices.values<png_byte>()) {
      if (index >= colours.size()) {
        fail<DataError>("the PNG is damaged: a pixel has colour {} of a palette of {}", index,
                        colours.size());
      }
      *to++ = colours[index].red;
      if (!is_colour) continue;
      *to++ = colours[index].green;
      *to++ = colours[index].blue;
    }
    return pixels;
  }

  std::size_t length_;
  std::string_view unread_;
  bool is_cut_short_ = false;
  std::array<char, 200> message_{};
  png_structp png_;
  png_infop info_;
};

}  // namespace

ImageHeader read_png_header(std::string_view bytes) { return PngDecoder(bytes).read_header(); }

Tensor decode_png(std::string_view bytes, Background background) {
  PngDecoder decoder(bytes);
  return decoder.decode(decoder.read_header().stored, background);
}

std::string encode_png(const Tensor& image) {
  const Shape& shape = image.shape();
  if (image.dtype() != DType::u8 || shape.rank() != 3 || (shape[2] != 1 && shape[2] != 3) ||
      image.size() == 0) {
    fail<ShapeError>("a PNG is made from u8 [height, width, 1 or 3], not {} {}", image.dtype(),
                     shape);
  }
  check_pixel_count(shape[0], shape[1]);
  png_image png{.version = PNG_IMAGE_VERSION,
                .width = static_cast<png_uint_32>(shape[1]),
                .height = static_cast<png_uint_32>(shape[0]),
                .format = shape[2] == 1 ? png_uint_32{PNG_FORMAT_GRAY} : PNG_FORMAT_RGB};
  png_alloc_size_t length = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string bytes(length, '\0');
  if (png_image_write_to_memory(&png, bytes.data(), &length, 0, image.bytes(), 0, nullptr) == 0)
    fail<DataError>("cannot make a PNG of {}: {}", shape, static_cast<const char*>(png.message));
  bytes.resize(length);
  bytes.shrink_to_fit();
  return bytes;
}

}  // namespace covey::formats
