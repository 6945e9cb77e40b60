#include "backend/cpu/cpu_backend.h"

#include "backend/cpu/packing_plan.h"
#include "backend/cpu/simd/bf16.h"
#include "base/memory.h"
#include "base/quota.h"

namespace covey::cpu {
namespace {

/// Does its work within `start`. Once warm, it allocates nothing.
class CpuStream final : public Stream {
 public:
  void start(const Work& work) override {
    const Invocation& trial = work.trials.front();
    for (std::size_t i = 0; i < work.input_slots.size(); ++i) {
      if (work.input_slots[i] >= 0 && work.inputs[i] != nullptr)
        trial.slots[work.input_slots[i]] = const_cast<std::byte*>(work.inputs[i]);
    }
    try {
      const auto* packing = dynamic_cast<const PackingPlan*>(work.plan.get());
      run(packing != nullptr ? packing->plan_for(lengths_for(*packing, work))
                             : static_cast<const CpuPlan&>(*work.plan),
          trial, work);
      outcome_ = {.steps = 1};
    } catch (...) {
      outcome_ = {.error = std::current_exception()};
    }
  }

  std::span<const RunOutcome> finish() override { return {&outcome_, 1}; }

  /// Kernels have written them there.
  void load_results(std::size_t, int) override {}

 private:
  void run(const CpuPlan& plan, const Invocation& trial, const Work& work) {
    reserve(plan.workspace_bytes(work.pool.workers()));
    plan.run(trial, work, workspace_.get());
  }

  std::span<const std::int32_t> lengths_for(const PackingPlan& plan, const Work& work) {
    Invocation trial = work.trials.front();
    lengths_.resize(plan.rows());
    const auto arguments = trial.slots.first(plan.argument_count());
    slots_.assign(arguments.begin(), arguments.end());
    slots_.push_back(reinterpret_cast<std::byte*>(lengths_.data()));
    trial.slots = slots_;
    Work unwatched = work;
    unwatched.on_progress = nullptr;
    run(plan.lengths_plan(), trial, unwatched);
    return lengths_;
  }

  void reserve(std::size_t bytes) {
    if (bytes <= workspace_bytes_) return;
    workspace_.reset();  // First, so that the old and the new are never held together.
    workspace_bytes_ = 0;
    workspace_ = allocate(bytes);
    workspace_bytes_ = bytes;
  }

  std::shared_ptr<std::byte> workspace_;
  std::size_t workspace_bytes_ = 0;
  std::vector<std::byte*> slots_;
  std::vector<std::int32_t> lengths_;
  RunOutcome outcome_;
};

class CpuBackend final : public Backend {
 public:
  Device device() const override { return Device::cpu(); }

  bool has_kernel(Op) const override { return true; }

  std::string require(Precision precision) const override {
    if (precision == Precision::f32 || has_bf16_instructions()) return "";
    return "this processor lacks AVX512-BF16, so bf16 is emulated, and is slower than f32";
  }

  std::shared_ptr<const Plan> compile(const Program& program,
                                      const CompileOptions& options) const override {
    if (const std::optional<PaddedBatch> batch = find_padded_batch(program))
      return std::make_shared<PackingPlan>(program, *batch, options);
    return std::make_shared<CpuPlan>(program, options);
  }

  std::unique_ptr<Stream> stream() const override { return std::make_unique<CpuStream>(); }

  std::int64_t memory_bytes() const override { return machine_memory(); }

  /// The machine's memory also has to hold the data, and whatever else runs there.
  std::int64_t spare_bytes() const override { return machine_memory() / 2; }

  bool stacks_trials() const override { return false; }

  /// The most at which every kernel still treats each row alone.
  std::int64_t independent_rows() const override { return 7; }
};

}  // namespace

std::shared_ptr<const Backend> make_backend() { return std::make_shared<CpuBackend>(); }

}  // namespace covey::cpu
