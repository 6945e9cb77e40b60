#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/deadline.h"
#include "ranks/wire.h"

namespace covey {

/// The messages that some ranks of a group send each other for one purpose, such as one trial. A
/// rank that leaves says so, and whoever still waits for it throws, so that none hangs. For one
/// thread at a time.
class Channel {
 public:
  /// Each keeps its own order. The first is for `exchange`.
  enum Lane : std::uint8_t { kExchange, kScatter, kGather, kLanes };

  /// Of one process by itself.
  Channel() = default;
  /// Its members are `size` ranks from `first` on, which count from 0 here. They all give a
  /// `number` that the wire has reserved. Members that are `in_step` wait on their cores, as is
  /// fastest.
  Channel(std::shared_ptr<Wire> wire, std::int64_t number, int first, int size, bool in_step);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  int rank() const { return rank_; }
  int size() const { return size_; }

  /// Those that wait for it then throw an `Error` with that `error`, or without one a
  /// `StoppedError`.
  void leave(const std::string& error = "");

  /// Whether a wait has ended since another had left.
  bool was_left() const { return was_left_; }

  /// Waits until all have called it, and returns their messages by rank.
  std::vector<std::string> exchange(const std::string& message, const Deadline& deadline = {});

  /// The same for a `number`. It throws an `ArgumentError` on all if their `facts` differ, and
  /// names the first that do.
  using Facts = std::map<std::string, std::string>;
  std::vector<std::int64_t> agree(const Facts& facts, std::int64_t number = 0,
                                  const Deadline& deadline = {});

  /// In place of `agree`, which then throws a `DataError` with that `error` on the others.
  void refuse(const std::string& error, const Deadline& deadline);

  void send(Lane lane, int to, Wire::Payload payload);
  void receive(Lane lane, int from, Wire::Payload payload);

  /// How many receives of a lane have been asked for so far, and whether so many are done.
  std::int64_t asked(Lane lane) const { return asked_[lane]; }
  bool has_received(Lane lane, std::int64_t count);

  /// Calls `poll` until that returns true, and then waits until all that was sent has gone.
  void wait(const std::function<bool()>& poll, const Deadline& deadline);

 private:
  /// What a rank says when it leaves.
  struct Farewell {
    /// How many messages it has sent to the one that it tells.
    std::array<std::int64_t, kLanes> sent{};
    std::array<char, 2000> error{};
  };

  struct Peer {
    std::array<std::int64_t, kLanes> sent{};
    std::array<std::int64_t, kLanes> asked{};
    std::shared_ptr<Farewell> farewell;
    std::unique_ptr<Wire::Transfer> leaving;
  };

  struct Pending {
    int peer;
    /// Among the lane's from that peer.
    std::int64_t place;
    std::unique_ptr<Wire::Transfer> transfer;
  };

  int tag_of(int lane) const { return first_tag_ + lane; }
  void require_member() const;
  bool has_left(int other) const;
  bool has_sent_all();
  void require_senders();

  std::shared_ptr<Wire> wire_;
  std::int64_t number_ = 0;
  int first_tag_ = 0;
  int first_ = 0;
  int rank_ = 0;
  int size_ = 1;
  bool in_step_ = false;
  bool has_left_ = false;
  bool was_left_ = false;
  std::vector<Peer> peers_;
  std::array<std::int64_t, kLanes> asked_{};
  std::array<std::deque<Pending>, kLanes> receiving_;
  std::deque<Pending> sending_;
};

}  // namespace covey
