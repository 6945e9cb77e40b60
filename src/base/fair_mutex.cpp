#include "base/fair_mutex.h"

#include <algorithm>

#include "base/fail.h"

namespace covey {

FairLock::FairLock(FairMutex& mutex, const Deadline& deadline) : fair_mutex_(mutex) {
  const std::thread::id self = std::this_thread::get_id();
  std::unique_lock lock(mutex.mutex_);
  if (std::ranges::find(mutex.line_, self) != mutex.line_.end())
    fail<ArgumentError>("{} cannot be used by a function that it has called", mutex.subject_);
  mutex.line_.push_back(self);
  try {
    deadline.wait(lock, mutex.moved_, mutex.subject_, [&] { return mutex.line_.front() == self; });
  } catch (...) {
    leave();
    throw;
  }
}

FairLock::~FairLock() {
  const std::scoped_lock lock(fair_mutex_.mutex_);
  leave();
}

void FairLock::leave() {
  std::erase(fair_mutex_.line_, std::this_thread::get_id());
  if (!fair_mutex_.line_.empty()) fair_mutex_.moved_.notify_all();
}

}  // namespace covey
