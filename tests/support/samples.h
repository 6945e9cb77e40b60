#pragma once

// Files, data and models that several tests use.

#include <filesystem>
#include <map>
#include <string>

#include "support/expect.h"

namespace covey::test {

inline constexpr const char* kFashionMnist = "/usr/share/datasets/fashion-mnist";

/// A new folder that is removed with this object.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

  std::filesystem::path write(const std::string& name, const std::string& contents) const;
  std::filesystem::path write_zip(const std::string& name,
                                  const std::map<std::string, std::string>& members) const;
  std::filesystem::path write_npz(const std::string& name, const NamedTensors& arrays) const;

  /// The names of its entries, sorted.
  std::vector<std::string> list(const std::string& inner = "") const;

 private:
  std::filesystem::path path_;
};

/// An IDX file of bytes.
std::string idx_bytes(const Tensor& tensor);

/// Noisy `u8` images [count, side, side] as "x", in which one of three bands of rows is brighter,
/// and that band's number as "y".
NamedTensors banded_images(std::int64_t count, std::int64_t side = 6, unsigned seed = 0);

/// Three outputs, behind a hidden layer and dropout.
Value small_model(const Scope& scope, const Value& x);

/// Three outputs, behind a convolution, batch norm, pooling and dropout.
Value convolutional_model(const Scope& scope, const Value& x);

}  // namespace covey::test
