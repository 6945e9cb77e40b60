#include "cuda_emulator/module.h"

#include <dlfcn.h>

#include "cuda_emulator/files.h"

namespace emulator {
namespace {

// Kernels keep their assertions, and their indices into shared and local arrays are checked too.
constexpr const char* kCompiler =
    "g++ -std=c++17 -O1 -ffp-contract=off -fno-math-errno -w -fPIC -shared -nostdlib -pipe "
    "-fvisibility=hidden -fno-exceptions -fno-asynchronous-unwind-tables -fsanitize=bounds-strict "
    "-fno-sanitize-recover"
#if defined(__x86_64__)
    " -mavx2 -mfma"
#endif
    ;

/// An `EMULATE` for each "__launch_bounds__(THREADS, ...) NAME(".
std::string entries_of(const std::string& source) {
  constexpr std::string_view kMark = "__launch_bounds__(";
  std::string entries;
  for (std::size_t at = source.find(kMark); at != std::string::npos; at = source.find(kMark, at)) {
    at += kMark.size();
    const std::size_t name = source.find(')', at) + 1;
    entries += "\nEMULATE(" + source.substr(name, source.find('(', name) - name) + ", " +
               source.substr(at, source.find_first_of(",)", at) - at) + ")";
  }
  return entries;
}

std::filesystem::path own_folder() {
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(&own_folder), &info);
  return std::filesystem::path(info.dli_fname).parent_path();
}

}  // namespace

Module::Module(const std::string& source) {
  const std::filesystem::path prelude = own_folder() / "prelude.h";
  const std::filesystem::path library = cache_file(
      kCompiler + contents_of(prelude) + contents_of(own_folder() / "kernel_interface.h") + source,
      ".so");
  if (!std::filesystem::exists(library)) {
    const std::string draft = draft_of(library);
    std::ofstream(draft + ".cpp") << source << entries_of(source);
    // In a session of its own, so that Ctrl-C in the terminal does not fail the module.
    const std::string command = std::string("setsid --wait ") + kCompiler + " -include '" +
                                prelude.string() + "' '" + draft + ".cpp' -o '" + draft +
                                "' -lm -lc";
    if (FILE* compiler = popen(("exec " + command).c_str(), "r");
        compiler == nullptr || pclose(compiler) != 0)
      return;
    std::filesystem::remove(draft + ".cpp");
    std::filesystem::rename(draft, library);
  }
  library_ = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
}

Module::~Module() {
  if (library_ != nullptr) dlclose(library_);
}

ThreadState& Module::state() const {
  return *static_cast<ThreadState*>(dlsym(library_, "emulated"));
}

const KernelEntry* Module::kernel(const std::string& name) const {
  return static_cast<const KernelEntry*>(dlsym(library_, ("emulated_" + name).c_str()));
}

}  // namespace emulator
