#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "covey/process_group.h"
#include "covey/session_creator.h"
#include "ranks/channel.h"

namespace covey {

/// The processes, or ranks, that run one sweep together, each some of its trials or of their
/// shards.
class Communicator {
 public:
  /// Without a `group`, it is a process by itself. Unless `all_conclude`, only the root goes on to
  /// mix, refit and examine the winner.
  explicit Communicator(const std::optional<ProcessGroup>& group = std::nullopt,
                        bool all_conclude = true);

  std::size_t rank() const { return channel_->rank(); }
  std::size_t size() const { return channel_->size(); }

  /// The one that writes the files of the run as a whole.
  bool is_root() const { return rank() == 0; }
  bool all_conclude() const { return all_conclude_; }

  /// Its place among those of its machine, which take the machine's GPUs in turn.
  std::size_t rank_on_machine() const { return rank_on_machine_; }

  /// How many share its machine's memory.
  std::size_t ranks_on_machine() const { return ranks_on_machine_; }

  /// This one's share of its machine's cores, or 0 for all.
  int usual_workers() const { return usual_workers_; }

  /// That of the sweep as a whole.
  Channel& channel() const { return *channel_; }

  /// Null for a process by itself.
  const std::shared_ptr<Wire>& wire() const { return wire_; }

  /// Returns `work()`. If that throws, the other ranks get its message.
  template <class Work>
  auto together(const Work& work) {
    try {
      return work();
    } catch (const std::exception& error) {
      channel_->leave("on rank " + std::to_string(rank()) + ": " + error.what());
      throw;
    }
  }

 private:
  void share_machine();

  std::shared_ptr<Wire> wire_;
  std::unique_ptr<Channel> channel_;
  bool all_conclude_;
  std::size_t rank_on_machine_ = 0;
  std::size_t ranks_on_machine_ = 1;
  int usual_workers_ = 0;
};

/// `given`, or else the one that `new_session` passes on.
std::optional<ProcessGroup> target_of(const std::optional<ProcessGroup>& given,
                                      const std::optional<SessionCreator>& creator);

}  // namespace covey
