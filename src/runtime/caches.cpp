#include "runtime/caches.h"

#include <utility>

namespace covey {

std::shared_ptr<const Plan> PlanCache::plan_for(const Backend& backend, const Program& program,
                                                const CompileOptions& options) {
  const std::string key =
      fingerprint(program) + std::to_string(options.key()) + backend.device().name();
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Entry> entry =
      entries_.find_or_make(key, [] { return std::make_shared<Entry>(); });
  lock.unlock();
  const std::scoped_lock compiling(entry->mutex);
  if (!entry->plan) entry->plan = backend.compile(program, options);
  return entry->plan;
}

std::size_t PlanCache::size() const {
  const std::scoped_lock lock(mutex_);
  return entries_.size();
}

std::shared_ptr<const Tensor> DeviceCopies::copy_on(const Device& device, const Tensor& original) {
  const std::scoped_lock lock(mutex_);
  std::weak_ptr<const Tensor>& known =
      copies_[{device.name(), original.address(), original.byte_size()}];
  if (std::shared_ptr<const Tensor> copy = known.lock()) return copy;
  // The original lives as long as its copy, so that no other tensor can get its address.
  const auto both = std::make_shared<std::pair<Tensor, Tensor>>(original, original.to(device));
  std::shared_ptr<const Tensor> copy(both, &both->second);
  known = copy;
  return copy;
}

}  // namespace covey
