#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>

#include "backend/backend.h"
#include "base/recent.h"

namespace covey {

/// Compiles each distinct program once for all who hold it. Any thread may call it, and waits only
/// for a compilation of the program that it asks for.
class PlanCache {
 public:
  std::shared_ptr<const Plan> plan_for(const Backend& backend, const Program& program,
                                       const CompileOptions& options);

  std::size_t size() const;

 private:
  static constexpr std::size_t kCapacity = 256;

  struct Entry {
    std::mutex mutex;
    std::shared_ptr<const Plan> plan;
  };

  mutable std::mutex mutex_;
  Recent<std::string, std::shared_ptr<Entry>> entries_{kCapacity};
};

/// Keeps one copy on a device of each host tensor that nothing writes, such as a frozen weight, for
/// as long as anyone uses that copy. Any thread may call it.
class DeviceCopies {
 public:
  std::shared_ptr<const Tensor> copy_on(const Device& device, const Tensor& original);

 private:
  using Key = std::tuple<std::string, const std::byte*, std::size_t>;

  std::mutex mutex_;
  std::map<Key, std::weak_ptr<const Tensor>> copies_;
};

/// What the sessions of one sweep, or the calls of one model, have in common.
struct Caches {
  PlanCache plans;
  DeviceCopies copies;
};

}  // namespace covey
