#pragma once

// Which cores a thread may run on. With OMP_PROC_BIND or OMP_PLACES set, OpenMP's runtime pins the
// first thread to one of its places as it is loaded, and every later thread inherits that.

#include <thread>
#include <vector>

namespace covey {

/// The numbers of the calling thread's cores; or of all OpenMP's places, if it is pinned to the
/// first of those.
std::vector<int> allowed_cores();

/// For a new thread, with the `allowed_cores` of its maker. It allocates nothing.
void run_on(const std::vector<int>& cores);

/// Keeps a new `thread` to those of `cores` that the caller is not on, until it calls `run_on`.
/// In a virtual machine, Linux often starts it on its maker's core and leaves it there for
/// milliseconds, while other cores are idle.
void start_elsewhere(std::thread& thread, std::vector<int> cores);

}  // namespace covey
