#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <new>
#include <span>

// These need <cstdio> before them, and this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "base/fail.h"
#include "formats/image_codecs.h"

namespace covey::formats {
namespace {

/// Each scan of a progressive file goes over the whole picture, however few bytes it has. Encoders
/// write about ten.
constexpr int kMostScans = 100;

/// Colour is interpolated between neighbouring samples, so a crop needs some columns to spare.
constexpr std::int64_t kSpareColumns = 4;

/// Inks are stored inverted, as Adobe does it, so that each is the share of light that it leaves.
Tensor rgb_of_cmyk(const Tensor& inks) {
  Tensor colours = Tensor::uninitialized(DType::u8, inks.shape().with(2, 3));
  const std::span from = inks.values<std::uint8_t>();
  const std::span to = colours.mutable_values<std::uint8_t>();
  for (std::size_t pixel = 0; pixel < from.size() / 4; ++pixel) {
    for (std::size_t channel = 0; channel < 3; ++channel)
      to[3 * pixel + channel] = (from[4 * pixel + channel] * from[4 * pixel + 3] + 127) / 255;
  }
  return colours;
}

class JpegDecoder {
 public:
  explicit JpegDecoder(std::string_view bytes, bool is_strict = false)
      : bytes_(bytes), is_strict_(is_strict) {
    info_.err = jpeg_std_error(&errors_);
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
    progress_.progress_monitor = on_progress;
    info_.client_data = this;
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&info_); }

  ImageHeader read_header() {
    guarded([&] {
      jpeg_create_decompress(&info_);
      info_.progress = &progress_;
      jpeg_mem_src(&info_, reinterpret_cast<const JOCTET*>(bytes_.data()), bytes_.size());
      jpeg_save_markers(&info_, JPEG_APP0 + 1, 0xFFFF);
      jpeg_read_header(&info_, TRUE);
    });
    check_pixel_count(info_.image_height, info_.image_width);
    if (info_.out_color_space == JCS_UNKNOWN) {
      fail<DataError>("the JPEG has {} components, and Covey reads 1, 3 or 4",
                      info_.num_components);
    }
    return {{info_.image_height, info_.image_width, info_.num_components == 1 ? 1 : 3},
            orientation()};
  }

  ImagePart decode(const Box& box) {
    check_length();
    auto left = static_cast<JDIMENSION>(std::max<std::int64_t>(box.left - kSpareColumns, 0));
    auto width = static_cast<JDIMENSION>(
        std::min<std::int64_t>(box.left + box.width + kSpareColumns, info_.image_width) - left);
    guarded([&] {
      jpeg_start_decompress(&info_);
      jpeg_crop_scanline(&info_, &left, &width);
    });
    const std::int64_t components = info_.output_components;
    // The last row is for the picture's own last, which has to be read.
    Tensor pixels = Tensor::uninitialized(DType::u8, {box.height + 1, width, components});
    JSAMPLE* first = pixels.mutable_values<JSAMPLE>().data();
    guarded([&] {
      jpeg_skip_scanlines(&info_, box.top);
      read_rows(first, box.height);
      pass_remaining_rows(first + box.height * width * components);
    });
    if (!has_scanned_all_components()) fail<DataError>("the JPEG is damaged: a colour is missing");
    guarded([&] { jpeg_finish_decompress(&info_); });
    pixels = pixels.rows(0, box.height);
    return {components == 4 ? rgb_of_cmyk(pixels) : pixels, box.top, left};
  }

 private:
  /// libjpeg leaves `calls` by a jump, so they must hold nothing that has a destructor.
  template <class Calls>
  void guarded(const Calls& calls) {
    if (setjmp(escape_) != 0) throw_error();
    calls();
  }

  [[noreturn]] void throw_error() {
    if (info_.input_scan_number > kMostScans)
      fail<DataError>("the JPEG is over the limit of {} scans", kMostScans);
    if (errors_.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    if (errors_.msg_code == JWRN_JPEG_EOF) fail<DataError>("the JPEG is cut short");
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&info_), message.data());
    const bool is_unsupported =
        errors_.msg_code == JERR_BAD_PRECISION || errors_.msg_code == JERR_SOF_UNSUPPORTED;
    fail<DataError>("the JPEG is {}: {}", is_unsupported ? "of a kind that is not read" : "damaged",
                    message.data());
  }

  static JpegDecoder& owner(j_common_ptr info) {
    return *static_cast<JpegDecoder*>(info->client_data);
  }

  [[noreturn]] static void on_error(j_common_ptr info) { std::longjmp(owner(info).escape_, 1); }

  /// After most warnings libjpeg would go on with pixels of its own making.
  static void on_message(j_common_ptr info, int level) {
    if (level < 0 && !owner(info).is_warning_harmless()) on_error(info);
  }

  static void on_progress(j_common_ptr info) {
    if (owner(info).info_.input_scan_number > kMostScans) on_error(info);
  }

  bool is_warning_harmless() const {
    const int code = errors_.msg_code;
    // Published photos have up to thousands of stray bytes before the end marker.
    if (code == JWRN_EXTRANEOUS_DATA)
      return info_.input_scan_number == 0 || (errors_.msg_parm.i[1] == JPEG_EOI && !is_strict_) ||
             has_passed_zeros();
    return code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
  }

  /// Some cameras pad a scan with zeros. Other bytes are left over when damage has put the decoder
  /// out of step.
  bool has_passed_zeros() const {
    const std::string_view read = bytes_.substr(0, bytes_.size() - info_.src->bytes_in_buffer);
    const std::size_t zeros = read.size() - 1 - read.find_last_not_of('\0');
    return zeros >= static_cast<std::size_t>(errors_.msg_parm.i[0]);
  }

  Orientation orientation() const {
    constexpr std::string_view kExif("Exif\0\0", 6);
    for (const auto* marker = info_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (data.starts_with(kExif)) return read_orientation(data.substr(kExif.size()));
    }
    return {};
  }

  std::span<const jpeg_component_info> components() const {
    return {info_.comp_info, static_cast<std::size_t>(info_.num_components)};
  }

  /// A Huffman code takes at least a bit for each block.
  void check_length() const {
    std::size_t blocks = 0;
    for (const jpeg_component_info& component : components())
      blocks += std::size_t{component.width_in_blocks} * component.height_in_blocks;
    if (info_.arith_code == FALSE && blocks > 8 * bytes_.size()) {
      fail<DataError>("the JPEG is cut short: {} bytes cannot hold {} rows of {} pixels",
                      bytes_.size(), info_.image_height, info_.image_width);
    }
  }

  /// libjpeg gives a component its table when the first scan of it starts.
  bool has_scanned_all_components() const {
    return std::ranges::all_of(components(), [](const jpeg_component_info& component) {
      return component.quant_table != nullptr;
    });
  }

  void read_rows(JSAMPLE* first, std::int64_t count) {
    const std::int64_t stride = std::int64_t{info_.output_width} * info_.output_components;
    std::array<JSAMPROW, 16> rows{};
    for (std::int64_t done = 0; done < count;) {
      const std::int64_t some = std::min(count - done, std::ssize(rows));
      for (std::int64_t i = 0; i < some; ++i) rows[i] = first + (done + i) * stride;
      done += jpeg_read_scanlines(&info_, rows.data(), some);
    }
  }

  /// Skipping to the very end would leave the codes unread, and so their damage unnoticed.
  void pass_remaining_rows(JSAMPLE* spare_row) {
    const JDIMENSION remaining = info_.output_height - info_.output_scanline;
    if (remaining == 0) return;
    jpeg_skip_scanlines(&info_, remaining - 1);
    read_rows(spare_row, 1);
  }

  std::string_view bytes_;
  bool is_strict_;
  jpeg_decompress_struct info_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf escape_{};
};

}  // namespace

ImageHeader read_jpeg_header(std::string_view bytes) { return JpegDecoder(bytes).read_header(); }

ImagePart decode_jpeg(std::string_view bytes, const Box& box, bool is_strict) {
  JpegDecoder decoder(bytes, is_strict);
  decoder.read_header();
  return decoder.decode(box);
}

}  // namespace covey::formats
