#include <gif_lib.h>

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <vector>

#include "base/fail.h"
#include "formats/image_codecs.h"

namespace covey::formats {
namespace {

class GifDecoder {
 public:
  /// Reads up to the pixels of the first frame.
  explicit GifDecoder(std::string_view bytes) : length_(bytes.size()), unread_(bytes) {
    int error = 0;
    file_.reset(DGifOpen(this, on_read, &error));
    if (!file_) refuse(error);
    for (GifRecordType type = UNDEFINED_RECORD_TYPE; type != IMAGE_DESC_RECORD_TYPE;) {
      check(DGifGetRecordType(file_.get(), &type));
      if (type == TERMINATE_RECORD_TYPE) refuse(D_GIF_ERR_NO_IMAG_DSCR);
      if (type == EXTENSION_RECORD_TYPE) read_extension();
    }
    check(DGifGetImageDesc(file_.get()));
    const ColorMapObject* map = frame().ColorMap != nullptr ? frame().ColorMap : file_->SColorMap;
    if (map == nullptr) refuse(D_GIF_ERR_NO_COLOR_MAP);
    palette_ = {map->Colors, static_cast<std::size_t>(map->ColorCount)};
  }

  GifDecoder(const GifDecoder&) = delete;
  GifDecoder& operator=(const GifDecoder&) = delete;
  ~GifDecoder() = default;

  /// A frame may reach beyond the screen that the file gives.
  Shape shape() const {
    const std::int64_t height = std::max(file_->SHeight, frame().Top + frame().Height);
    const std::int64_t width = std::max(file_->SWidth, frame().Left + frame().Width);
    check_pixel_count(height, width);
    if (frame().Height == 0 || frame().Width == 0) refuse(D_GIF_ERR_IMAGE_DEFECT);
    const bool is_grey = std::ranges::all_of(palette_, [](const GifColorType& colour) {
      return colour.Red == colour.Green && colour.Green == colour.Blue;
    });
    return {height, width, is_grey ? 1 : 3};
  }

  Tensor decode(Background background) {
    // The most pixels that a byte of LZW's codes can stand for.
    constexpr std::int64_t kMostInflation = 4096;
    const Shape size = shape();
    if (std::int64_t{frame().Height} * frame().Width > kMostInflation * length_)
      refuse(D_GIF_ERR_READ_FAILED);
    Tensor pixels = Tensor::uninitialized(DType::u8, size);
    const std::span all = pixels.mutable_values<std::uint8_t>();
    std::ranges::fill(all, background == Background::white ? 255 : 0);
    const int clear_index = background == Background::none ? NO_TRANSPARENT_COLOR : clear_index_;
    std::vector<GifPixelType> line(frame().Width);
    for (const int row : rows_as_stored()) {
      check(DGifGetLine(file_.get(), line.data(), frame().Width));
      std::uint8_t* to = &all[((frame().Top + row) * size[1] + frame().Left) * size[2]];
      for (const GifPixelType index : line) {
        if (index != clear_index) {
          if (index >= palette_.size()) refuse(D_GIF_ERR_IMAGE_DEFECT);
          const GifColorType colour = palette_[index];
          std::copy_n(std::array{colour.Red, colour.Green, colour.Blue}.data(), size[2], to);
        }
        to += size[2];
      }
    }
    return pixels;
  }

 private:
  const GifImageDesc& frame() const { return file_->Image; }

  std::vector<int> rows_as_stored() const {
    using Passes = std::vector<std::pair<int, int>>;
    std::vector<int> rows;
    for (const auto& [first, step] :
         frame().Interlace ? Passes{{0, 8}, {4, 8}, {2, 4}, {1, 2}} : Passes{{0, 1}}) {
      for (int row = first; row < frame().Height; row += step) rows.push_back(row);
    }
    return rows;
  }

  void read_extension() {
    int code = 0;
    GifByteType* block = nullptr;
    check(DGifGetExtension(file_.get(), &code, &block));
    GraphicsControlBlock control{};
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
        DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK)
      clear_index_ = control.TransparentColor;
    while (block != nullptr) check(DGifGetExtensionNext(file_.get(), &block));
  }

  static int on_read(GifFileType* file, GifByteType* to, int count) {
    std::string_view& unread = static_cast<GifDecoder*>(file->UserData)->unread_;
    const std::size_t copied = unread.copy(reinterpret_cast<char*>(to), count);
    unread.remove_prefix(copied);
    return static_cast<int>(copied);
  }

  void check(int status) const {
    if (status != GIF_OK) refuse(file_->Error);
  }

  [[noreturn]] static void refuse(int error) {
    const char* reason = GifErrorString(error);
    if (error == D_GIF_ERR_READ_FAILED || reason == nullptr)
      fail<DataError>("the GIF is cut short");
    fail<DataError>("the GIF is damaged: {}", reason);
  }

  std::int64_t length_;
  std::string_view unread_;
  std::unique_ptr<GifFileType, void (*)(GifFileType*)> file_{
      nullptr, [](GifFileType* file) { DGifCloseFile(file, nullptr); }};
  std::span<const GifColorType> palette_;
  int clear_index_ = NO_TRANSPARENT_COLOR;
};

}  // namespace

ImageHeader read_gif_header(std::string_view bytes) { return {GifDecoder(bytes).shape()}; }

Tensor decode_gif(std::string_view bytes, Background background) {
  return GifDecoder(bytes).decode(background);
}

}  // namespace covey::formats
