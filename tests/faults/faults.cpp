// Preloaded into a process, this numbers each call that changes something under $FAULT_FOLDER, and
// lists them in $FAULT_LOG. At number $FAULT_AT it does what $FAULT says: "kill" the process,
// "fail" that call, or let that call and all later ones find the disk "full". A write gets half way
// first.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdlib>
#include <filesystem>
#include <string>

namespace {

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

std::string path_of(int descriptor) {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored);
}

bool is_due(const std::string& call, const std::string& path) {
  static std::atomic<int> calls = 0;
  const std::string folder = setting("FAULT_FOLDER");
  if (folder.empty() || !path.starts_with(folder)) return false;
  const int number = ++calls;
  const int log = real<int(const char*, int, ...)>("open")(setting("FAULT_LOG").c_str(),
                                                           O_WRONLY | O_CREAT | O_APPEND, 0666);
  const std::string line = call + " " + path + "\n";
  real<decltype(write)>("write")(log, line.data(), line.size());
  close(log);
  const int chosen = std::stoi(setting("FAULT_AT"));
  return number == chosen || (number > chosen && setting("FAULT") == "full");
}

int strike() {
  if (setting("FAULT") == "kill") raise(SIGKILL);
  errno = ENOSPC;
  return -1;
}

}  // namespace

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int open(const char* path, int flags, ...) {
  mode_t mode = 0;
  if ((flags & O_CREAT) != 0) {
    va_list rest;
    va_start(rest, flags);
    mode = va_arg(rest, mode_t);
    va_end(rest);
    if (is_due("open", path)) return strike();
  }
  return real<int(const char*, int, ...)>("open")(path, flags, mode);
}

ssize_t write(int descriptor, const void* bytes, size_t count) {
  const bool fails = is_due("write", path_of(descriptor));
  const ssize_t written =
      real<decltype(write)>("write")(descriptor, bytes, fails ? count / 2 : count);
  return fails ? strike() : written;
}

int fsync(int descriptor) {
  const std::string path = path_of(descriptor);
  if (is_due(std::filesystem::is_directory(path) ? "fsync_folder" : "fsync", path)) return strike();
  return real<decltype(fsync)>("fsync")(descriptor);
}

int rename(const char* from, const char* to) noexcept {
  return is_due("rename", to) ? strike() : real<int(const char*, const char*)>("rename")(from, to);
}

int mkdir(const char* path, mode_t mode) noexcept {
  return is_due("mkdir", path) ? strike() : real<int(const char*, mode_t)>("mkdir")(path, mode);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility pop
