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

/// `banded_images` as a source.
data::Source banded(std::int64_t count, std::int64_t side = 6);

/// A model under "net", built for training on batches of banded images, with Adam under "adam".
struct Training {
  explicit Training(const ModelFunction& model = convolutional_model);

  /// Takes the steps from `first` up to `end`, each on a batch that depends on its number.
  void step(const Session& session, int first, int end) const;

  std::vector<FedInput> batch(int number, std::int64_t rows = 8) const;

  Graph graph;
  Value x = graph.input("x", DType::f32, {kAny, 6, 6, 1});
  Value y = graph.input("y", DType::i32, {kAny});
  Scope net = graph.scope("net");
  Value loss;
  Update update;
};

}  // namespace covey::test
