#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "backend/plan.h"
#include "runtime/recent.h"

namespace covey {

/// Compiles each distinct program once for all who hold it. Any thread may call it.
class PlanCache {
 public:
  std::shared_ptr<const Plan> plan_for(const Program& program, const CompileOptions& options = {}) {
    const std::string key = fingerprint(program) + std::to_string(options.key());
    const std::scoped_lock lock(mutex_);
    return plans_.find_or_make(key, [&] { return compile_for_cpu(program, options); });
  }

  std::size_t size() const {
    const std::scoped_lock lock(mutex_);
    return plans_.size();
  }

 private:
  static constexpr std::size_t kCapacity = 256;

  mutable std::mutex mutex_;
  Recent<std::string, std::shared_ptr<const Plan>> plans_{kCapacity};
};

}  // namespace covey
