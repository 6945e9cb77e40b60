#pragma once

#include <functional>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "base/options.h"
#include "covey/model.h"
#include "formats/storage.h"
#include "models/model_graph.h"

namespace covey {

constexpr Names<GroupStatus, 5> choices_of(Of<GroupStatus>) {
  return {{{"own", GroupStatus::own},
           {"no_better", GroupStatus::no_better},
           {"too_small", GroupStatus::too_small},
           {"failed", GroupStatus::failed},
           {"unfinished", GroupStatus::unfinished}}};
}

nlohmann::ordered_json group_to_json(const GroupResult& result);

/// The variables of which a group may have values of its own, in the order of their names.
std::vector<const Node*> group_variables(const ModelGraph& model);

/// The record of one group, as docs/formats.md describes it. `weights` are those of
/// `group_variables` if it has its own, and else none.
std::string encode_group(const GroupResult& result, const NamedTensors& weights);

/// The groups of a model. It holds their results, and leaves their weights where they are stored,
/// so that all together need not fit in memory.
class GroupTable {
 public:
  struct Entry {
    GroupResult result;
    /// Where its record is.
    std::shared_ptr<const formats::Storage> storage;
    std::int64_t start;
    std::int64_t bytes;
    std::uint32_t checksum;
  };

  explicit GroupTable(const ModelGraph& model);

  /// Adds the records in `storage` from `start` on, each in place of any with its name, up to the
  /// first that is not whole. Returns where they end.
  std::int64_t add_records(const std::shared_ptr<const formats::Storage>& storage,
                           std::int64_t start = 0);

  const std::map<std::string, Entry, std::less<>>& entries() const { return entries_; }

  /// Null if there is no such group.
  const Entry* find(std::string_view name) const;

  /// Of a group that has its own.
  NamedTensors weights_of(const Entry& entry) const;

  /// Gives `take` each record, in the order of their names. These are of all of them.
  void write(const std::function<void(std::string_view)>& take) const;
  StoredGroups stored() const;

 private:
  std::optional<Entry> read_entry(const std::shared_ptr<const formats::Storage>& storage,
                                  std::int64_t start) const;

  std::map<std::string, TensorType> variables_;
  std::int64_t weight_bytes_ = 0;
  std::map<std::string, Entry, std::less<>> entries_;
};

/// Storage that holds a copy of `bytes`.
std::shared_ptr<const formats::Storage> storage_of(std::string_view bytes);

}  // namespace covey
