#include "formats/byte_stream.h"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/fail.h"
#include "base/file.h"
#include "base/quota.h"
#include "base/wording.h"

namespace covey::formats {
namespace {

class FileStream : public ByteStream {
 public:
  explicit FileStream(const std::filesystem::path& path) : file_(path) {}

  std::size_t read(std::span<std::byte> buffer) override {
    const std::size_t count = file_.read(position_, buffer);
    position_ += static_cast<std::int64_t>(count);
    return count;
  }

  double capacity() const override { return static_cast<double>(file_.size()); }
  bool is_gzip() const { return file_.head(2) == "\x1f\x8b"; }

 private:
  InputFile file_;
  std::int64_t position_ = 0;
};

/// One gzip member after another, each checked against its CRC.
class GzipStream : public ByteStream {
 public:
  explicit GzipStream(std::unique_ptr<ByteStream> packed) : packed_(std::move(packed)) {
    isal_inflate_init(&state_);
    state_.crc_flag = ISAL_GZIP;
  }

  std::size_t read(std::span<std::byte> buffer) override {
    constexpr std::size_t kMostAtOnce = std::size_t{1} << 30U;
    std::size_t done = 0;
    while (done < buffer.size()) {
      const bool has_input = refill();
      if (state_.block_state == ISAL_BLOCK_FINISH) {
        if (!has_input) break;
        isal_inflate_reset(&state_);
        state_.crc_flag = ISAL_GZIP;
      }
      const std::size_t made =
          inflate(buffer.subspan(done, std::min(buffer.size() - done, kMostAtOnce)));
      if (made == 0 && !has_input && state_.block_state != ISAL_BLOCK_FINISH) {
        fail<DataError>("the file is cut short: its gzip stream does not end; get it again");
      }
      done += made;
    }
    return done;
  }

  double capacity() const override { return packed_->capacity() * kBestDeflateRatio; }

 private:
  bool refill() {
    if (state_.avail_in == 0) {
      state_.next_in = input_.data();
      state_.avail_in = packed_->read(std::as_writable_bytes(std::span(input_)));
    }
    return state_.avail_in > 0;
  }

  std::size_t inflate(std::span<std::byte> buffer) {
    state_.next_out = reinterpret_cast<std::uint8_t*>(buffer.data());
    state_.avail_out = buffer.size();
    const int status = isal_inflate(&state_);
    if (status != ISAL_DECOMP_OK) {
      fail<DataError>(
          "the file is damaged: its gzip stream {}; get it again",
          status == ISAL_INCORRECT_CHECKSUM ? "fails its checksum" : "cannot be decoded");
    }
    return buffer.size() - state_.avail_out;
  }

  std::unique_ptr<ByteStream> packed_;
  std::vector<std::uint8_t> input_ = std::vector<std::uint8_t>(262144);
  inflate_state state_{};
};

}  // namespace

void ByteStream::read_all(std::span<std::byte> buffer, std::string_view what) {
  if (const std::size_t count = read(buffer); count < buffer.size()) {
    fail<DataError>("the file is cut short: it ends after {} of the {} bytes of {}",
                    with_commas(static_cast<std::int64_t>(count)), with_commas(std::ssize(buffer)),
                    what);
  }
}

Tensor ByteStream::read_rest(const Shape& shape, std::size_t element_bytes) {
  const std::int64_t bytes = shape.size() * static_cast<std::int64_t>(element_bytes);
  const std::string what = fmt::format("an array of shape {}", shape);
  if (static_cast<double>(bytes) > capacity()) {
    fail<DataError>("the file is cut short: it cannot hold the {} bytes of {}", with_commas(bytes),
                    what);
  }
  check_memory(what, static_cast<double>(bytes), resolve_memory_limit(0));
  Tensor tensor = Tensor::uninitialized(DType::u8, {bytes});
  read_all({tensor.mutable_bytes(), tensor.byte_size()}, what);
  // Reaching the end is also what makes a compressed stream verify its checksum.
  std::array<std::byte, 1> more{};
  if (read(more) > 0) fail<DataError>("the file is damaged: more bytes follow {}", what);
  return tensor;
}

std::unique_ptr<ByteStream> open_stream(const std::filesystem::path& path) {
  auto file = std::make_unique<FileStream>(path);
  if (file->is_gzip()) return std::make_unique<GzipStream>(std::move(file));
  return file;
}

}  // namespace covey::formats
