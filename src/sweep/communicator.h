#pragma once

#include <string>
#include <vector>

namespace covey {

/// The processes, or ranks, that run one sweep together on one run folder, each some of its trials.
/// This base class is a process by itself.
class Communicator {
 public:
  Communicator() = default;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  virtual std::size_t rank() const { return 0; }
  virtual std::size_t size() const { return 1; }

  /// The one that writes the files of the run as a whole.
  bool is_root() const { return rank() == 0; }

  /// Its place among those of its machine, which take the machine's GPUs in turn.
  virtual std::size_t rank_on_machine() const { return 0; }

  /// How many share its machine's memory.
  virtual std::size_t ranks_on_machine() const { return 1; }

  /// This one's share of its machine's cores, or 0 for all.
  virtual int usual_workers() const { return 0; }

  /// Waits until all have called it, and returns their messages by rank. It throws if one has left.
  virtual std::vector<std::string> exchange(const std::string& message) { return {message}; }
};

}  // namespace covey
