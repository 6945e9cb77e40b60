// Compiles a program by lowering it, fusing it, ordering it, building its kernels' steps and laying
// out its buffers; and runs the result.

#include <algorithm>
#include <cstring>

#include "backend/cpu/arena.h"
#include "backend/cpu/float_mode.h"
#include "backend/cpu/kernels/kernels.h"
#include "backend/cpu/schedule.h"
#include "base/fail.h"
#include "base/integers.h"
#include "base/memory.h"
#include "base/workers.h"

namespace covey::cpu {
namespace {

/// Below this, handing tiles and their data to another core costs more than it saves.
constexpr double kCyclesWorthSharing = 300'000;

class CpuPlan final : public Plan {
 public:
  CpuPlan(const LoweredProgram& program, const CompileOptions& options)
      : checks_numerics_(options.check_numerics), locations_(program.values.size()) {
    // Any op may fail the check, so none may write a variable in place.
    const Schedule schedule =
        make_schedule(program, form_groups(program, options.fuse && !checks_numerics_),
                      options.reuse_buffers && !checks_numerics_);
    place_in_slots(program, schedule);
    std::vector<Lifetime> lifetimes(program.values.size());
    int position = 0;
    for (const Group& group : schedule.groups)
      add_group(program, schedule, group, position++, lifetimes);
    for (const auto& [argument, value] : program.assignments) {
      lifetimes[program.buffers[value]].last = position;
      add_assignment(argument, program.buffers[value], program.values[value].byte_size());
    }
    if (!options.reuse_buffers) {
      for (Lifetime& lifetime : lifetimes) lifetime = {lifetime.bytes, 0, position};
    }
    place_in_arena(lifetimes);
  }

  std::size_t workspace_bytes(int workers) const override {
    return arena_bytes_ + workers * scratch_bytes_;
  }

  void run(const Invocation& invocation) const override {
    const int workers = invocation.pool.workers();
    std::byte* arena = invocation.workspace.reserve(workspace_bytes(workers));
    const auto frame = [&](int seat) {
      return Frame{invocation, locations_, arena, arena + arena_bytes_ + seat * scratch_bytes_};
    };
    const FloatMode mode;
    for (const Step& step : steps_) {
      const bool is_timed = !invocation.observers.empty();
      const auto start = is_timed ? std::chrono::steady_clock::now() : KernelObserver::Time();
      at_place(step.label, [&] {
        if (workers > 1 && step.tiles > 1 && step.cycles > kCyclesWorthSharing) {
          invocation.pool.state().for_each_tile(step.tiles, [&](std::int64_t tile, int seat) {
            const FloatMode helper_mode;
            step.run(frame(seat), tile);
          });
        } else {
          for (std::int64_t tile = 0; tile < step.tiles; ++tile) step.run(frame(0), tile);
        }
      });
      for (const auto& observer : invocation.observers)
        observer->on_kernel(step.layer, step.ops, start, std::chrono::steady_clock::now());
    }
  }

 private:
  void place_in_slots(const LoweredProgram& program, const Schedule& schedule) {
    int slot = 0;
    for (const ValueId argument : program.arguments) locations_[argument].slot = slot++;
    for (const ValueId result : program.results) locations_[program.buffers[result]].slot = slot++;
    for (const auto& [buffer, argument] : schedule.in_place)
      locations_[buffer] = locations_[argument];
  }

  void add_group(const LoweredProgram& program, const Schedule& schedule, const Group& group,
                 int position, std::vector<Lifetime>& lifetimes) {
    for (const Buffer buffer : group.reads) lifetimes[buffer].last = position;
    for (const Buffer buffer : group.writes) {
      if (locations_[buffer].slot >= 0) continue;
      lifetimes[buffer] = {program.values[buffer].byte_size(), position, position};
    }
    KernelBuilder builder(program, group, schedule.in_place, static_cast<Buffer>(lifetimes.size()));
    builder.build();
    if (checks_numerics_) add_numerics_check(builder);
    for (const std::size_t bytes : builder.temporaries())
      lifetimes.push_back({bytes, position, position});
    for (Step& step : builder.steps()) {
      scratch_bytes_ = std::max(scratch_bytes_, round_up(step.scratch_bytes, kAlignment));
      steps_.push_back(std::move(step));
    }
  }

  /// What was not computed in place is copied once everything else is done.
  void add_assignment(Buffer argument, Buffer value, std::size_t bytes) {
    if (locations_[value].slot == locations_[argument].slot || bytes == 0) return;
    steps_.push_back({.run =
                          [=](const Frame& frame, std::int64_t) {
                            std::memcpy(frame.data<std::byte>(argument),
                                        frame.data<std::byte>(value), bytes);
                          },
                      .ops = "assign"});
  }

  void place_in_arena(const std::vector<Lifetime>& lifetimes) {
    const ArenaLayout layout = lay_out_arena(lifetimes);
    locations_.resize(lifetimes.size());
    for (std::size_t i = 0; i < lifetimes.size(); ++i) locations_[i].offset = layout.offsets[i];
    arena_bytes_ = layout.bytes;
  }

  bool checks_numerics_;
  std::vector<Step> steps_;
  std::vector<Location> locations_;  ///< By buffer.
  std::size_t arena_bytes_ = 0;
  std::size_t scratch_bytes_ = 0;  ///< For each worker.
};

}  // namespace
}  // namespace covey::cpu

namespace covey {

std::shared_ptr<const Plan> compile_for_cpu(const Program& program, const CompileOptions& options) {
  return std::make_shared<cpu::CpuPlan>(cpu::lower(program), options);
}

}  // namespace covey
