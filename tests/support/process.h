#pragma once

// What this process holds, and waiting for another thread.

#include <cstdint>
#include <functional>

namespace covey::test {

std::int64_t thread_count();
std::int64_t open_file_count();
std::int64_t resident_bytes();

/// Whether `condition` comes to hold. It gives up only after a minute, so that no test depends on
/// the machine's speed.
bool eventually(const std::function<bool()>& condition);

/// Calls `function` with each number below `count`, all at once on threads of their own.
void on_threads(int count, const std::function<void(int)>& function);

}  // namespace covey::test
