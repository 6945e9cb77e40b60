#pragma once

// What the emulated driver and a module that was compiled for it know of each other.

namespace emulator {

struct Dimensions {
  unsigned x;
  unsigned y;
  unsigned z;
};

/// A module has one, called `emulated`. The driver keeps it up to date for the running thread.
struct ThreadState {
  Dimensions thread;
  Dimensions block;
  Dimensions block_size;
  Dimensions grid_size;
  void (*wait_at_barrier)(int line);
  /// Does not return.
  void (*fail)(const char* reason);
  /// All `__shared__` variables of the module.
  char* shared_begin;
  char* shared_end;
};

/// A module has one for each kernel, called `emulated_` and the kernel's name.
struct KernelEntry {
  void (*run_thread)(const void* parameter);
  unsigned long parameter_bytes;
  unsigned most_threads;
};

}  // namespace emulator
