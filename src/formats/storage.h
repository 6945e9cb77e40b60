#pragma once

// Bytes that are read in any order: a file, or a copy of a stream that cannot seek.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/checksum.h"
#include "base/file.h"
#include "formats/byte_stream.h"

namespace covey::formats {

/// Any number of threads may read it at once.
class Storage {
 public:
  Storage() = default;
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  virtual ~Storage() = default;

  virtual std::int64_t size() const = 0;

  /// Fills `buffer` from `offset` on and returns how much it got, which is less only at the end.
  virtual std::size_t read(std::int64_t offset, std::span<std::byte> buffer) const = 0;

  /// `count` bytes, or fewer at the end.
  std::string read_string(std::int64_t offset, std::int64_t count) const;
};

class FileStorage final : public Storage {
 public:
  /// If it `is_watched`, reading after the file was written to is an error.
  explicit FileStorage(const std::filesystem::path& path, bool is_watched = true) : file_(path) {
    if (is_watched) stamp_ = file_.stamp();
  }

  /// These are as they were when the file was opened. Only a watched file has a stamp.
  std::int64_t size() const override { return file_.size(); }
  const std::optional<FileStamp>& stamp() const { return stamp_; }

  std::size_t read(std::int64_t offset, std::span<std::byte> buffer) const override {
    const std::size_t count = file_.read(offset, buffer);
    if (stamp_) file_.require_stamp(*stamp_);
    return count;
  }

 private:
  InputFile file_;
  std::optional<FileStamp> stamp_;
};

/// Holds what one thread appends: in memory up to `memory_bytes`, and past that in a file which has
/// no name, and so goes with this object or with the process.
class Spool final : public Storage {
 public:
  static constexpr std::int64_t kUsualMemory = std::int64_t{64} << 20;

  /// Without a `folder`, the file is in $TMPDIR or else in /var/tmp, since /tmp is often memory.
  explicit Spool(std::int64_t memory_bytes = kUsualMemory, std::filesystem::path folder = {});
  ~Spool() override;

  std::int64_t size() const override { return spilled_ + std::ssize(tail_); }
  std::size_t read(std::int64_t offset, std::span<std::byte> buffer) const override;

  /// Says how large it will be, so that it need neither grow nor move.
  void reserve(std::int64_t bytes);

  void append(std::string_view bytes);

  /// Appends up to `count` bytes. If `stream` throws, what came before the damage is kept.
  void append(ByteStream& stream, std::int64_t count);

 private:
  void spill();

  std::int64_t memory_bytes_;
  std::filesystem::path folder_;
  int descriptor_ = -1;
  /// How many bytes are in the file; `tail_` follows them.
  std::int64_t spilled_ = 0;
  std::string tail_;
};

}  // namespace covey::formats
