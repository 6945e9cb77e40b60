#pragma once

#include <filesystem>

namespace covey {

/// A lock on a file, which is made if need be. It ends with this object or with the process,
/// however that ends, and holds against other threads and over NFS too.
class FileLock {
 public:
  /// Takes no lock yet.
  explicit FileLock(const std::filesystem::path& path);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  /// Whether nobody else held it. It then is held, and others can only `join`.
  bool try_take();
  void join();

 private:
  bool try_lock(short kind) const;

  int descriptor_;
};

}  // namespace covey
