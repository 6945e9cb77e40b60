#include "formats/lmdb.h"

#include <algorithm>
#include <bit>

#include "base/fail.h"
#include "base/wording.h"

namespace covey::formats {
namespace {

constexpr std::size_t kPageHeaderBytes = 16;
constexpr std::size_t kPageHeaderBytesOfRelease1 = 24;
constexpr std::uint32_t kLmdbMagic = 0xBEEFC0DE;
constexpr std::size_t kNodeHeaderBytes = 8;
constexpr std::int64_t kMetaBytes = 152;
constexpr std::int64_t kTransactionOffset = 144;
constexpr unsigned kBranchPage = 1, kLeafPage = 2, kOverflowPage = 4;
constexpr unsigned kLargeValue = 1, kInnerDatabase = 2, kDuplicates = 4;

struct Meta {
  std::uint32_t page_size;
  unsigned depth;
  std::uint64_t entries;
  std::uint64_t root;
  std::uint64_t transaction;
};

Meta read_meta(const Storage& file, std::int64_t offset) {
  constexpr unsigned kDeepest = 32;
  const std::string page = file.read_string(offset, kMetaBytes);
  if (std::ssize(page) < kMetaBytes) fail<DataError>("the file is cut short within its meta pages");
  if (!is_lmdb(page))
    fail<DataError>("this is not an LMDB from a 64-bit machine, or its meta pages are damaged");
  if (number_at<std::uint32_t>(page, kPageHeaderBytes) != kLmdbMagic) {
    fail<DataError>(
        "this is a database of LMDB 1.0, and Covey reads those of LMDB 0.9; convert it with 1.0's "
        "mdb_dump and 0.9's mdb_load, or write it with py-lmdb's lib_version=0");
  }
  if (const auto version = number_at<std::uint32_t>(page, 20); version != 1)
    fail<DataError>("its LMDB data version is {}, and Covey reads version 1", version);
  const Meta meta{.page_size = number_at<std::uint32_t>(page, 40),
                  .depth = number_at<std::uint16_t>(page, 94),
                  .entries = number_at<std::uint64_t>(page, 120),
                  .root = number_at<std::uint64_t>(page, 128),
                  .transaction = number_at<std::uint64_t>(page, kTransactionOffset)};
  if (!std::has_single_bit(meta.page_size) || meta.page_size < 256 || meta.page_size > 65536 ||
      meta.depth > kDeepest) {
    fail<DataError>("the file is damaged: a meta page gives pages of {} bytes in {} levels",
                    meta.page_size, meta.depth);
  }
  return meta;
}

bool is_page(std::string_view header, std::uint64_t number, unsigned kind) {
  return number_at<std::uint64_t>(header, 0) == number &&
         (number_at<std::uint16_t>(header, 10) & 0x6FU) == kind;
}

/// Each node of a page, from its header to the page's end; or none if the page is not sound.
std::vector<std::string_view> nodes_of(std::string_view page) {
  const std::size_t lower = number_at<std::uint16_t>(page, 12);
  if (lower > page.size() || lower % 2 != 0) return {};
  std::vector<std::string_view> nodes;
  for (std::size_t slot = kPageHeaderBytes; slot < lower; slot += 2) {
    const std::size_t start = number_at<std::uint16_t>(page, slot);
    if (start < lower || start + kNodeHeaderBytes > page.size()) return {};
    nodes.push_back(page.substr(start));
  }
  return nodes;
}

/// Finds the values under a page, from left to right.
class TreeWalk {
 public:
  TreeWalk(const Storage& file, const Meta& meta, const DamageHandler& on_damage)
      : file_(file),
        page_size_(meta.page_size),
        on_damage_(on_damage),
        visited_(file.size() / page_size_) {
    // The count may be damaged, so it is trusted only so far.
    constexpr std::int64_t kMostReserved = std::int64_t{1} << 26;
    values.reserve(
        std::min<std::uint64_t>(meta.entries, std::min(file.size() / 16, kMostReserved)));
  }

  void visit(std::uint64_t number, unsigned levels) {
    const std::string page =
        number < visited_.size() ? file_.read_string(offset_of(number), page_size_) : "";
    if (std::ssize(page) < page_size_) return report(number, "is past the end of the file");
    if (visited_[number]) return report(number, "is reached twice");
    visited_[number] = true;
    const std::vector<std::string_view> nodes = nodes_of(page);
    if (nodes.empty() || !is_page(page, number, levels > 1 ? kBranchPage : kLeafPage))
      return report(number, "is damaged");
    for (const std::string_view node : nodes) {
      if (levels > 1) {
        visit(number_at<std::uint64_t>(node, 0) & 0xFFFF'FFFF'FFFFU, levels - 1);
      } else if (!add_value(node, offset_of(number) + (node.data() - page.data()))) {
        report(number, "has a record that is damaged or past the end of the file");
      }
    }
  }

  std::vector<LmdbValue> values;

 private:
  std::int64_t offset_of(std::uint64_t page) const {
    return static_cast<std::int64_t>(page) * page_size_;
  }

  void report(std::uint64_t page, std::string_view problem) const {
    on_damage_(fmt::format("at record {}, page {} {}", values.size(), page, problem));
  }

  bool add_value(std::string_view node, std::int64_t node_offset) {
    const auto size = number_at<std::uint32_t>(node, 0);
    const unsigned flags = number_at<std::uint16_t>(node, 4);
    const std::size_t start = kNodeHeaderBytes + number_at<std::uint16_t>(node, 6);
    if (flags == kInnerDatabase || flags == kDuplicates ||
        flags == (kInnerDatabase | kDuplicates)) {
      on_damage_(fmt::format(
          "record {} is a named database or has several values, which Covey does not read",
          values.size()));
      return true;
    }
    if (flags == 0 && start + size <= node.size()) {
      values.push_back({node_offset + static_cast<std::int64_t>(start), size, false});
      return true;
    }
    if (flags != kLargeValue || start + sizeof(std::uint64_t) > node.size()) return false;
    const auto page = number_at<std::uint64_t>(node, start);
    if (page >= visited_.size()) return false;
    const std::int64_t offset = offset_of(page) + std::int64_t{kPageHeaderBytes};
    if (offset + size > file_.size()) return false;
    values.push_back({offset, size, true});
    return true;
  }

  const Storage& file_;
  std::int64_t page_size_;
  const DamageHandler& on_damage_;
  std::vector<bool> visited_;
};

}  // namespace

bool is_lmdb(std::string_view first_bytes) {
  return std::ssize(first_bytes) >= kLmdbMagicBytes &&
         (number_at<std::uint32_t>(first_bytes, kPageHeaderBytes) == kLmdbMagic ||
          number_at<std::uint32_t>(first_bytes, kPageHeaderBytesOfRelease1) == kLmdbMagic);
}

std::filesystem::path lmdb_data_file(const std::filesystem::path& path) {
  return is_folder(path) ? path / "data.mdb" : path;
}

// Commits are watched instead of the file, which other programs resize just by opening it.
LmdbFile::LmdbFile(const std::filesystem::path& path, const DamageHandler& on_damage)
    : file_(lmdb_data_file(path), false) {
  const Meta first = read_meta(file_, 0);
  const Meta second = read_meta(file_, first.page_size);
  if (second.page_size != first.page_size)
    fail<DataError>("the file is damaged: its meta pages give different page sizes");
  const bool is_second_newer = second.transaction > first.transaction;
  const Meta& meta = is_second_newer ? second : first;
  page_size_ = meta.page_size;
  // Two that are equal belong to a new database, whose first commit goes to the second page.
  watched_offset_ = (is_second_newer ? 0 : page_size_) + kTransactionOffset;
  watched_transaction_ = std::min(first.transaction, second.transaction);

  const DamageHandler blame = [&](const std::string& problem) {
    require_unchanged();
    on_damage(problem);
  };
  TreeWalk walk(file_, meta, blame);
  if (meta.depth > 0) walk.visit(meta.root, meta.depth);
  values_ = std::move(walk.values);
  if (values_.size() != meta.entries) {
    blame(fmt::format("it should have {} records, but {} were found", meta.entries, size()));
  }
  require_unchanged();
}

std::string LmdbFile::read(std::int64_t index, std::int64_t most) const {
  const LmdbValue& value = values_[index];
  if (value.size > kLongestRecord)
    fail<DataError>("it has {} bytes, over the limit of 1 GiB", with_commas(value.size));
  const std::int64_t header = value.has_own_pages ? kPageHeaderBytes : 0;
  const std::int64_t wanted = header + std::min<std::int64_t>(value.size, most);
  std::string bytes = file_.read_string(value.offset - header, wanted);
  if (std::ssize(bytes) < wanted) fail<DataError>("the file was cut short after it was opened");
  if (value.has_own_pages && !is_page(bytes, value.offset / page_size_, kOverflowPage))
    fail<DataError>("its page is damaged");
  bytes.erase(0, header);
  return bytes;
}

void LmdbFile::require_unchanged() const {
  std::uint64_t transaction = 0;
  const std::span buffer = std::as_writable_bytes(std::span(&transaction, 1));
  if (file_.read(watched_offset_, buffer) < buffer.size())
    fail<DataError>("the file was cut short after it was opened");
  if (transaction == watched_transaction_) return;
  fail<DataError>(
      "a writer has changed the database since it was opened; open it again when the writer has "
      "finished");
}

}  // namespace covey::formats
