#pragma once

#include <string>
#include <vector>

#include "backend/cuda/driver.h"

namespace covey::cuda {

/// NVIDIA's run-time compiler, set up for one card. Any thread may call it.
class Nvrtc : private NvrtcApi {
 public:
  /// Finds one whose code the driver can load and the card can run, or throws a `DeviceError`.
  Nvrtc(const Driver& driver, const Card& card);

  /// The machine code of a module of CUDA C++: from the cache on disk, or else compiled and left
  /// there. A cache that is damaged or cannot be written only costs time.
  std::string machine_code(const std::string& source) const;

  /// The registers, spills and shared memory of each of a module's kernels, as ptxas reports them.
  std::string report_on(const std::string& source) const;

 private:
  struct Compiled {
    std::string code;
    std::string log;
  };

  int architecture_for(const Card& card) const;
  Compiled compile(const std::string& source, std::vector<const char*> options = {}) const;

  std::vector<std::string> options_;
  /// Tells this compiler and its options from any other.
  std::string identity_;
};

}  // namespace covey::cuda
