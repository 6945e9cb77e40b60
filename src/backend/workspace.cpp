#include "backend/plan.h"
#include "base/memory.h"

namespace covey {

std::byte* Workspace::reserve(std::size_t bytes) {
  if (bytes > size_) {
    memory_.reset();  // First, so that the old and the new are never held together.
    size_ = 0;
    memory_ = allocate(bytes);
    size_ = bytes;
  }
  return memory_.get();
}

}  // namespace covey
