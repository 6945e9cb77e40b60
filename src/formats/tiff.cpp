#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <memory>
#include <vector>

#include "base/fail.h"
#include "formats/image_codecs.h"

namespace covey::formats {
namespace {

class TiffDecoder {
 public:
  explicit TiffDecoder(std::string_view bytes) : bytes_(bytes) {
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(
        TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), 4 * kMostPixels);
    file_.reset(TIFFClientOpenExt("", "r", this, on_read, on_read, on_seek, on_close, on_size,
                                  on_map, on_unmap, options.get()));
    if (!file_) refuse();
  }

  TiffDecoder(const TiffDecoder&) = delete;
  TiffDecoder& operator=(const TiffDecoder&) = delete;
  ~TiffDecoder() = default;

  ImageHeader header() const {
    const std::int64_t height = field<std::uint32_t>(TIFFTAG_IMAGELENGTH);
    const std::int64_t width = field<std::uint32_t>(TIFFTAG_IMAGEWIDTH);
    check_pixel_count(height, width);
    std::array<char, 1024> reason = {"its samples are signed or have fractions"};
    if (field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT) != SAMPLEFORMAT_UINT ||
        TIFFRGBAImageOK(file_.get(), reason.data()) == 0)
      fail<DataError>("the TIFF is of a kind that is not read: {}", reason.data());
    const int channels = photometric() <= PHOTOMETRIC_MINISBLACK ? 1 : 3;
    const int inks = photometric() == PHOTOMETRIC_SEPARATED ? 4 : channels;
    const int most = photometric() == PHOTOMETRIC_PALETTE ? 1 : inks + (has_plain_bands() ? 1 : 0);
    if (bands() > most) {
      fail<DataError>(
          "the TIFF has {} bands, and one of its kind is read with up to {}; give them "
          "as an array",
          bands(), most);
    }
    return {{height, width, channels}, orientation_of(field<std::uint16_t>(TIFFTAG_ORIENTATION))};
  }

  Tensor decode(Background background) {
    const Shape shape = header().stored;
    message_[0] = 0;
    is_decoding_ = true;
    Tensor pixels = has_plain_bands() && bands() >= shape[2]
                        ? composed(read_bands(shape), shape, background)
                        : read_converted(shape);
    if (message_[0] != 0) refuse();
    return pixels;
  }

 private:
  int photometric() const { return field<std::uint16_t>(TIFFTAG_PHOTOMETRIC); }
  int bands() const { return field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL); }
  int bits() const { return field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE); }

  /// Grey or RGB, in whole bytes. libtiff's conversion misreads their tiles and further bands.
  bool has_plain_bands() const {
    return photometric() <= PHOTOMETRIC_RGB && (bits() == 8 || bits() == 16);
  }

  Tensor read_converted(const Shape& shape) const {
    std::vector<std::uint32_t> rgba(shape[0] * shape[1]);
    // Asking for the orientation that it has leaves the pixels as they are stored.
    if (TIFFReadRGBAImageOriented(file_.get(), shape[1], shape[0], rgba.data(),
                                  field<std::uint16_t>(TIFFTAG_ORIENTATION), 1) == 0)
      refuse();
    return laid_over(Background::none, reinterpret_cast<std::uint8_t*>(rgba.data()), 4, shape);
  }

  /// A strip or a tile, of all bands or of one.
  struct Block {
    Box box;
    int first_band;
    int bands;
  };

  /// [height, width, bands], in 8 bits.
  std::vector<std::uint8_t> read_bands(const Shape& shape) const {
    const bool is_tiled = TIFFIsTiled(file_.get()) != 0;
    const std::int64_t height =
        is_tiled ? field<std::uint32_t>(TIFFTAG_TILELENGTH)
                 : std::min<std::int64_t>(field<std::uint32_t>(TIFFTAG_ROWSPERSTRIP), shape[0]);
    const std::int64_t width = is_tiled ? field<std::uint32_t>(TIFFTAG_TILEWIDTH) : shape[1];
    check_pixel_count(height, width);
    if (height == 0 || width == 0) refuse();
    const int together =
        field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? 1 : bands();
    const std::int64_t row_bytes = width * together * bits() / 8;
    std::vector<std::uint8_t> block(height * row_bytes);
    std::vector<std::uint8_t> all(shape[0] * shape[1] * bands());
    const auto read = is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    std::uint32_t index = 0;
    for (int band = 0; band < bands(); band += together) {
      for (std::int64_t top = 0; top < shape[0]; top += height) {
        for (std::int64_t left = 0; left < shape[1]; left += width) {
          const Box box{top, left, std::min(height, shape[0] - top),
                        std::min(width, shape[1] - left)};
          if (read(file_.get(), index++, block.data(), std::ssize(block)) < box.height * row_bytes)
            refuse();
          copy_block({box, band, together}, block.data(), row_bytes, shape[1], all.data());
        }
      }
    }
    return all;
  }

  void copy_block(const Block& block, const std::uint8_t* first, std::int64_t row_bytes,
                  std::int64_t width, std::uint8_t* all) const {
    const int stride = bands();
    const int bytes = bits() / 8;
    const auto [top, left, rows, columns] = block.box;
    for (std::int64_t row = 0; row < rows; ++row) {
      const std::uint8_t* from = first + row * row_bytes;
      std::uint8_t* to = all + ((top + row) * width + left) * stride + block.first_band;
      for (std::int64_t column = 0; column < columns; ++column) {
        for (int band = 0; band < block.bands; ++band, from += bytes) {
          std::uint16_t wide = *from * 257;
          if (bytes == 2) std::memcpy(&wide, from, 2);
          to[column * stride + band] = (wide + 128) / 257;
        }
      }
    }
  }

  /// A further band is alpha only if the file says so.
  Tensor composed(std::vector<std::uint8_t> values, const Shape& shape,
                  Background background) const {
    const int stride = bands();
    std::uint16_t count = 0;
    const std::uint16_t* kinds = nullptr;
    TIFFGetFieldDefaulted(file_.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
    const int kind = count > 0 && stride > shape[2] ? kinds[0] : EXTRASAMPLE_UNSPECIFIED;
    const bool is_inverted = photometric() == PHOTOMETRIC_MINISWHITE;
    for (std::size_t at = 0; at < values.size(); at += stride) {
      if (is_inverted) values[at] = 255 - values[at];
      if (kind != EXTRASAMPLE_ASSOCALPHA) continue;
      // Its colours are multiplied by alpha already.
      const unsigned light = light_of(background, values[at + stride - 1]) / 255;
      for (std::size_t i = at; i < at + shape[2]; ++i)
        values[i] = std::min(values[i] + light, 255U);
    }
    return laid_over(kind == EXTRASAMPLE_UNASSALPHA ? background : Background::none, values.data(),
                     stride, shape);
  }

  template <class T>
  T field(std::uint32_t tag) const {
    T value = 0;
    TIFFGetFieldDefaulted(file_.get(), tag, &value);
    return value;
  }

  static TiffDecoder& self(void* handle) { return *static_cast<TiffDecoder*>(handle); }

  static tmsize_t on_read(thandle_t handle, void* to, tmsize_t count) {
    TiffDecoder& own = self(handle);
    if (own.place_ >= own.bytes_.size()) return 0;
    const std::size_t copied = own.bytes_.copy(static_cast<char*>(to), count, own.place_);
    own.place_ += copied;
    return static_cast<tmsize_t>(copied);
  }

  static toff_t on_seek(thandle_t handle, toff_t offset, int from) {
    TiffDecoder& own = self(handle);
    if (from != SEEK_SET) offset += from == SEEK_CUR ? own.place_ : own.bytes_.size();
    return own.place_ = offset;
  }

  /// libtiff only reads what is mapped.
  static int on_map(thandle_t handle, void** first, toff_t* size) {
    *first = const_cast<char*>(self(handle).bytes_.data());
    *size = on_size(handle);
    return 1;
  }

  static void on_unmap(thandle_t, void*, toff_t) {}
  static int on_close(thandle_t) { return 0; }
  static toff_t on_size(thandle_t handle) { return self(handle).bytes_.size(); }

  static int on_error(TIFF*, void* handle, const char*, const char* format, va_list arguments) {
    auto& message = self(handle).message_;
    if (message[0] == 0) std::vsnprintf(message.data(), message.size(), format, arguments);
    return 1;
  }

  /// Those about tags are harmless. After these, libtiff goes on with pixels of its own making.
  static int on_warning(TIFF* file, void* handle, const char* module, const char* format,
                        va_list arguments) {
    const std::string_view source = module != nullptr ? module : "";
    const bool loses_pixels = source == "JPEGLib" || source.starts_with("Fax");
    return self(handle).is_decoding_ && loses_pixels
               ? on_error(file, handle, module, format, arguments)
               : 1;
  }

  [[noreturn]] void refuse() const {
    fail<DataError>("the TIFF is cut short or damaged: {}", message_.data());
  }

  std::string_view bytes_;
  std::size_t place_ = 0;
  bool is_decoding_ = false;
  std::array<char, 200> message_{};
  std::unique_ptr<TIFF, void (*)(TIFF*)> file_{nullptr, TIFFClose};
};

}  // namespace

ImageHeader read_tiff_header(std::string_view bytes) { return TiffDecoder(bytes).header(); }

Tensor decode_tiff(std::string_view bytes, Background background) {
  return TiffDecoder(bytes).decode(background);
}

}  // namespace covey::formats
