#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "base/deadline.h"
#include "runtime/recent.h"
#include "runtime/signature.h"

namespace covey {

/// Which iterators fill which of a graph's inputs in one session. Any thread may call it.
class Connections {
 public:
  /// A connection, and the batches that were taken from its iterator and not used.
  struct Link {
    Connection connection;
    std::deque<NamedTensors> held = {};
  };

  /// The batches of one call. Unless they are `consume`d, they go back to be the next ones.
  class Batches {
   public:
    Batches(Connections& connections, std::vector<FedInput> fed)
        : connections_(connections), inputs_(std::move(fed)) {}
    Batches(const Batches&) = delete;
    Batches& operator=(const Batches&) = delete;
    ~Batches();

    /// Takes a batch for `input` if it is connected, and has not been fed or taken.
    void take_for(const Node& input, const Deadline& deadline);

    /// What was fed, and what has been taken.
    const std::vector<FedInput>& inputs() const { return inputs_; }
    bool has(const Node& input) const;

    void consume() { taken_.clear(); }

   private:
    Connections& connections_;
    std::vector<FedInput> inputs_;
    std::vector<std::pair<std::shared_ptr<Link>, NamedTensors>> taken_;
  };

  explicit Connections(Graph graph) : graph_(std::move(graph)) {}

  void connect(const Connection& connection);

  /// Null if `input` is not connected.
  std::shared_ptr<Link> link_of(const Node& input) const;

  /// The inputs that `request` needs, or none if nothing is connected.
  std::vector<const Node*> inputs_for(const RunRequest& request);

 private:
  static constexpr std::size_t kRememberedRequests = 64;

  Graph graph_;
  mutable std::mutex mutex_;
  std::map<const Node*, std::shared_ptr<Link>> links_;
  Recent<std::vector<std::int64_t>, std::vector<const Node*>> needs_{kRememberedRequests};
};

/// Throws unless what `push` computes is sure to fit its queue.
void check_push(const Push& push);

}  // namespace covey
