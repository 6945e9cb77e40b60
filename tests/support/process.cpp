#include "support/process.h"

#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <latch>
#include <thread>
#include <vector>

namespace covey::test {
namespace {

std::int64_t entries_in(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

}  // namespace

std::int64_t thread_count() { return entries_in("/proc/self/task"); }
std::int64_t open_file_count() { return entries_in("/proc/self/fd"); }

std::int64_t resident_bytes() {
  std::int64_t mapped = 0;
  std::int64_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

bool eventually(const std::function<bool()>& condition) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

void on_threads(int count, const std::function<void(int)>& function) {
  std::latch all_started(count);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int number = 0; number < count; ++number) {
    threads.emplace_back([&, number] {
      all_started.arrive_and_wait();
      function(number);
    });
  }
}

}  // namespace covey::test
