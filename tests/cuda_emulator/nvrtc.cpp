// Has the real NVRTC compile each program for sm_80 and for sm_90, and then gives its text in place
// of machine code. The log is theirs, with what ptxas says of each kernel's registers.

#include <dlfcn.h>

#pragma GCC visibility push(default)
#include <nvrtc.h>
#pragma GCC visibility pop

#include <cstring>
#include <vector>

#include "cuda_emulator/files.h"

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

struct _nvrtcProgram {
  std::string source;
  std::string log = {};
  std::string image = {};
};

#define REAL(function) reinterpret_cast<decltype(&(function))>(real_function(#function))

namespace {

void* real_function(const char* name) {
  static void* const library = dlopen(COVEY_REAL_NVRTC, RTLD_NOW | RTLD_LOCAL);
  if (library != nullptr) return dlsym(library, name);
  std::fprintf(stderr, "CUDA emulator: %s; run scripts/build cuda-emulator\n", dlerror());
  std::abort();
}

nvrtcResult compile_for(const char* architecture, std::vector<const char*> options,
                        _nvrtcProgram& program) {
  options.push_back(architecture);
  nvrtcProgram real = nullptr;
  REAL(nvrtcCreateProgram)(&real, program.source.c_str(), "covey.cu", 0, nullptr, nullptr);
  const nvrtcResult result =
      REAL(nvrtcCompileProgram)(real, static_cast<int>(options.size()), options.data());
  std::size_t size = 0;
  REAL(nvrtcGetProgramLogSize)(real, &size);
  std::string log(size, '\0');
  REAL(nvrtcGetProgramLog)(real, log.data());
  REAL(nvrtcDestroyProgram)(&real);
  program.log += log.c_str();
  return result;
}

nvrtcResult give(const std::string& text, char* to) {
  std::memcpy(to, text.c_str(), text.size() + 1);
  return NVRTC_SUCCESS;
}

nvrtcResult give_size(const std::string& text, size_t* size) {
  *size = text.size() + 1;
  return NVRTC_SUCCESS;
}

}  // namespace

nvrtcResult nvrtcVersion(int* major, int* minor) { return REAL(nvrtcVersion)(major, minor); }
nvrtcResult nvrtcGetNumSupportedArchs(int* count) { return REAL(nvrtcGetNumSupportedArchs)(count); }
nvrtcResult nvrtcGetSupportedArchs(int* all) { return REAL(nvrtcGetSupportedArchs)(all); }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char*, int headers,
                               const char* const*, const char* const*) {
  if (headers != 0) return NVRTC_ERROR_INVALID_INPUT;
  *program = new _nvrtcProgram{source};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* given) {
  constexpr std::string_view kVerbose = "--ptxas-options=-v";
  // NVRTC's own cache would go through parts of the driver that only NVIDIA's has.
  std::vector<const char*> options = {kVerbose.data(), "--no-cache"};
  for (int i = 0; i < count; ++i) {
    const std::string_view option = given[i];
    if (!option.starts_with("--gpu-architecture=sm_") && option != kVerbose)
      options.push_back(given[i]);
  }
  int major = 0;
  int minor = 0;
  nvrtcVersion(&major, &minor);
  std::string key = std::to_string(major) + "." + std::to_string(minor) + program->source;
  for (const char* option : options) key += option;

  const std::filesystem::path passed = emulator::cache_file(key, ".log");
  if (!std::filesystem::exists(passed)) {
    for (const char* architecture : {"--gpu-architecture=sm_80", "--gpu-architecture=sm_90"}) {
      if (const nvrtcResult result = compile_for(architecture, options, *program);
          result != NVRTC_SUCCESS)
        return result;
    }
    std::ofstream(emulator::draft_of(passed)) << program->log;
    std::filesystem::rename(emulator::draft_of(passed), passed);
  }
  program->log = emulator::contents_of(passed);
  program->image = std::string(emulator::kImageStart) + program->source;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* size) {
  return give_size(program->log, size);
}
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) { return give(program->log, log); }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) {
  return give_size(program->image, size);
}
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* image) { return give(program->image, image); }

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  *program = nullptr;
  return NVRTC_SUCCESS;
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
