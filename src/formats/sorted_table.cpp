#include "formats/sorted_table.h"

#include <leveldb/env.h>
#include <leveldb/table.h>
#include <leveldb/table_builder.h>

#include <memory>
#include <protozero/varint.hpp>

#include "base/fail.h"

namespace covey::formats {
namespace {

constexpr std::size_t kTableFooterBytes = 48;
constexpr std::size_t kBlockTrailerBytes = 5;

class Reading final : public leveldb::RandomAccessFile {
 public:
  explicit Reading(std::string_view bytes) : bytes_(bytes) {}

  // A count below a trailer's size has wrapped around, and LevelDB would read far beyond it.
  leveldb::Status Read(std::uint64_t offset, std::size_t count, leveldb::Slice* result,
                       char*) const override {
    if (count < kBlockTrailerBytes || offset > bytes_.size() || count > bytes_.size() - offset)
      return leveldb::Status::Corruption("a block lies outside the file");
    *result = {bytes_.data() + offset, count};
    return {};
  }

 private:
  std::string_view bytes_;
};

class Writing final : public leveldb::WritableFile {
 public:
  leveldb::Status Append(const leveldb::Slice& more) override {
    bytes.append(more.data(), more.size());
    return {};
  }
  leveldb::Status Close() override { return {}; }
  leveldb::Status Flush() override { return {}; }
  leveldb::Status Sync() override { return {}; }

  std::string bytes;
};

/// It has no checksum, and LevelDB allocates whatever sizes it gives.
bool has_sound_footer(std::string_view bytes) {
  const char* next = bytes.data() + bytes.size() - kTableFooterBytes;
  try {
    for (int number = 0; number < 4; ++number) {
      if (protozero::decode_varint(&next, bytes.data() + bytes.size()) > bytes.size()) return false;
    }
  } catch (const protozero::exception&) {
    return false;
  }
  return true;
}

void require_ok(const leveldb::Status& status) {
  if (!status.ok()) fail<DataError>("the file is damaged: {}", status.ToString());
}

SortedTable read_entries(const leveldb::Table& opened, std::size_t most_bytes) {
  leveldb::ReadOptions options;
  options.verify_checksums = true;
  const std::unique_ptr<leveldb::Iterator> entry(opened.NewIterator(options));
  SortedTable table;
  std::size_t total = 0;
  for (entry->SeekToFirst(); entry->Valid(); entry->Next()) {
    total += 1 + entry->key().size() + entry->value().size();
    if (total > most_bytes) fail<DataError>("the file is damaged: it holds more than it can");
    table[entry->key().ToString()] = entry->value().ToString();
  }
  require_ok(entry->status());
  return table;
}

}  // namespace

bool ends_as_sorted_table(std::string_view bytes) {
  return bytes.size() >= kTableFooterBytes && bytes.ends_with("\x57\xFB\x80\x8B\x24\x75\x47\xDB");
}

SortedTable decode_sorted_table(std::string_view bytes) {
  // Snappy shrinks by 22 times at most, and shared prefixes by 16 times.
  constexpr std::size_t kBestRatio = 400;
  if (!ends_as_sorted_table(bytes) || !has_sound_footer(bytes))
    fail<DataError>("the file is cut short or damaged: it does not end as an index does");
  Reading file(bytes);
  leveldb::Options options;
  options.paranoid_checks = true;
  try {
    leveldb::Table* opened = nullptr;
    require_ok(leveldb::Table::Open(options, &file, bytes.size(), &opened));
    return read_entries(*std::unique_ptr<leveldb::Table>(opened), kBestRatio * bytes.size());
  } catch (const std::bad_alloc&) {
    fail<DataError>("the file is damaged: one of its blocks is larger than the memory");
  }
}

std::string encode_sorted_table(const SortedTable& table) {
  leveldb::Options options;
  options.compression = leveldb::kNoCompression;
  Writing file;
  leveldb::TableBuilder builder(options, &file);
  for (const auto& [key, value] : table) builder.Add(key, value);
  require_ok(builder.Finish());
  return std::move(file.bytes);
}

}  // namespace covey::formats
