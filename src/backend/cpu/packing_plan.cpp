#include "backend/cpu/packing_plan.h"

#include <algorithm>
#include <bit>

#include "base/integers.h"

namespace covey::cpu {
namespace {

/// So many sizes to each doubling, which waste 1% on average.
std::int64_t packed_count(std::int64_t real) {
  constexpr std::int64_t kSizes = 32;
  constexpr std::int64_t kLeastStep = 6;
  const auto power = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(real));
  return round_up(std::max<std::int64_t>(real, 1), std::max(power / kSizes, kLeastStep));
}

}  // namespace

PackingPlan::PackingPlan(const Program& program, const PaddedBatch& batch,
                         const CompileOptions& options)
    : program_(program),
      batch_(batch),
      options_(options),
      padded_(program, options),
      lengths_(lengths_program(program, batch), options) {}

const CpuPlan& PackingPlan::plan_for(std::span<const std::int32_t> lengths) const {
  std::int64_t real = 0;
  for (const std::int32_t length : lengths) {
    if (length < 0 || length > batch_.steps) return padded_;  // Its kernels say what is wrong.
    real += length;
  }
  const std::int64_t count = packed_count(real);
  if (count >= batch_.rows * batch_.steps) return padded_;
  if (const std::scoped_lock lock(mutex_); packed_.contains(count)) return *packed_.at(count);
  auto plan =
      std::make_unique<const CpuPlan>(pack_steps(program_, batch_, count, target()), options_);
  const std::scoped_lock lock(mutex_);
  return *packed_.try_emplace(count, std::move(plan)).first->second;
}

}  // namespace covey::cpu
