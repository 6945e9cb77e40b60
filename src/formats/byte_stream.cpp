#include "formats/byte_stream.h"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "base/fail.h"
#include "base/file.h"
#include "base/wording.h"

namespace covey::formats {
namespace {

class FileStream : public ByteStream {
 public:
  explicit FileStream(const std::filesystem::path& path) : file_(path) {}

  std::size_t read(std::span<std::byte> buffer) override {
    const std::size_t count = file_.read(position(), buffer);
    file_.require_stamp(stamp_);
    advance(count);
    return count;
  }

  double capacity() const override { return static_cast<double>(file_.size()); }

 private:
  InputFile file_;
  FileStamp stamp_ = file_.stamp();
};

/// One gzip or ZLIB member after another, each checked against its checksum.
class InflatingStream : public ByteStream {
 public:
  InflatingStream(std::unique_ptr<ByteStream> packed, Compression compression)
      : packed_(std::move(packed)), is_gzip_(compression == Compression::gzip) {
    isal_inflate_init(&state_);
    state_.crc_flag = wrapper();
  }

  std::size_t read(std::span<std::byte> buffer) override {
    constexpr std::size_t kMostAtOnce = std::size_t{1} << 30U;
    std::size_t done = 0;
    while (done < buffer.size()) {
      if (state_.block_state == ISAL_BLOCK_FINISH && !start_member()) break;
      const bool has_input = refill();
      const std::size_t made =
          inflate(buffer.subspan(done, std::min(buffer.size() - done, kMostAtOnce)));
      if (made == 0 && !has_input && state_.block_state != ISAL_BLOCK_FINISH) {
        fail<DataError>("the file is cut short: its {} stream does not end; get it again", name());
      }
      done += made;
    }
    return done;
  }

  double capacity() const override { return packed_->capacity() * kBestDeflateRatio; }

 private:
  std::uint32_t wrapper() const { return is_gzip_ ? ISAL_GZIP : ISAL_ZLIB; }
  std::string_view name() const { return is_gzip_ ? "gzip" : "ZLIB"; }

  bool refill() {
    if (state_.avail_in == 0) {
      state_.next_in = input_.data();
      state_.avail_in = packed_->read(std::as_writable_bytes(std::span(input_)));
    }
    return state_.avail_in > 0;
  }

  /// Returns whether another follows. Zeros may lie before it, as on a tape.
  bool start_member() {
    while (refill() && *state_.next_in == 0) {
      ++state_.next_in;
      --state_.avail_in;
    }
    if (state_.avail_in == 0) return false;
    // ISA-L needs a header in one piece. One with the longest extra field takes a quarter of this.
    if (state_.avail_in < input_.size() / 2) {
      std::memmove(input_.data(), state_.next_in, state_.avail_in);
      state_.next_in = input_.data();
      state_.avail_in +=
          packed_->read(std::as_writable_bytes(std::span(input_).subspan(state_.avail_in)));
    }
    isal_inflate_reset(&state_);
    state_.crc_flag = wrapper();
    return true;
  }

  std::size_t inflate(std::span<std::byte> buffer) {
    state_.next_out = reinterpret_cast<std::uint8_t*>(buffer.data());
    state_.avail_out = buffer.size();
    const int status = isal_inflate(&state_);
    const std::size_t made = buffer.size() - std::min<std::size_t>(state_.avail_out, buffer.size());
    advance(made);
    if (status != ISAL_DECOMP_OK) {
      fail<DataError>(
          "the file is damaged: its {} stream {}; get it again", name(),
          status == ISAL_INCORRECT_CHECKSUM ? "fails its checksum" : "cannot be decoded");
    }
    return made;
  }

  std::unique_ptr<ByteStream> packed_;
  bool is_gzip_;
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

void ByteStream::require_end(std::string_view what) {
  // Reaching the end is also what makes a compressed stream verify its checksum.
  std::array<std::byte, 1> more{};
  if (read(more) > 0) fail<DataError>("the file is damaged: more bytes follow {}", what);
}

Compression compression_of(std::string_view first_bytes) {
  if (first_bytes.starts_with("\x1f\x8b")) return Compression::gzip;
  if (first_bytes.size() < 2) return Compression::none;
  const unsigned method = static_cast<unsigned char>(first_bytes[0]);
  const unsigned flags = static_cast<unsigned char>(first_bytes[1]);
  const bool is_zlib = (method & 0x8FU) == 8 && (method * 256 + flags) % 31 == 0;
  return is_zlib ? Compression::zlib : Compression::none;
}

std::unique_ptr<ByteStream> open_stream(const std::filesystem::path& path,
                                        Compression compression) {
  auto file = std::make_unique<FileStream>(path);
  if (compression == Compression::none) return file;
  return std::make_unique<InflatingStream>(std::move(file), compression);
}

std::unique_ptr<ByteStream> open_stream(const std::filesystem::path& path) {
  const bool is_gzip = compression_of(InputFile(path).head(2)) == Compression::gzip;
  return open_stream(path, is_gzip ? Compression::gzip : Compression::none);
}

std::string read_start(const std::filesystem::path& path, std::size_t count) {
  std::string bytes(count, '\0');
  bytes.resize(at_place(path.string(), [&] {
    return open_stream(path)->read(std::as_writable_bytes(std::span(bytes)));
  }));
  return bytes;
}

}  // namespace covey::formats
