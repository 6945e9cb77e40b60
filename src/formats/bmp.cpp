// BMP has no library of its own, and stb_image misreads OS/2's palettes and unused fourth bytes.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <vector>

#include "base/fail.h"
#include "formats/image_codecs.h"
#include "formats/record.h"

namespace covey::formats {
namespace {

using Rgba = std::array<std::uint8_t, 4>;

constexpr std::size_t kFileHeaderBytes = 14;
constexpr std::uint32_t kRuns8 = 1;
constexpr std::uint32_t kRuns4 = 2;
constexpr std::uint32_t kBitFields = 3;

[[noreturn]] void refuse_short_bmp() { fail<DataError>("the BMP is cut short"); }

class BmpDecoder {
 public:
  explicit BmpDecoder(std::string_view bytes) : bytes_(bytes) {
    start_ = at<std::uint32_t>(10);
    const std::size_t header = at<std::uint32_t>(kFileHeaderBytes);
    // OS/2's header has sizes of two bytes, and colours of three.
    const bool is_old = header == 12;
    width_ = is_old ? at<std::uint16_t>(18) : at<std::int32_t>(18);
    const std::int64_t height = is_old ? at<std::uint16_t>(20) : at<std::int32_t>(22);
    height_ = std::abs(height);
    is_top_down_ = height < 0;
    bits_ = at<std::uint16_t>(is_old ? 24 : 28);
    compression_ = header < 40 ? 0 : at<std::uint32_t>(30);
    if (width_ <= 0 || height_ == 0 || start_ < kFileHeaderBytes + header)
      fail<DataError>("the BMP is damaged: its header is impossible");
    require_known_kind();
    check_pixel_count(height_, width_);
    if (bits_ <= 8) read_palette(kFileHeaderBytes + header, is_old ? 3 : 4);
    if (bits_ == 16) masks_ = {0x7C00, 0x03E0, 0x001F, 0};
    if (compression_ != kBitFields) return;
    for (std::size_t i = 0; i < (header >= 56 ? 4 : 3); ++i)
      masks_[i] = at<std::uint32_t>(54 + 4 * i);
  }

  Shape shape() const {
    const auto is_grey = [](const Rgba& one) { return one[0] == one[1] && one[0] == one[2]; };
    return {height_, width_, bits_ <= 8 && std::ranges::all_of(palette_, is_grey) ? 1 : 3};
  }

  Tensor decode(Background background) {
    if (compression_ == kRuns8 || compression_ == kRuns4) {
      read_runs();
    } else {
      read_rows();
    }
    // Programs that know no alpha leave it all 0.
    const bool has_alpha = std::ranges::any_of(pixels_, [](const Rgba& one) { return one[3] > 0; });
    return laid_over(has_alpha ? background : Background::none,
                     reinterpret_cast<const std::uint8_t*>(pixels_.data()), 4, shape());
  }

 private:
  template <class T>
  T at(std::size_t offset) const {
    if (offset + sizeof(T) > bytes_.size()) refuse_short_bmp();
    return number_at<T>(bytes_, offset);
  }

  void require_known_kind() const {
    const bool is_plain = bits_ == 24 || (std::has_single_bit(bits_) && bits_ <= 32);
    if ((compression_ == 0 && is_plain) || (compression_ == kRuns8 && bits_ == 8) ||
        (compression_ == kRuns4 && bits_ == 4) ||
        (compression_ == kBitFields && (bits_ == 16 || bits_ == 32)))
      return;
    fail<DataError>("the BMP is of a kind that is not read: {} bits with compression {}", bits_,
                    compression_);
  }

  void read_palette(std::size_t offset, std::size_t bytes_each) {
    for (; offset + bytes_each <= start_ && palette_.size() < 1U << bits_; offset += bytes_each) {
      palette_.push_back({at<std::uint8_t>(offset + 2), at<std::uint8_t>(offset + 1),
                          at<std::uint8_t>(offset), 0});
    }
  }

  Rgba colour_of(std::size_t index) const {
    if (index < palette_.size()) return palette_[index];
    fail<DataError>("the BMP is damaged: a pixel has colour {} of a palette of {}", index,
                    palette_.size());
  }

  /// The pixel in `column` of those that start at `offset`.
  Rgba pixel_at(std::size_t offset, std::int64_t column) const {
    offset += column * bits_ / 8;
    if (bits_ <= 8) {
      const std::int64_t shift = 8 - bits_ - column * bits_ % 8;
      return colour_of(at<std::uint8_t>(offset) >> shift & ((1U << bits_) - 1));
    }
    std::uint32_t value = 0;
    for (unsigned byte = 0; byte < bits_ / 8; ++byte)
      value |= std::uint32_t{at<std::uint8_t>(offset + byte)} << 8 * byte;
    Rgba pixel;
    std::ranges::transform(masks_, pixel.begin(), [value](std::uint64_t mask) {
      return mask == 0 ? 0 : (255 * (value & mask) + mask / 2) / mask;
    });
    return pixel;
  }

  /// Some programs count the padding of a row among its runs.
  void put(std::int64_t row, std::int64_t column, const Rgba& pixel) {
    if (row < height_ && column < width_)
      pixels_[(is_top_down_ ? row : height_ - 1 - row) * width_ + column] = pixel;
  }

  void read_rows() {
    // Rows are padded to four bytes, but some programs leave that out of the last.
    const std::size_t row_bytes = (width_ * bits_ + 7) / 8;
    const std::size_t stride = (row_bytes + 3) / 4 * 4;
    if (start_ + (height_ - 1) * stride + row_bytes > bytes_.size()) refuse_short_bmp();
    pixels_.resize(height_ * width_);
    for (std::int64_t row = 0; row < height_; ++row) {
      for (std::int64_t column = 0; column < width_; ++column)
        put(row, column, pixel_at(start_ + row * stride, column));
    }
  }

  /// Pairs of a count and a byte to repeat. After a count of 0, the byte ends the row (0) or the
  /// picture (1), makes a jump (2), or counts the plain pixels that follow.
  void read_runs() {
    pixels_.assign(height_ * width_, colour_of(0));
    std::int64_t column = 0;
    std::size_t offset = start_;
    for (std::int64_t row = 0; row < height_;) {
      const int count = at<std::uint8_t>(offset);
      const int code = at<std::uint8_t>(offset + 1);
      for (int i = 0; i < count; ++i) put(row, column++, pixel_at(offset + 1, i % (8 / bits_)));
      offset += 2;
      if (count > 0) continue;
      if (code == 1) return;
      if (code == 0) {
        ++row;
        column = 0;
      } else if (code == 2) {
        column += at<std::uint8_t>(offset++);
        row += at<std::uint8_t>(offset++);
      } else {
        for (int i = 0; i < code; ++i) put(row, column++, pixel_at(offset, i));
        offset += std::size_t{2} * ((code * bits_ + 15) / 16);
      }
    }
  }

  std::string_view bytes_;
  std::size_t start_ = 0;
  std::int64_t height_ = 0;
  std::int64_t width_ = 0;
  bool is_top_down_ = false;
  unsigned bits_ = 0;
  std::uint32_t compression_ = 0;
  std::array<std::uint32_t, 4> masks_ = {0xFF0000, 0xFF00, 0xFF, 0};
  std::vector<Rgba> palette_;
  std::vector<Rgba> pixels_;
};

}  // namespace

ImageHeader read_bmp_header(std::string_view bytes) { return {BmpDecoder(bytes).shape()}; }

Tensor decode_bmp(std::string_view bytes, Background background) {
  return BmpDecoder(bytes).decode(background);
}

}  // namespace covey::formats
