#pragma once

#include <string>

#include "cuda_emulator/kernel_interface.h"

namespace emulator {

/// A module's text, compiled by the host's compiler and loaded.
class Module {
 public:
  /// The compiler's messages go to standard error.
  explicit Module(const std::string& source);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  bool is_loaded() const { return library_ != nullptr; }
  ThreadState& state() const;

  /// Null if there is none of that name.
  const KernelEntry* kernel(const std::string& name) const;

 private:
  void* library_ = nullptr;
};

}  // namespace emulator
