#include <lmdb.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "base/fail.h"
#include "formats/lmdb.h"

namespace covey::formats {
namespace {

/// Whether there is a database at `path`. Throws if something is there that must not be lost.
bool has_database(const std::filesystem::path& path) {
  std::error_code error;
  if (!is_present(path) || (is_folder(path) && std::filesystem::is_empty(path, error)))
    return false;
  const std::filesystem::path file = lmdb_data_file(path);
  if (is_present(file) && is_lmdb(InputFile(file).head(kLmdbMagicBytes))) return true;
  throw WriteError(fmt::format("{}: this {} is not an LMDB, and is not overwritten; remove it, or "
                               "choose another name",
                               path.string(), is_folder(path) ? "folder" : "file"),
                   std::make_error_code(std::errc::file_exists));
}

}  // namespace

// An earlier database keeps its folder, so that one rename puts the new data file in its place.
LmdbWriter::LmdbWriter(const std::filesystem::path& path, std::int64_t count)
    : replaces_(has_database(path)),
      draft_(replaces_ ? lmdb_data_file(path) : path),
      environment_(nullptr, mdb_env_close),
      key_digits_(std::max<std::size_t>(8, std::to_string(count).size())) {
  if (!replaces_ && mkdir(draft_.path().c_str(), 0777) != 0) fail_to_write(path, errno);
  MDB_env* environment = nullptr;
  check(mdb_env_create(&environment));
  environment_.reset(environment);
  check(mdb_env_set_mapsize(environment, map_bytes_));
  check(mdb_env_open(environment, lmdb_data_file(draft_.path()).c_str(),
                     MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOSYNC, 0666));
}

void LmdbWriter::append(std::string value) {
  // A transaction's pages stay in memory until it commits.
  constexpr std::size_t kTransactionBytes = std::size_t{8} << 20U;
  pending_bytes_ += value.size() + sizeof(std::string);
  pending_.push_back(std::move(value));
  if (pending_bytes_ >= kTransactionBytes) flush();
}

void LmdbWriter::commit() {
  flush();
  environment_.reset();
  if (!replaces_) draft_.sync(lmdb_data_file(draft_.path()));
  draft_.commit();
  if (!replaces_) return;
  // The old lock file would tell other programs which meta page of the old data is the newer.
  const std::filesystem::path& file = draft_.target();
  const std::filesystem::path lock = file.filename() == "data.mdb"
                                         ? file.parent_path() / "lock.mdb"
                                         : std::filesystem::path(file.string() + "-lock");
  std::error_code ignored;
  std::filesystem::remove(lock, ignored);
}

void LmdbWriter::flush() {
  int status = put_pending();
  while (status == MDB_MAP_FULL) {
    map_bytes_ = 2 * (map_bytes_ + pending_bytes_);
    check(mdb_env_set_mapsize(environment_.get(), map_bytes_));
    status = put_pending();
  }
  check(status);
  written_ += std::ssize(pending_);
  pending_.clear();
  pending_bytes_ = 0;
}

int LmdbWriter::put_pending() {
  MDB_txn* begun = nullptr;
  check(mdb_txn_begin(environment_.get(), nullptr, 0, &begun));
  std::unique_ptr<MDB_txn, void (*)(MDB_txn*)> transaction(begun, mdb_txn_abort);
  MDB_dbi database = 0;
  int status = mdb_dbi_open(begun, nullptr, 0, &database);
  for (std::int64_t i = 0; i < std::ssize(pending_) && status == 0; ++i) {
    std::string digits = fmt::format("{:0{}}", written_ + i, key_digits_);
    MDB_val key{digits.size(), digits.data()};
    MDB_val value{pending_[i].size(), pending_[i].data()};
    status = mdb_put(begun, database, &key, &value, MDB_APPEND);
  }
  return status == 0 ? mdb_txn_commit(transaction.release()) : status;
}

void LmdbWriter::check(int status) const {
  // LMDB's own codes are negative, and the system's positive.
  if (status != 0) fail_to_write(draft_.target(), status > 0 ? status : EIO);
}

}  // namespace covey::formats
