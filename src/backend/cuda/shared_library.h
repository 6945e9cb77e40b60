#pragma once

#include <dlfcn.h>

#include <string>
#include <utility>

#include "base/fail.h"

namespace covey::cuda {

/// A library that is opened at run time. It is never closed, since NVIDIA's have threads and exit
/// handlers of their own.
class SharedLibrary {
 public:
  /// A name without a slash is looked for where the system looks for libraries.
  explicit SharedLibrary(std::string name)
      : name_(std::move(name)), handle_(dlopen(name_.c_str(), RTLD_NOW | RTLD_LOCAL)) {}

  bool is_open() const { return handle_ != nullptr; }

  template <class Function>
  void find(const char* symbol, Function*& function) const {
    function = reinterpret_cast<Function*>(dlsym(handle_, symbol));
    if (function == nullptr) fail<DeviceError>("{} lacks {}; install it anew", name_, symbol);
  }

  /// The file that a function was loaded from.
  template <class Function>
  static std::string file_of(Function* function) {
    Dl_info info{};
    return dladdr(reinterpret_cast<void*>(function), &info) != 0 ? info.dli_fname : "";
  }

 private:
  std::string name_;
  void* handle_;
};

}  // namespace covey::cuda
