#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "models/model_state.h"

namespace covey {

/// The records of a trial's groups, in the order in which they are finished. In a run folder it is
/// their checkpoint: a file that only grows, and whose last record a kill may have cut short.
class GroupLog {
 public:
  /// Goes on with the file at `path`, if that was written for this `common` model and so many
  /// `epochs`. Without a path, it keeps `memory_bytes` in memory and the rest in a temporary file.
  GroupLog(std::filesystem::path path, const Model& common, std::int64_t epochs,
           std::int64_t memory_bytes);

  /// For one thread at a time.
  void add(std::string_view record);

  /// All that it has. Not while a record is being added.
  std::shared_ptr<GroupTable> table();

 private:
  std::filesystem::path path_;
  std::string heading_;
  std::shared_ptr<formats::Spool> spool_;
  GroupTable table_;
  /// How many bytes are sound, and how many of those are in `table_`.
  std::int64_t end_ = 0;
  std::int64_t read_ = 0;
};

}  // namespace covey
