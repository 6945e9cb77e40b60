#include "base/workers.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "base/affinity.h"
#include "base/bounds.h"
#include "base/dealer.h"
#include "base/fail.h"
#include "base/quota.h"

namespace covey {
namespace detail {
namespace {

/// How long an idle thread watches for work before it sleeps, which is longer than most tiles take.
/// In a virtual machine a sleeper's core goes back to the host, and may take milliseconds to
/// return.
constexpr std::chrono::milliseconds kWatchTime{3};

template <class Condition>
bool watch_for(const Condition& condition) {
  const auto deadline = std::chrono::steady_clock::now() + kWatchTime;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

/// A thread that sees work announced finds the lock still held, and must not fall asleep on it.
void lock_awake(std::unique_lock<std::mutex>& lock) {
  if (!lock.try_lock() && !watch_for([&] { return lock.try_lock(); })) lock.lock();
}

}  // namespace

/// The threads of one process, and all that they share.
class Workers::Crew {
 public:
  explicit Crew(int size) : size_(size) { open_.reserve(size); }
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  ~Crew() {
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
      ++announcements_;
    }
    work_announced_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  bool is_inherited() const { return process_ != getpid(); }

  void submit(std::shared_ptr<Account> account, std::function<void()> task) {
    const std::scoped_lock lock(mutex_);
    announce(static_cast<int>(tasks_.size()) + 1);
    // An account that is new, or was idle, has no claim to the time that it did not use.
    if (account->nanoseconds < served_up_to_) account->nanoseconds = served_up_to_;
    tasks_.push_back({std::move(account), std::move(task)});
  }

  void share(std::int64_t count, const void* context, TileFunction function) {
    Tiles tiles{.numbers = {count, size_}, .context = context, .function = function};
    std::unique_lock lock(mutex_, std::defer_lock);
    lock_awake(lock);
    announce(static_cast<int>(std::min<std::int64_t>(count, size_)) - 1);
    open_.push_back(&tiles);
    lock.unlock();
    run(tiles, 0);
    lock_awake(lock);
    std::erase(open_, &tiles);
    const auto helpers_left = [&] { return tiles.helpers == 0; };
    if (!helpers_left()) {
      lock.unlock();
      watch_for(helpers_left);
      lock_awake(lock);
      helper_left_.wait(lock, helpers_left);
    }
    if (tiles.error) std::rethrow_exception(tiles.error);
  }

 private:
  struct Task {
    std::shared_ptr<Account> account;
    std::function<void()> function;
  };

  struct Tiles {
    Dealer numbers;
    const void* context;
    TileFunction function;
    std::atomic<int> helpers = 0;
    int seats_taken = 1;
    std::exception_ptr error = nullptr;
    std::int64_t failed_tile = 0;
  };

  /// Gets up to `wanted` threads to look for work. The caller holds the lock.
  void announce(int wanted) {
    std::vector<int> cores;
    while (std::ssize(threads_) - busy_ < wanted && std::ssize(threads_) < size_) {
      try {
        if (cores.empty()) cores = allowed_cores();
        start_elsewhere(threads_.emplace_back([this, cores] { serve(cores); }), cores);
      } catch (const std::system_error&) {
        if (threads_.empty()) throw;
        break;  // Fewer threads do the same work.
      }
    }
    ++announcements_;
    for (int i = 0; i < std::min(wanted, size_); ++i) work_announced_.notify_one();
  }

  void run(Tiles& tiles, int seat) {
    tiles.numbers.take_each(seat, [&](std::int64_t tile) {
      try {
        tiles.function(tiles.context, tile, seat);
      } catch (...) {
        const std::scoped_lock lock(mutex_);
        if (!tiles.error || tile < tiles.failed_tile) {
          tiles.error = std::current_exception();
          tiles.failed_tile = tile;
        }
      }
    });
  }

  template <class Work>
  void work_unlocked(std::unique_lock<std::mutex>& lock, const Work& work) {
    ++busy_;
    lock.unlock();
    work();
    lock_awake(lock);
    --busy_;
  }

  bool run_task(std::unique_lock<std::mutex>& lock) {
    if (tasks_.empty()) return false;
    const auto next = std::ranges::min_element(
        tasks_, {}, [](const Task& each) { return each.account->nanoseconds.load(); });
    Task task = std::move(*next);
    tasks_.erase(next);
    served_up_to_ = std::max(served_up_to_, task.account->nanoseconds.load());
    work_unlocked(lock, [&] {
      const auto start = std::chrono::steady_clock::now();
      std::exchange(task.function, nullptr)();
      task.account->nanoseconds +=
          std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
    });
    return true;
  }

  bool help(std::unique_lock<std::mutex>& lock) {
    const auto found = std::ranges::find_if(open_, [&](const Tiles* tiles) {
      return tiles->numbers.has_any() && tiles->seats_taken < size_;
    });
    if (found == open_.end()) return false;
    Tiles& tiles = **found;
    const int seat = tiles.seats_taken++;
    ++tiles.helpers;
    work_unlocked(lock, [&] { run(tiles, seat); });
    --tiles.helpers;
    helper_left_.notify_all();
    return true;
  }

  void serve(const std::vector<int>& cores) {
    std::unique_lock lock(mutex_, std::defer_lock);
    lock_awake(lock);
    run_on(cores);  // Under the lock, it follows `start_elsewhere`.
    while (true) {
      if (run_task(lock) || help(lock)) continue;
      if (stopping_) return;
      const auto announced = [this, seen = announcements_.load()] {
        return announcements_ != seen;
      };
      lock.unlock();
      watch_for(announced);
      lock_awake(lock);
      work_announced_.wait(lock, announced);
    }
  }

  const int size_;
  const pid_t process_ = getpid();
  std::mutex mutex_;
  std::condition_variable work_announced_;
  std::condition_variable helper_left_;
  std::atomic<std::uint64_t> announcements_ = 0;
  std::deque<Task> tasks_;
  /// The time that the account of the latest task had had.
  std::int64_t served_up_to_ = 0;
  std::vector<Tiles*> open_;
  std::vector<std::thread> threads_;
  int busy_ = 0;
  bool stopping_ = false;
};

Workers::Workers(int size) : size_(size), crew_(new Crew(size)) {}

// A crew inherited through fork has no threads to join, and its lock may be held for good, so it
// is abandoned here and in crew().
Workers::~Workers() {
  if (!crew_.load()->is_inherited()) delete crew_.load();
}

Workers::Crew& Workers::crew() {
  Crew* current = crew_;
  if (!current->is_inherited()) return *current;
  auto fresh = std::make_unique<Crew>(size_);
  return crew_.compare_exchange_strong(current, fresh.get()) ? *fresh.release() : *current;
}

void Workers::submit(std::shared_ptr<Account> account, std::function<void()> task) {
  crew().submit(std::move(account), std::move(task));
}

void Workers::share(std::int64_t count, const void* context, TileFunction function) {
  crew().share(count, context, function);
}

}  // namespace detail

namespace {

constexpr Bounds kWorkerCount{.low = 0, .high = 4096};

}  // namespace

Pool::Pool(const PoolOptions& options) {
  kWorkerCount.check("workers", std::int64_t{options.workers});
  state_ =
      std::make_shared<detail::Workers>(options.workers > 0 ? options.workers : available_cores());
}

int Pool::workers() const { return state_->size(); }

Pool resolve_pool(const std::optional<Pool>& pool, std::string_view option, int workers) {
  kWorkerCount.check(option, std::int64_t{workers});
  if (pool && workers != 0) fail<ArgumentError>("give either {} or a pool, not both", option);
  return pool ? *pool : Pool({.workers = workers});
}

}  // namespace covey
