#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace covey::formats {

/// Bytes in order, from a file or a part of one. Damage is a `DataError` without the file's name,
/// which the caller adds.
class ByteStream {
 public:
  ByteStream() = default;
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  virtual ~ByteStream() = default;

  /// Fills `buffer` and returns how much it got, which is less only at the end.
  virtual std::size_t read(std::span<std::byte> buffer) = 0;

  /// The most bytes that the stream could hold in all, to refuse a header that claims more.
  virtual double capacity() const = 0;

  /// Throws if the stream ends before `buffer`, which is to hold `what`, is full.
  void read_all(std::span<std::byte> buffer, std::string_view what);

  /// Throws unless the stream has ended after `what`.
  void require_end(std::string_view what);

  /// How many bytes it has given, with those of a `read` that threw.
  std::int64_t position() const { return position_; }

 protected:
  void advance(std::size_t count) { position_ += static_cast<std::int64_t>(count); }

 private:
  std::int64_t position_ = 0;
};

/// The most that deflate can shrink anything by.
inline constexpr double kBestDeflateRatio = 1032;

enum class Compression : std::uint8_t { none, gzip, zlib };

/// What a file's first two bytes suggest. A plain file may start as ZLIB does by chance.
Compression compression_of(std::string_view first_bytes);

std::unique_ptr<ByteStream> open_stream(const std::filesystem::path& path, Compression compression);

/// A file's contents, inflated if it is gzip.
std::unique_ptr<ByteStream> open_stream(const std::filesystem::path& path);

/// The first `count` bytes of those contents, or all if there are fewer. Errors name the file.
std::string read_start(const std::filesystem::path& path, std::size_t count);

}  // namespace covey::formats
