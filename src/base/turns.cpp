#include "base/turns.h"

#include <algorithm>

#include "base/fail.h"

namespace covey {

Turn::Turn(Turns& turns, const Deadline& deadline) : turns_(turns) {
  const std::thread::id self = std::this_thread::get_id();
  std::unique_lock lock(turns.mutex_);
  if (std::ranges::find(turns.line_, self) != turns.line_.end())
    fail<ArgumentError>("{} cannot be used by a function that it has called", turns.subject_);
  turns.line_.push_back(self);
  try {
    deadline.wait(lock, turns.moved_, turns.subject_, [&] { return turns.line_.front() == self; });
  } catch (...) {
    leave();
    throw;
  }
}

Turn::~Turn() {
  const std::scoped_lock lock(turns_.mutex_);
  leave();
}

void Turn::leave() {
  std::erase(turns_.line_, std::this_thread::get_id());
  if (!turns_.line_.empty()) turns_.moved_.notify_all();
}

}  // namespace covey
