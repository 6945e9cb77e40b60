#pragma once

// TFRecord: each record is its length, a checksum of that, its bytes, and a checksum of those. GZIP
// or ZLIB may wrap the whole file.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/output_file.h"
#include "formats/record.h"
#include "formats/storage.h"

struct z_stream_s;  // NOLINT(readability-identifier-naming): zlib's

namespace covey::formats {

/// CRC32C, rotated and shifted as TensorFlow stores it.
std::uint32_t masked_crc32c(std::string_view bytes);

/// How the file is wrapped, if it starts with a record's length and that length's checksum.
std::optional<Compression> tfrecord_compression(const std::filesystem::path& path);

/// What a file holds for each record besides its own bytes.
inline constexpr std::int64_t kFramingBytes = 16;

/// Where a record lies, or a stretch in which none can be made out.
struct Frame {
  enum class State : std::uint8_t { sound, damaged_length, too_long, cut };

  std::int64_t offset;
  /// Of a sound record's own bytes.
  std::uint32_t length;
  State state;
};

/// Such as "is cut short".
std::string_view problem_of(const Frame& frame);

/// Calls `found(frame, its end)` for all from `begin` to the end of `storage`, reading lengths
/// alone. After a damaged length, the next frame is at the next one that passes its checksum.
void find_frames(const Storage& storage, std::int64_t begin,
                 const std::function<void(const Frame& frame, std::int64_t end)>& found);

/// A record's bytes, once both checksums hold. Else a `DataError` goes on from the record's name,
/// as "fails its checksum" does.
std::string read_record(const Storage& storage, const Frame& frame);

/// A record as a file holds it.
std::string frame_record(std::string_view bytes);

/// Writes what `frame_record` gives as `OutputFile` does.
class TfRecordWriter {
 public:
  TfRecordWriter(const std::filesystem::path& path, bool is_gzip);

  void append(std::string_view framed);
  void commit();

 private:
  void compress(std::string_view bytes, int flush);

  OutputFile file_;
  std::shared_ptr<z_stream_s> gzip_;
};

}  // namespace covey::formats
