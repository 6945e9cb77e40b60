#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include "covey/tensor.h"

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

  /// Reads `shape` elements of `element_bytes` each as a flat `u8` tensor. Nothing may follow them.
  /// Sizes that the stream or the memory cannot hold are refused before allocating.
  Tensor read_rest(const Shape& shape, std::size_t element_bytes);
};

/// The most that deflate can shrink anything by.
inline constexpr double kBestDeflateRatio = 1032;

/// A file's contents, inflated if it is gzip.
std::unique_ptr<ByteStream> open_stream(const std::filesystem::path& path);

}  // namespace covey::formats
