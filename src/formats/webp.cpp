#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>

#include "base/fail.h"
#include "formats/image_codecs.h"

namespace covey::formats {
namespace {

WebPData data_of(std::string_view bytes) {
  return {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
}

[[noreturn]] void refuse_webp() { fail<DataError>("the WebP is cut short or damaged"); }

}  // namespace

// It needs the whole file, since the EXIF data come last.
ImageHeader read_webp_header(std::string_view bytes) {
  const WebPData data = data_of(bytes);
  const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> file(WebPDemux(&data),
                                                                  WebPDemuxDelete);
  if (!file) refuse_webp();
  ImageHeader header{{WebPDemuxGetI(file.get(), WEBP_FF_CANVAS_HEIGHT),
                      WebPDemuxGetI(file.get(), WEBP_FF_CANVAS_WIDTH), 3}};
  check_pixel_count(header.stored[0], header.stored[1]);
  if (WebPChunkIterator chunk; WebPDemuxGetChunk(file.get(), "EXIF", 1, &chunk) != 0) {
    constexpr std::string_view kAsInJpeg("Exif\0\0", 6);
    const std::string_view exif(reinterpret_cast<const char*>(chunk.chunk.bytes), chunk.chunk.size);
    header.orientation = read_orientation(exif.substr(exif.starts_with(kAsInJpeg) ? 6 : 0));
    WebPDemuxReleaseChunkIterator(&chunk);
  }
  return header;
}

// The decoder of animations takes a still picture as one frame.
Tensor decode_webp(std::string_view bytes, Background background) {
  const Shape shape = read_webp_header(bytes).stored;
  const WebPData data = data_of(bytes);
  const std::unique_ptr<WebPAnimDecoder, void (*)(WebPAnimDecoder*)> decoder(
      WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  std::uint8_t* rgba = nullptr;
  int time = 0;
  if (!decoder || WebPAnimDecoderGetNext(decoder.get(), &rgba, &time) == 0) refuse_webp();
  return laid_over(background, rgba, 4, shape);
}

}  // namespace covey::formats
