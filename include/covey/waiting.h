#pragma once

#include <functional>
#include <optional>
#include <stop_token>

namespace covey {

/// Limits on a call that may have to wait. One that gives up has taken nothing and changed nothing.
struct WaitOptions {
  /// In seconds, for all of the call's waiting together; then a `TimeoutError`. 0 does not wait.
  std::optional<double> timeout = std::nullopt;
  /// A request, made before the call or while it waits, ends it with a `StoppedError`.
  std::stop_token stop = {};
  /// Called on the waiting thread about 20 times a second. What it throws ends the call.
  std::function<void()> on_waiting = nullptr;
};

}  // namespace covey
