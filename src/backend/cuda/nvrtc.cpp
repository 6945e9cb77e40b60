#include "backend/cuda/nvrtc.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <memory>

#include "backend/cuda/shared_library.h"
#include "base/checksum.h"
#include "base/file.h"
#include "base/wording.h"

namespace covey::cuda {
namespace {

using Path = std::filesystem::path;

/// `inner` within the folder that an environment variable names; or empty.
Path within(const char* variable, const char* inner) {
  const char* folder = std::getenv(variable);
  return folder != nullptr && *folder != '\0' ? Path(folder) / inner : Path();
}

/// The system's search path, NVIDIA's wheels beside the Python package, conda, and the toolkit.
std::vector<Path> places_to_look(int major) {
  const Path name = fmt::format("libnvrtc.so.{}", major);
  const Path wheels = Path(SharedLibrary::file_of(&within)).parent_path().parent_path() / "nvidia";
  std::vector<Path> places = {name};
  for (const Path& folder : {wheels / "cuda_nvrtc/lib", wheels / fmt::format("cu{}/lib", major),
                             within("CONDA_PREFIX", "lib"), within("CUDA_HOME", "lib64"),
                             within("CUDA_PATH", "lib64"), Path("/usr/local/cuda/lib64")}) {
    if (folder.is_absolute()) places.push_back(folder / name);
  }
  return places;
}

/// Empty if the user has no folder for caches.
Path cache_folder() {
  for (const Path& folder :
       {within("COVEY_CACHE", "kernels"), within("XDG_CACHE_HOME", "covey/kernels"),
        within("HOME", ".cache/covey/kernels")}) {
    if (!folder.empty()) return folder;
  }
  return {};
}

/// A file of the cache is all that the code was made from, the code, and the code's checksum.
std::string cache_entry(const std::string& key, const std::string& code) {
  return fmt::format("{}{}{:08x}", key, code, crc32c(code));
}

/// Empty unless `file` is whole, and was made from `key`.
std::string cached_code(const Path& file, const std::string& key) {
  constexpr std::size_t kChecksumDigits = 8;
  try {
    const std::string entry = read_file(file);
    if (entry.size() <= key.size() + kChecksumDigits) return "";
    const std::string code = entry.substr(key.size(), entry.size() - key.size() - kChecksumDigits);
    return entry == cache_entry(key, code) ? code : "";
  } catch (const Error&) {
    return "";
  }
}

void keep_in_cache(const Path& file, const std::string& entry) {
  try {
    make_folder(file.parent_path());
    write_file(file, entry);
  } catch (const Error&) {
    return;  // The next process compiles it again.
  }
}

}  // namespace

Nvrtc::Nvrtc(const Driver& driver, const Card& card) {
  std::string unfit;
  // A driver loads code of its own major version and of earlier ones.
  for (int major = driver.major_version(); major >= kLeastMajorVersion; --major) {
    for (const Path& place : places_to_look(major)) {
      const SharedLibrary library(place);
      if (!library.is_open()) continue;
      COVEY_NVRTC_FUNCTIONS(COVEY_FIND_FUNCTION)
      int minor = 0;
      version(&major, &minor);
      const std::string name =
          fmt::format("NVRTC {}.{} at {}", major, minor, SharedLibrary::file_of(version));
      const int architecture = architecture_for(card);
      if (architecture == 0) {
        unfit = name;
        continue;
      }
      // Without contraction a kernel rounds as it is written. Denormals are zero, as on the CPU.
      options_ = {fmt::format("--gpu-architecture=sm_{}", architecture),
                  "--std=c++17",
                  "--device-as-default-execution-space",
                  "--fmad=false",
                  "--ftz=true",
                  "-DNDEBUG"};
      identity_ = fmt::format("{} {}\n", name, join(options_, " "));
      return;
    }
  }
  if (!unfit.empty()) {
    fail<DeviceError>(
        "{} cannot compile for the {}, whose compute capability is {}.{}; install one that can, as "
        "with: pip install --upgrade nvidia-cuda-nvrtc-cu12",
        unfit, card.description.model, card.architecture / 10, card.architecture % 10);
  }
  fail<DeviceError>(
      "there is no NVRTC, which compiles Covey's kernels; install the Python package with its "
      "extra, "
      "as in: pip install 'covey[cuda]'; or put the folder of libnvrtc.so.{} into LD_LIBRARY_PATH",
      kLeastMajorVersion);
}

/// A card runs code for its own architecture, and for earlier ones of the same major number. 0 if
/// this compiler has none of those.
int Nvrtc::architecture_for(const Card& card) const {
  int count = 0;
  architecture_count(&count);
  std::vector<int> known(count);
  architectures(known.data());
  int best = 0;
  for (const int each : known) {
    if (each / 10 == card.architecture / 10 && each <= card.architecture)
      best = std::max(best, each);
  }
  return best;
}

std::string Nvrtc::machine_code(const std::string& source) const {
  const Path folder = cache_folder();
  if (folder.empty()) return compile(source).code;
  const std::string key = identity_ + source + '\0';
  const Path file = folder / fmt::format("{:016x}", std::hash<std::string>()(key));
  std::string code = cached_code(file, key);
  if (code.empty()) {
    code = compile(source).code;
    keep_in_cache(file, cache_entry(key, code));
  }
  return code;
}

std::string Nvrtc::report_on(const std::string& source) const {
  return compile(source, {"--ptxas-options=-v"}).log;
}

Nvrtc::Compiled Nvrtc::compile(const std::string& source, std::vector<const char*> options) const {
  Compiled compiled;
  const auto check = [&](int result) {
    if (result != 0)
      fail<DeviceError>("NVRTC failed to compile Covey's kernels, with error {}:\n{}", result,
                        compiled.log);
  };
  _nvrtcProgram* program = nullptr;
  check(create_program(&program, source.c_str(), "covey.cu", 0, nullptr, nullptr));
  const std::unique_ptr<_nvrtcProgram*, decltype(destroy_program)> destroyed(&program,
                                                                             destroy_program);
  const auto fetch = [&](auto get_size, auto get, std::string& text) {
    std::size_t size = 0;
    check(get_size(program, &size));
    text.resize(size);
    check(get(program, text.data()));
  };
  for (const std::string& option : options_) options.push_back(option.c_str());
  const int result = compile_program(program, static_cast<int>(options.size()), options.data());
  fetch(log_size, log, compiled.log);
  std::erase(compiled.log, '\0');
  check(result);
  fetch(cubin_size, cubin, compiled.code);
  return compiled;
}

}  // namespace covey::cuda
