#pragma once

// NumPy's .npz: a ZIP archive of .npy files.

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "covey/tensor.h"
#include "formats/byte_stream.h"
#include "formats/storage.h"

struct zip;

namespace covey::formats {

bool is_npz(std::string_view first_bytes);

/// An open archive, for one thread.
class NpzFile {
 public:
  explicit NpzFile(const std::filesystem::path& path);

  /// The members' numbers by their names, without ".npy". There is at least one.
  const std::map<std::string, std::uint64_t>& arrays() const { return arrays_; }

  /// An npy file, which must not outlive the archive.
  std::unique_ptr<ByteStream> open(std::uint64_t member) const;

  /// What `write_npz` was given, or the comment of another program.
  std::string comment() const;

 private:
  double file_size_;
  std::unique_ptr<zip, void (*)(zip*)> archive_;
  std::map<std::string, std::uint64_t> arrays_;
};

/// Each array under its member's name, without ".npy".
NamedTensors read_npz(const std::filesystem::path& path);

/// Stores npy files by name, without compression, and replaces `path` as `write_file` does.
/// `comment` is UTF-8 text that NumPy passes over.
void write_npz(const std::filesystem::path& path,
               const std::map<std::string, const Storage*>& arrays, std::string_view comment);

}  // namespace covey::formats
