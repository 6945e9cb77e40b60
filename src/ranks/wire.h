#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

namespace covey {
namespace detail {

/// Carries messages between the ranks of a group, for any number of threads. Those from one rank to
/// another under one tag arrive in order. No call waits.
class Wire {
 public:
  /// Tags are below this.
  static constexpr int kTags = 1 << 22;

  /// A message on its way. Destroying this gives it up.
  class Transfer {
   public:
    virtual ~Transfer() = default;
    /// Also moves all messages along.
    virtual bool is_done() = 0;
    /// For a receive whose message is sure to come: it then takes that even if it is given up.
    virtual void let_finish() {}
  };

  /// Bytes, and what keeps them alive for as long as a transfer may touch them.
  struct Payload {
    std::span<std::byte> bytes;
    std::shared_ptr<const void> owner;
  };

  virtual ~Wire() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  virtual std::unique_ptr<Transfer> send(int to, int tag, Payload payload) = 0;
  /// The message must not be longer than the payload.
  virtual std::unique_ptr<Transfer> receive(int from, int tag, Payload payload) = 0;

  /// The first of `count` numbers for channels. Ranks that ask in the same order get the same.
  std::int64_t reserve_channels(std::int64_t count) { return channels_.fetch_add(count); }

  /// Whether `rank` has closed its end of the wire without having reserved that `channel`.
  virtual bool has_ended_without(int /*rank*/, std::int64_t /*channel*/) { return false; }

 protected:
  std::int64_t reserved_channels() const { return channels_; }

 private:
  std::atomic<std::int64_t> channels_ = 0;
};

}  // namespace detail

using detail::Wire;

/// On a copy of all MPI's ranks, or of a `communicator` in Fortran's form. All of them must call
/// it.
std::shared_ptr<Wire> open_mpi_wire(std::optional<int> communicator);

}  // namespace covey
