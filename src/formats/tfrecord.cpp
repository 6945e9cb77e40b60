#include "formats/tfrecord.h"

#include <zlib.h>

#include <array>
#include <bit>

#include "base/fail.h"

namespace covey::formats {
namespace {

constexpr std::int64_t kHeaderBytes = 12;
constexpr std::int64_t kFooterBytes = kFramingBytes - kHeaderBytes;

bool is_header(std::string_view bytes) {
  return std::ssize(bytes) >= kHeaderBytes &&
         masked_crc32c(bytes.substr(0, 8)) == number_at<std::uint32_t>(bytes, 8);
}

template <class Number>
void append_number(std::string& bytes, Number number) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof(number));
}

/// Reads ahead, so that small records do not each cost a call to the system.
class HeaderReader {
 public:
  explicit HeaderReader(const Storage& storage) : storage_(storage) {}

  /// `offset` never falls.
  Frame frame_at(std::int64_t offset) {
    const std::string_view header = header_at(offset);
    if (std::ssize(header) < kHeaderBytes) return {offset, 0, Frame::State::cut};
    if (!is_header(header)) return {offset, 0, Frame::State::damaged_length};
    const auto length = number_at<std::uint64_t>(header, 0);
    if (length > kLongestRecord) return {offset, 0, Frame::State::too_long};
    const Frame frame{offset, static_cast<std::uint32_t>(length), Frame::State::sound};
    return end_of(frame) <= storage_.size() ? frame : Frame{offset, 0, Frame::State::cut};
  }

  /// Where the first sound frame after `offset` starts, or else the end.
  std::int64_t recover(std::int64_t offset) {
    while (++offset < storage_.size() && frame_at(offset).state != Frame::State::sound) {
    }
    return offset;
  }

  static std::int64_t end_of(const Frame& frame) {
    return frame.offset + kFramingBytes + frame.length;
  }

 private:
  std::string_view header_at(std::int64_t offset) {
    constexpr std::int64_t kReadAheadBytes = 65536;
    if (offset + kHeaderBytes > start_ + std::ssize(window_)) {
      const bool are_records_large = offset - last_ > kReadAheadBytes / 4;
      window_ = storage_.read_string(offset, are_records_large ? kHeaderBytes : kReadAheadBytes);
      start_ = offset;
    }
    last_ = offset;
    return std::string_view(window_).substr(offset - start_, kHeaderBytes);
  }

  const Storage& storage_;
  std::string window_;
  std::int64_t start_ = 0;
  std::int64_t last_ = 0;
};

}  // namespace

std::uint32_t masked_crc32c(std::string_view bytes) {
  return std::rotr(crc32c(bytes), 15) + 0xA282EAD8U;
}

std::optional<Compression> tfrecord_compression(const std::filesystem::path& path) {
  // A length may look like the magic of GZIP or ZLIB, so its checksum is tried first.
  const std::string head = InputFile(path).head(kHeaderBytes);
  if (is_header(head)) return Compression::none;
  const Compression compression = compression_of(head);
  if (compression == Compression::none) return std::nullopt;
  std::string inflated(kHeaderBytes, '\0');
  const auto answer = [&] {
    return is_header(inflated) ? std::optional(compression) : std::nullopt;
  };
  try {
    open_stream(path, compression)->read(std::as_writable_bytes(std::span(inflated)));
  } catch (const DataError&) {
    // Damage further on is for the reader to report.
    return answer();
  }
  return answer();
}

std::string_view problem_of(const Frame& frame) {
  if (frame.state == Frame::State::cut) return "is cut short";
  return frame.state == Frame::State::too_long ? "is longer than the limit of 1 GiB"
                                               : "has a length that fails its checksum";
}

void find_frames(const Storage& storage, std::int64_t begin,
                 const std::function<void(const Frame& frame, std::int64_t end)>& found) {
  HeaderReader reader(storage);
  for (std::int64_t offset = begin; offset < storage.size();) {
    const Frame frame = reader.frame_at(offset);
    if (frame.state == Frame::State::sound) {
      offset = HeaderReader::end_of(frame);
    } else {
      offset = frame.state == Frame::State::cut ? storage.size() : reader.recover(offset);
    }
    found(frame, offset);
  }
}

std::string read_record(const Storage& storage, const Frame& frame) {
  if (frame.state != Frame::State::sound) fail<DataError>("{}", problem_of(frame));
  const std::int64_t size = kFramingBytes + frame.length;
  std::string bytes = storage.read_string(frame.offset, size);
  if (std::ssize(bytes) < size) fail<DataError>("was cut short after the file was opened");
  if (!is_header(bytes) || number_at<std::uint64_t>(bytes, 0) != frame.length)
    fail<DataError>("has changed since the file was opened");
  const std::string_view own = std::string_view(bytes).substr(kHeaderBytes, frame.length);
  if (masked_crc32c(own) != number_at<std::uint32_t>(bytes, size - kFooterBytes))
    fail<DataError>("fails its checksum");
  bytes.resize(size - kFooterBytes);
  bytes.erase(0, kHeaderBytes);
  return bytes;
}

std::string frame_record(std::string_view bytes) {
  std::string framed;
  framed.reserve(kFramingBytes + bytes.size());
  append_number<std::uint64_t>(framed, bytes.size());
  append_number(framed, masked_crc32c(framed));
  framed += bytes;
  append_number(framed, masked_crc32c(bytes));
  return framed;
}

TfRecordWriter::TfRecordWriter(const std::filesystem::path& path, bool is_gzip) : file_(path) {
  if (!is_gzip) return;
  constexpr int kLevel = 3, kWindowBitsForGzip = 15 + 16, kMemoryLevel = 8;
  const auto end = [](z_stream* stream) {
    deflateEnd(stream);
    delete stream;
  };
  gzip_ = {new z_stream{}, end};
  if (deflateInit2(gzip_.get(), kLevel, Z_DEFLATED, kWindowBitsForGzip, kMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
}

void TfRecordWriter::append(std::string_view framed) {
  gzip_ ? compress(framed, Z_NO_FLUSH) : file_.write(framed);
}

void TfRecordWriter::commit() {
  if (gzip_) compress({}, Z_FINISH);
  file_.commit();
}

void TfRecordWriter::compress(std::string_view bytes, int flush) {
  std::array<char, 16384> output;
  gzip_->next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
  gzip_->avail_in = bytes.size();
  do {
    gzip_->next_out = reinterpret_cast<Bytef*>(output.data());
    gzip_->avail_out = output.size();
    deflate(gzip_.get(), flush);
    file_.write({output.data(), output.size() - gzip_->avail_out});
  } while (gzip_->avail_out == 0);
}

}  // namespace covey::formats
