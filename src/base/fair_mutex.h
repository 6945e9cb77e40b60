#pragma once

#include <condition_variable>
#include <mutex>
#include <string_view>
#include <thread>
#include <vector>

#include "base/deadline.h"

namespace covey {

/// A mutex that threads get in the order in which they ask, and that they can give up waiting for.
class FairMutex {
 public:
  /// `subject`, such as "the session", is for messages and must outlive this.
  explicit FairMutex(std::string_view subject) : subject_(subject) {}

 private:
  friend class FairLock;

  std::string_view subject_;
  std::mutex mutex_;
  std::condition_variable_any moved_;
  /// The first of these holds it, and the others wait.
  std::vector<std::thread::id> line_;
};

/// Holds a `FairMutex` while it lives. Locking that again meanwhile is an error, not a deadlock.
class FairLock {
 public:
  explicit FairLock(FairMutex& mutex, const Deadline& deadline = {});
  FairLock(const FairLock&) = delete;
  FairLock& operator=(const FairLock&) = delete;
  ~FairLock();

 private:
  void leave();

  FairMutex& fair_mutex_;
};

}  // namespace covey
