#include "backend/cuda/cuda_plan.h"

#include <algorithm>

#include "backend/cuda/device/launch_layout.h"
#include "backend/cuda/kernels/kernels.h"
#include "base/fail.h"
#include "base/integers.h"
#include "base/memory.h"

namespace covey::cuda {
namespace {

/// Each operand may take two registers for its address and four for its elements.
constexpr Target kTarget{
    .traits_of = traits_of, .most_fused_operands = 64, .reads_both_transposed = true};

}  // namespace

CudaPlan::CudaPlan(std::shared_ptr<const Context> context, const Program& program,
                   const CompileOptions& options)
    : context_(std::move(context)), argument_count_(program.arguments.size()) {
  layout_ = compile(program, kTarget, options, *this);
  for (const ValueId argument : program.arguments) slot_types_.push_back(program.values[argument]);
  for (const ValueId result : program.results)
    result_bytes_ +=
        round_up(slot_types_.emplace_back(program.values[result]).byte_size(), kAlignment);
  program_commands_ = commands_.size();
  if (!program.results.empty() && slot_types_.back() == TensorType{DType::f32, {}})
    add_loss_check();
  if (commands_.size() >= kNoFault >> kElementBits)
    fail<ArgumentError>("a run of {} kernels is too long for a GPU; take shorter sequences",
                        commands_.size());
  needs_host_ = std::ranges::any_of(commands_, [](const Command& each) { return each.kernel < 0; });
  most_steps_ = choose_most_steps();
}

void CudaPlan::add_kernel(const KernelRequest& request) {
  KernelBuilder builder(request, source_);
  builder.build();
  std::ranges::move(builder.commands(), std::back_inserter(commands_));
  cost_ += builder.cost();
}

void CudaPlan::add_numerics_check(const KernelRequest& request) {
  const NumericsCheck check(request);
  if (check.is_empty()) return;
  commands_.push_back({.on_host = [check](const HostFrame& frame) { check(frame.read); },
                       .label = request.label(),
                       .layer = request.instruction().label,
                       .ops = "check_numerics"});
}

void CudaPlan::add_copy(Buffer from, Buffer to, const TensorType& type) {
  KernelSource kernel;
  kernel.declare("from", ArrayView::of(from, type));
  kernel.declare("to", ArrayView::of(to, type));
  kernel.add("for_each<{}>([&](Index i) {{ to[i] = from[i]; }});", type.shape.size());
  kernel.use_threads(type.shape.size());
  commands_.emplace_back(source_.add(kernel)).ops = "assign";
}

/// It has no explanation, since the step that it ends is complete: the caller sees the loss.
void CudaPlan::add_loss_check() {
  const auto loss = static_cast<Buffer>(layout_.locations.size());
  layout_.locations.push_back({.slot = static_cast<int>(slot_types_.size()) - 1});
  KernelSource kernel;
  kernel.add("if (!is_finite({}[0])) trial.fail_at(0);",
             kernel.array(ArrayView::of(loss, slot_types_.back())));
  kernel.use_blocks(1, 1);
  commands_.emplace_back(source_.add(kernel)).ops = "check_loss";
}

/// Enough to make up for the wait that follows them, and few enough that a stop is soon heard. The
/// number of trials has no say, so the launches and copies for a step do not grow with it.
int CudaPlan::choose_most_steps() const {
  constexpr double kMostSteps = 64;
  constexpr double kMostCost = 1e10;
  constexpr double kMostLaunches = 4096;
  constexpr double kMostResultBytes = 1 << 18;
  if (needs_host_) return 1;
  const double steps = std::min({kMostSteps, kMostCost / (cost_ + 1),
                                 kMostLaunches / static_cast<double>(commands_.size() + 1),
                                 kMostResultBytes / static_cast<double>(result_bytes_ + 1)});
  return std::max(1, static_cast<int>(steps));
}

const std::vector<CUfunc_st*>& CudaPlan::functions() const {
  const std::scoped_lock lock(mutex_);
  if (module_ || source_.kernel_count() == 0) return functions_;
  const std::string code = context_->nvrtc().machine_code(source_.text());
  const Driver& driver = context_->driver();
  const Context::Current current(*context_);
  CUmod_st* loaded = nullptr;
  driver.check(driver.load_module(&loaded, code.c_str()), "load Covey's kernels");
  std::shared_ptr<CUmod_st> module = context_->own(loaded, driver.unload_module);
  functions_.resize(source_.kernel_count());
  for (int kernel = 0; kernel < source_.kernel_count(); ++kernel) {
    driver.check(
        driver.find_function(&functions_[kernel], loaded, ModuleSource::name_of(kernel).c_str()),
        "load Covey's kernels");
  }
  module_ = std::move(module);
  return functions_;
}

}  // namespace covey::cuda
