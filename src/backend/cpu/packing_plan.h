#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "backend/cpu/cpu_plan.h"
#include "compiler/packing.h"

namespace covey::cpu {

/// A program on padded sequences, as a plan for each of a few numbers of real steps. A run first
/// works out the lengths, and then takes the plan for their sum.
class PackingPlan final : public Plan {
 public:
  PackingPlan(const Program& program, const PaddedBatch& batch, const CompileOptions& options);

  /// That of a batch without padding.
  std::size_t workspace_bytes(int workers) const override {
    return padded_.workspace_bytes(workers);
  }
  int most_steps() const override { return 1; }
  std::size_t most_trials() const override { return 1; }

  /// It has the program's arguments, and gives so many `i32` lengths.
  const CpuPlan& lengths_plan() const { return lengths_; }
  std::size_t argument_count() const { return program_.arguments.size(); }
  std::size_t rows() const { return batch_.rows; }

  /// Compiles it if it is new. Which it is depends on the lengths alone.
  const CpuPlan& plan_for(std::span<const std::int32_t> lengths) const;

 private:
  Program program_;
  PaddedBatch batch_;
  CompileOptions options_;
  CpuPlan padded_;
  CpuPlan lengths_;
  mutable std::mutex mutex_;
  mutable std::map<std::int64_t, std::unique_ptr<const CpuPlan>> packed_;
};

}  // namespace covey::cpu
