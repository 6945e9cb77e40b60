#pragma once

#include <condition_variable>
#include <mutex>
#include <string_view>
#include <thread>
#include <vector>

#include "base/deadline.h"

namespace covey {

/// A lock that threads get in the order in which they ask, and that they can give up waiting for.
class Turns {
 public:
  /// `subject`, such as "the session", is for messages and must outlive this.
  explicit Turns(std::string_view subject) : subject_(subject) {}

 private:
  friend class Turn;

  std::string_view subject_;
  std::mutex mutex_;
  std::condition_variable_any moved_;
  /// It is the first one's turn.
  std::vector<std::thread::id> line_;
};

/// It is this thread's turn while this lives. Asking again meanwhile is an error, not a deadlock.
class Turn {
 public:
  explicit Turn(Turns& turns, const Deadline& deadline = {});
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn();

 private:
  void leave();

  Turns& turns_;
};

}  // namespace covey
