#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "base/deadline.h"
#include "base/recent.h"
#include "data/batch_stream.h"
#include "runtime/signature.h"

namespace covey {

/// Which iterators fill which of a graph's inputs in one session. Any thread may call it.
class Connections {
 public:
  /// Where one input comes from.
  struct Link {
    std::shared_ptr<BatchStream> stream;
    std::string field;
  };

  /// The batches of one call. Unless they are `consume`d, they go back to be the next ones.
  class Batches {
   public:
    Batches(Connections& connections, std::vector<FedInput> fed)
        : connections_(connections), inputs_(std::move(fed)) {}
    Batches(const Batches&) = delete;
    Batches& operator=(const Batches&) = delete;
    ~Batches();

    /// Fills `input` if it is connected and has not been fed, taking one batch of each iterator.
    void take_for(const Node& input, const Deadline& deadline);

    /// What was fed, and what has been taken.
    const std::vector<FedInput>& inputs() const { return inputs_; }
    bool has(const Node& input) const;

    void consume() { taken_.clear(); }

   private:
    Connections& connections_;
    std::vector<FedInput> inputs_;
    std::map<std::shared_ptr<BatchStream>, NamedTensors> taken_;
  };

  explicit Connections(Graph graph) : graph_(std::move(graph)) {}

  void connect(const Connection& connection);

  std::optional<Link> link_of(const Node& input) const;

  /// The inputs that `request` needs, or none if nothing is connected.
  std::vector<const Node*> inputs_for(const RunRequest& request);

 private:
  static constexpr std::size_t kRememberedRequests = 64;

  Graph graph_;
  mutable std::mutex mutex_;
  std::map<const Node*, Link> links_;
  Recent<std::vector<std::int64_t>, std::vector<const Node*>> needs_{kRememberedRequests};
};

/// Throws unless the pushes fit their queues, as far as can be told before sizes are known.
void check_pushes(const std::vector<Push>& pushes);

/// And afterwards, given the types of all their values.
void check_rows(const std::vector<Push>& pushes, std::span<const TensorType> types);

}  // namespace covey
