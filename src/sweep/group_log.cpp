#include "sweep/group_log.h"

#include <fmt/core.h>

#include "base/file.h"

namespace covey {
namespace {

std::string heading_for(const Model& common, std::int64_t epochs) {
  std::uint32_t checksum = 0;
  for (const auto& [name, weight] : common.state().weights())
    checksum = crc32c(bytes_of(weight), checksum);
  return fmt::format("covey groups, format 1, from {:08x}, {} epochs\n", checksum, epochs);
}

}  // namespace

GroupLog::GroupLog(std::filesystem::path path, const Model& common, std::int64_t epochs,
                   std::int64_t memory_bytes)
    : path_(std::move(path)),
      heading_(heading_for(common, epochs)),
      table_(common.state().graph()) {
  if (path_.empty()) {
    spool_ = std::make_shared<formats::Spool>(memory_bytes);
    return;
  }
  // A new file, since a model may still read the old one.
  if (!is_present(path_) || InputFile(path_).head(std::ssize(heading_)) != heading_)
    write_file(path_, heading_);
  end_ = read_ = table_.add_records(std::make_shared<formats::FileStorage>(path_, false),
                                    std::ssize(heading_));
}

void GroupLog::add(std::string_view record) {
  if (spool_) {
    spool_->append(record);
  } else {
    append_to_file(path_, end_, record);
  }
  end_ += std::ssize(record);
}

std::shared_ptr<GroupTable> GroupLog::table() {
  if (read_ < end_) {
    std::shared_ptr<const formats::Storage> storage = spool_;
    if (!spool_) storage = std::make_shared<formats::FileStorage>(path_, false);
    read_ = table_.add_records(storage, read_);
  }
  return std::make_shared<GroupTable>(table_);
}

}  // namespace covey
