#include "cuda_emulator/grid.h"

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <numeric>
#include <random>
#include <vector>

#include "backend/cpu/float_mode.h"
#include "cuda_emulator/files.h"

namespace emulator {
namespace {

using boost::context::fiber;

/// Visits each number below a count once, from a random one and by a random stride.
class Order {
 public:
  Order(std::uint64_t count, std::minstd_rand& random)
      : count_(count), next_(random() % count), stride_(random() % count) {
    while (std::gcd(stride_, count) != 1) ++stride_;
  }

  std::uint64_t take() {
    next_ += stride_;
    if (next_ >= count_) next_ -= count_;
    return next_;
  }

 private:
  std::uint64_t count_;
  std::uint64_t next_;
  std::uint64_t stride_;
};

Dimensions place_of(std::uint64_t index, Dimensions size) {
  if (index < size.x) return {static_cast<unsigned>(index), 0, 0};
  return {static_cast<unsigned>(index % size.x), static_cast<unsigned>(index / size.x % size.y),
          static_cast<unsigned>(index / size.x / size.y)};
}

std::uint64_t count_of(Dimensions size) { return std::uint64_t{size.x} * size.y * size.z; }

/// A fiber starts one thread after another until one waits at a barrier, so a kernel without
/// barriers takes a single fiber.
class Scheduler {
 public:
  /// It is never destroyed, since a fiber that has failed within a kernel cannot be unwound.
  static Scheduler& instance() {
    static auto* const scheduler = new Scheduler();
    return *scheduler;
  }

  std::string run(const KernelEntry& kernel, ThreadState& state, const void* parameter) {
    kernel_ = &kernel;
    state_ = &state;
    parameter_ = parameter;
    failure_.clear();
    state.wait_at_barrier = [](int line) { instance().wait_at_barrier(line); };
    state.fail = [](const char* reason) { instance().fail(reason); };
    std::fill(state.shared_begin, state.shared_end, '\xFF');
    Order blocks(count_of(state.grid_size), random_);
    for (std::uint64_t left = count_of(state.grid_size); left > 0 && failure_.empty(); --left) {
      state.block = place_of(blocks.take(), state.grid_size);
      run_block();
    }
    waiting_.clear();
    return failure_;
  }

 private:
  struct Waiter {
    fiber* own;
    Dimensions thread;
    int line;
  };

  void run_block() {
    const std::uint64_t threads = count_of(state_->block_size);
    unstarted_ = threads;
    order_ = Order(threads, random_);
    while (unstarted_ > 0 && failure_.empty()) resume(idle_fiber());
    while (!waiting_.empty() && failure_.empty()) {
      const auto is_with_first = [&](const Waiter& waiter) {
        return waiter.line == waiting_[0].line;
      };
      if (waiting_.size() != threads || !std::ranges::all_of(waiting_, is_with_first)) {
        failure_ = "not all threads of a block have come to the barrier at line " +
                   std::to_string(waiting_[0].line);
        return;
      }
      released_.swap(waiting_);
      waiting_.clear();
      Order order(threads, random_);
      for (std::uint64_t left = threads; left > 0 && failure_.empty(); --left) {
        const Waiter& waiter = released_[order.take()];
        state_->thread = waiter.thread;
        resume(waiter.own);
      }
    }
  }

  fiber* idle_fiber() {
    constexpr std::size_t kStackBytes = 1 << 17;
    if (idle_.empty()) {
      return new fiber(std::allocator_arg, boost::context::protected_fixedsize_stack(kStackBytes),
                       [this](fiber&& caller) { return work(std::move(caller)); });
    }
    fiber* found = idle_.back();
    idle_.pop_back();
    return found;
  }

  fiber work(fiber&& caller) {
    caller_ = std::move(caller);
    const covey::cpu::FloatMode without_denormals;
    while (true) {
      while (unstarted_ > 0) {
        --unstarted_;
        state_->thread = place_of(order_.take(), state_->block_size);
        kernel_->run_thread(parameter_);
      }
      idle_.push_back(running_);
      yield();
    }
  }

  void resume(fiber* next) {
    running_ = next;
    *next = std::move(*next).resume();
  }

  void yield() { caller_ = std::move(caller_).resume(); }

  void wait_at_barrier(int line) {
    waiting_.push_back({running_, state_->thread, line});
    yield();
  }

  void fail(const char* reason) {
    failure_ = reason;
    yield();
  }

  std::minstd_rand random_{std::stoul(setting("COVEY_EMULATOR_SEED", "1"))};
  const KernelEntry* kernel_ = nullptr;
  ThreadState* state_ = nullptr;
  const void* parameter_ = nullptr;
  std::string failure_;
  std::uint64_t unstarted_ = 0;
  Order order_{1, random_};
  fiber caller_;
  fiber* running_ = nullptr;
  std::vector<fiber*> idle_;
  std::vector<Waiter> waiting_;
  std::vector<Waiter> released_;
};

}  // namespace

std::string run_grid(const KernelEntry& kernel, ThreadState& state, Dimensions grid,
                     Dimensions block, const void* parameter) {
  state.grid_size = grid;
  state.block_size = block;
  return Scheduler::instance().run(kernel, state, parameter);
}

}  // namespace emulator
