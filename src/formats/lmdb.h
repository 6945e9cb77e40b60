#pragma once

// LMDB's data file: a B+ tree of pages under two meta pages. liblmdb trusts the file that it maps,
// so that a cut or damaged one ends the process by a signal. The tree is therefore walked here,
// with every offset checked, and the library only writes.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/output_file.h"
#include "formats/record.h"
#include "formats/storage.h"

struct MDB_env;

namespace covey::formats {

inline constexpr std::int64_t kLmdbMagicBytes = 28;
bool is_lmdb(std::string_view first_bytes);

/// `path`, or the data file within it if it is a folder.
std::filesystem::path lmdb_data_file(const std::filesystem::path& path);

/// Where a value lies.
struct LmdbValue {
  std::int64_t offset;
  std::uint32_t size;
  /// Whether it follows the header of a page of its own.
  bool has_own_pages;
};

/// The values of the last commit, in the order of their keys. It takes no lock and writes nothing,
/// and any number of threads may read it. Errors do not name the file.
class LmdbFile {
 public:
  LmdbFile(const std::filesystem::path& path, const DamageHandler& on_damage);

  std::int64_t size() const { return std::ssize(values_); }
  std::int64_t offset_of(std::int64_t index) const { return values_[index].offset; }

  /// A value, or its first `most` bytes. It says nothing of a writer; see `require_unchanged`.
  std::string read(std::int64_t index, std::int64_t most = kLongestRecord) const;

  /// Throws if a writer has committed since the file was opened. If it returns, whatever was read
  /// before it belongs to the same commit.
  void require_unchanged() const;

 private:
  FileStorage file_;
  std::int64_t page_size_ = 0;
  /// The older meta page is the one that the next commit overwrites.
  std::int64_t watched_offset_ = 0;
  std::uint64_t watched_transaction_ = 0;
  std::vector<LmdbValue> values_;
};

/// Makes a database whose keys count from "00000000". At `commit` it becomes the folder `path`, or
/// takes the place of the database that is there. Anything else at `path` is refused at once.
class LmdbWriter {
 public:
  LmdbWriter(const std::filesystem::path& path, std::int64_t count);

  void append(std::string value);
  void commit();

 private:
  void flush();
  int put_pending();
  void check(int status) const;

  bool replaces_;
  Draft draft_;
  std::unique_ptr<MDB_env, void (*)(MDB_env*)> environment_;
  std::size_t key_digits_;
  std::size_t map_bytes_ = std::size_t{1} << 20U;
  std::int64_t written_ = 0;
  std::vector<std::string> pending_;
  std::size_t pending_bytes_ = 0;
};

}  // namespace covey::formats
