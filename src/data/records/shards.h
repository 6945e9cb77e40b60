#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "data/records/damage.h"
#include "data/records/frame_index.h"
#include "formats/example.h"
#include "formats/tfrecord.h"

namespace covey::data {

/// The records of some TFRecord files, numbered through. Compressed files are inflated into one
/// spool, and only a few plain ones are kept open. Any number of threads may read it.
class Shards {
 public:
  Shards(const std::vector<std::filesystem::path>& paths, OnError on_error);

  std::int64_t size() const { return frames_.size(); }

  /// The first record of each file that has any.
  std::vector<std::int64_t> firsts() const;

  /// What was given up.
  std::vector<std::string> warnings() const { return damage_.warnings(); }

  /// "train.tfrecord: record 37 at byte 91204", counting within that file, once it is inflated.
  std::string place_of(std::int64_t index) const;

  using Use = std::function<void(const formats::Example& example)>;

  /// Calls `use` with a record. Errors, also those of `use`, start with its place.
  void with_example(std::int64_t index, const Use& use) const;

  /// The same, but returns the message of a `DataError`, or else nothing.
  std::string try_example(std::int64_t index, const Use& use) const;

 private:
  struct Shard {
    std::string name;
    /// Absolute, as the working folder may change.
    std::filesystem::path path;
    /// Null if the file is opened for each read.
    std::shared_ptr<const formats::Storage> storage;
    /// Its bytes within the storage.
    std::int64_t begin = 0;
    std::int64_t end = 0;
    std::int64_t first_record = 0;
    FileStamp stamp = {};
  };

  void add(const std::filesystem::path& path, bool keeps_open);
  void inflate(const std::filesystem::path& path, formats::Compression compression);
  const Shard& shard_of(std::int64_t index) const;
  std::string read(std::int64_t index) const;

  DamageLog damage_;
  std::shared_ptr<formats::Spool> spool_ = std::make_shared<formats::Spool>();
  std::vector<Shard> shards_;
  FrameIndex frames_;
};

}  // namespace covey::data
