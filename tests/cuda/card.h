#pragma once

#include <dlfcn.h>

#include "cuda_emulator/counters.h"
#include "support/samples.h"

namespace covey::test {

/// A real one or the emulator's, whichever libcuda.so.1 the system finds.
inline Device card() { return Device("cuda"); }

using ReadCounters = void (*)(emulator::Counters*);

/// Null with a real driver.
inline ReadCounters counter_function() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  return driver == nullptr ? nullptr
                           : reinterpret_cast<ReadCounters>(dlsym(driver, emulator::kReadCounters));
}

inline emulator::Counters counters() {
  emulator::Counters now{};
  counter_function()(&now);
  return now;
}

inline testing::AssertionResult all_close(const NamedTensors& found, const NamedTensors& expected,
                                          double tolerance) {
  if (found.size() != expected.size()) return testing::AssertionFailure() << "their names differ";
  for (const auto& [name, tensor] : expected) {
    if (testing::AssertionResult result =
            close(numbers(found.at(name)), numbers(tensor), tolerance);
        !result)
      return result << " in " << name;
  }
  return testing::AssertionSuccess();
}

}  // namespace covey::test

#define SKIP_ON_A_REAL_CARD() \
  if (::covey::test::counter_function() == nullptr) GTEST_SKIP() << "this needs the emulator"
