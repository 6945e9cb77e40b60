#pragma once

#include <string>
#include <vector>

namespace covey {

/// The processes that run one sweep together, each some of its trials, on one run folder. This one
/// is a process by itself.
class Team {
 public:
  Team() = default;
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  virtual ~Team() = default;

  virtual std::size_t rank() const { return 0; }
  virtual std::size_t size() const { return 1; }

  /// The one that writes the files of the run as a whole.
  bool leads() const { return rank() == 0; }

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
