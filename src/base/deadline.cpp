#include "base/deadline.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "base/bounds.h"
#include "base/fail.h"

namespace covey {
namespace {

constexpr std::chrono::milliseconds kCallbackInterval{50};

/// About 30 years. The clock could not count much further.
constexpr double kForever = 1e9;

void call_unlocked(std::unique_lock<std::mutex>& lock, const std::function<void()>& function) {
  lock.unlock();
  try {
    function();
  } catch (...) {
    lock.lock();
    throw;
  }
  lock.lock();
}

}  // namespace

class Deadline::EitherStop {
 public:
  EitherStop(const std::stop_token& first, const std::stop_token& second)
      : first_(first, PassOn{source_}), second_(second, PassOn{source_}) {}

  std::stop_token token() const { return source_.get_token(); }

 private:
  struct PassOn {
    std::stop_source source;
    void operator()() { source.request_stop(); }
  };

  std::stop_source source_;
  std::stop_callback<PassOn> first_;
  std::stop_callback<PassOn> second_;
};

Deadline::Deadline(WaitOptions options, const WaitOptions& defaults)
    : options_(std::move(options)) {
  if (!options_.timeout) options_.timeout = defaults.timeout;
  if (!options_.on_waiting) options_.on_waiting = defaults.on_waiting;
  if (!options_.stop.stop_possible()) {
    options_.stop = defaults.stop;
  } else if (defaults.stop.stop_possible()) {
    either_stop_ = std::make_shared<EitherStop>(options_.stop, defaults.stop);
    options_.stop = either_stop_->token();
  }
  if (options_.stop.stop_requested()) fail<StoppedError>("a stop was requested");
  if (!options_.timeout || *options_.timeout > kForever) return;
  kNotNegative.check("timeout", *options_.timeout);
  end_ = Clock::now() +
         std::chrono::ceil<Clock::duration>(std::chrono::duration<double>(*options_.timeout));
}

void Deadline::block(std::unique_lock<std::mutex>& lock, std::condition_variable_any& changed,
                     std::string_view what, const std::function<bool()>& is_ready) const {
  const auto next_wake = [&] {
    return options_.on_waiting ? std::min(end_, Clock::now() + kCallbackInterval) : end_;
  };
  while (!changed.wait_until(lock, options_.stop, next_wake(), is_ready)) {
    require_time(what);
    if (options_.on_waiting) call_unlocked(lock, options_.on_waiting);
  }
}

void Deadline::require_time(std::string_view what) const {
  if (options_.stop.stop_requested())
    fail<StoppedError>("a stop was requested while waiting for {}", what);
  if (Clock::now() >= end_)
    fail<TimeoutError>("the timeout of {} s passed while waiting for {}", *options_.timeout, what);
}

void Deadline::poll(std::string_view what, bool is_eager,
                    const std::function<bool()>& is_ready) const {
  using std::chrono::microseconds;
  const Clock::time_point start = Clock::now();
  for (Clock::time_point called = start; !is_ready();) {
    require_time(what);
    const Clock::time_point now = Clock::now();
    if (options_.on_waiting && now >= called + kCallbackInterval) {
      called = now;
      options_.on_waiting();
    }
    if (is_eager && now < start + microseconds(5000)) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(microseconds(is_eager ? 100 : 1000));
    }
  }
}

}  // namespace covey
