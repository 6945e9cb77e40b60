#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "backend/cuda/context.h"
#include "backend/cuda/kernel_source.h"
#include "backend/plan.h"

namespace covey::cuda {

/// A program as a list of commands, and the text of their kernels.
class CudaPlan final : public Plan, private KernelSink {
 public:
  CudaPlan(std::shared_ptr<const Context> context, const Program& program,
           const CompileOptions& options);

  std::size_t workspace_bytes(int) const override {
    return arena_bytes() + most_steps_ * result_bytes_;
  }
  int most_steps() const override { return most_steps_; }

  /// The limit of a grid along y.
  std::size_t most_trials() const override { return 65535; }

  /// The last of them is the check of a loss, if the last result can be one.
  std::span<const Command> commands(bool checks_loss) const {
    return std::span(commands_).first(checks_loss ? commands_.size() : program_commands_);
  }

  bool needs_host() const { return needs_host_; }
  const Location& location_of(Buffer buffer) const { return layout_.locations[buffer]; }
  std::size_t arena_bytes() const { return layout_.arena_bytes; }

  /// Of the arguments, and then of the results.
  const TensorTypes& slot_types() const { return slot_types_; }
  std::size_t argument_count() const { return argument_count_; }

  const ModuleSource& source() const { return source_; }

  /// The kernels, by their numbers. The first call compiles them, so a plan that is only asked for
  /// its size costs little.
  const std::vector<CUfunc_st*>& functions() const;

 private:
  void add_kernel(const KernelRequest& request) override;
  void add_numerics_check(const KernelRequest& request) override;
  void add_copy(Buffer from, Buffer to, const TensorType& type) override;
  void add_loss_check();
  int choose_most_steps() const;

  std::shared_ptr<const Context> context_;
  ModuleSource source_;
  std::vector<Command> commands_;
  std::size_t program_commands_ = 0;
  double cost_ = 0;
  bool needs_host_ = false;
  MemoryLayout layout_;
  TensorTypes slot_types_;
  std::size_t argument_count_;
  std::size_t result_bytes_ = 0;
  int most_steps_ = 1;

  mutable std::mutex mutex_;
  mutable std::shared_ptr<CUmod_st> module_;
  mutable std::vector<CUfunc_st*> functions_;
};

}  // namespace covey::cuda
