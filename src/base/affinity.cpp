#include "base/affinity.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <numeric>
#include <set>
#include <string>

namespace covey {
namespace {

std::vector<int> own_cores() {
  std::vector<int> cores;
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0) {
    cores.resize(sysconf(_SC_NPROCESSORS_ONLN));
    std::iota(cores.begin(), cores.end(), 0);
    return cores;
  }
  for (int core = 0, count = CPU_COUNT(&allowed); std::ssize(cores) < count; ++core) {
    if (CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
  return cores;
}

/// The cores of each.
using Places = std::vector<std::vector<int>>;

/// Wheels such as scikit-learn's bring copies of their own, and the first to be loaded pins.
std::vector<std::string> loaded_libgomps() {
  std::vector<std::string> files;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* found) {
        if (std::string_view(library->dlpi_name).find("libgomp") != std::string_view::npos)
          static_cast<std::vector<std::string>*>(found)->emplace_back(library->dlpi_name);
        return 0;
      },
      &files);
  return files;
}

Places places_of(const std::string& libgomp) {
  void* library = dlopen(libgomp.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return {};
  const auto count = reinterpret_cast<int (*)()>(dlsym(library, "omp_get_num_places"));
  const auto size = reinterpret_cast<int (*)(int)>(dlsym(library, "omp_get_place_num_procs"));
  const auto fill = reinterpret_cast<void (*)(int, int*)>(dlsym(library, "omp_get_place_proc_ids"));
  Places places(count != nullptr && size != nullptr && fill != nullptr ? count() : 0);
  for (int place = 0; place < std::ssize(places); ++place) {
    places[place].resize(size(place));
    fill(place, places[place].data());
  }
  dlclose(library);
  return places;
}

void set_cores(pthread_t thread, const std::vector<int>& cores) {
  if (cores.empty() || cores.back() >= CPU_SETSIZE) return;
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  for (const int core : cores) CPU_SET(core, &allowed);
  pthread_setaffinity_np(thread, sizeof(allowed), &allowed);  // If refused, it is only slower.
}

}  // namespace

std::vector<int> allowed_cores() {
  const std::vector<int> own = own_cores();
  std::set<int> all(own.begin(), own.end());
  for (const std::string& libgomp : loaded_libgomps()) {
    const Places places = places_of(libgomp);
    if (places.empty() || places[0] != own) continue;
    for (const std::vector<int>& cores : places) all.insert(cores.begin(), cores.end());
  }
  return {all.begin(), all.end()};
}

void run_on(const std::vector<int>& cores) { set_cores(pthread_self(), cores); }

void start_elsewhere(std::thread& thread, std::vector<int> cores) {
  std::erase(cores, sched_getcpu());
  set_cores(thread.native_handle(), cores);
}

}  // namespace covey
