#include "backend/cuda/cuda_plan.h"

#include <algorithm>

#include "base/integers.h"
#include "base/memory.h"

namespace covey::cuda {
namespace {

/// The nearest of 1, 4, 16, 64 and 256, so that a stack which shrinks seldom compiles again.
std::int64_t round_trials(std::size_t trials) {
  constexpr std::size_t kMost = 256;
  std::size_t rounded = 1;
  while (rounded < kMost && 2 * rounded <= trials) rounded *= 4;
  return static_cast<std::int64_t>(rounded);
}

}  // namespace

CudaPlan::CudaPlan(std::shared_ptr<const Context> context, const Program& program,
                   const CompileOptions& options)
    : context_(std::move(context)),
      program_(program),
      options_(options),
      list_(program, options, 1),
      needs_host_(
          std::ranges::any_of(commands(true), [](const Command& each) { return !each.kernel; })) {
  for (const ValueId argument : program.arguments) slot_types_.push_back(program.values[argument]);
  for (const ValueId result : program.results)
    result_bytes_ +=
        round_up(slot_types_.emplace_back(program.values[result]).byte_size(), kAlignment);
  most_steps_ = choose_most_steps();
}

/// Enough to make up for the wait that follows them, and few enough that a stop is soon heard. The
/// number of trials has no say, so the launches and copies for a step do not grow with it.
int CudaPlan::choose_most_steps() const {
  constexpr double kMostSteps = 64;
  constexpr double kMostCost = 1e10;
  constexpr double kMostCommands = 4096;
  constexpr double kMostResultBytes = 1 << 18;
  if (needs_host_) return 1;
  const double steps = std::min({kMostSteps, kMostCost / (list_.cost() + 1),
                                 kMostCommands / static_cast<double>(commands(true).size() + 1),
                                 kMostResultBytes / static_cast<double>(result_bytes_ + 1)});
  return std::max(1, static_cast<int>(steps));
}

const Module& CudaPlan::module_for(const Work& work) const {
  const std::int64_t trials = round_trials(work.trials.size());
  const bool chains = work.observers.empty();  // They are told of each command.
  const std::tuple key(trials, work.ends_with_loss, chains);
  const std::scoped_lock lock(mutex_);
  if (!modules_.contains(key)) {
    const CommandList suited = trials == 1 ? list_ : CommandList(program_, options_, trials);
    modules_.emplace(key, load({suited.commands(work.ends_with_loss), chains}));
  }
  return modules_.at(key);
}

Module CudaPlan::load(const ModuleSource& source) const {
  Module module{source.launches()};
  if (source.kernel_count() == 0) return module;
  const std::string code = context_->nvrtc().machine_code(source.text());
  const Driver& driver = context_->driver();
  const Context::Current current(*context_);
  CUmod_st* loaded = nullptr;
  driver.check(driver.load_module(&loaded, code.c_str()), "load Covey's kernels");
  module.loaded = context_->own(loaded, driver.unload_module);
  for (int kernel = 0; kernel < source.kernel_count(); ++kernel) {
    driver.check(driver.find_function(&module.functions.emplace_back(), loaded,
                                      ModuleSource::name_of(kernel).c_str()),
                 "load Covey's kernels");
  }
  return module;
}

}  // namespace covey::cuda
