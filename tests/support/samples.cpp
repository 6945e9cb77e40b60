#include "support/samples.h"

#include <zip.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "formats/npy.h"

namespace covey::test {

Folder::Folder() {
  std::string name = (std::filesystem::temp_directory_path() / "covey-test-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) throw Error("cannot make a folder");
  path_ = std::filesystem::canonical(name);
}

Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path Folder::write(const std::string& name, const std::string& contents) const {
  std::filesystem::create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name, std::ios::binary) << contents;
  return path_ / name;
}

std::filesystem::path Folder::write_zip(const std::string& name,
                                        const std::map<std::string, std::string>& members) const {
  zip_t* archive = zip_open((path_ / name).c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
  for (const auto& [member, bytes] : members) {
    zip_file_add(archive, member.c_str(), zip_source_buffer(archive, bytes.data(), bytes.size(), 0),
                 0);
  }
  if (zip_close(archive) != 0) throw Error("cannot write " + name);
  return path_ / name;
}

std::filesystem::path Folder::write_npz(const std::string& name, const NamedTensors& arrays) const {
  std::map<std::string, std::string> members;
  for (const auto& [key, tensor] : arrays) members[key + ".npy"] = formats::encode_npy(tensor);
  return write_zip(name, members);
}

std::vector<std::string> Folder::list(const std::string& inner) const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(path_ / inner))
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

std::string idx_bytes(const Tensor& tensor) {
  std::string bytes = {0, 0, 8, static_cast<char>(tensor.shape().rank())};
  for (const std::int64_t size : tensor.shape()) {
    for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(size >> shift);
  }
  for (const double value : numbers(tensor)) bytes += static_cast<char>(static_cast<int>(value));
  return bytes;
}

NamedTensors banded_images(std::int64_t count, std::int64_t side, unsigned seed) {
  const Tensor noise = random_floats({count, side, side}, seed, 0, 150);
  const std::span<const float> levels = noise.values<float>();
  std::vector<std::uint8_t> pixels(levels.size());
  std::vector<std::int64_t> labels(count);
  for (std::int64_t i = 0; i < std::ssize(pixels); ++i) {
    const std::int64_t label = labels[i / (side * side)] = i / (side * side) % 3;
    pixels[i] = static_cast<std::uint8_t>(levels[i] +
                                          (i / side % side * 3 / side == label ? 100.0F : 0.0F));
  }
  return {{"x", Tensor(noise.shape(), pixels)}, {"y", Tensor({count}, labels)}};
}

Value small_model(const Scope& scope, const Value& x) {
  const Value hidden =
      nn::dense(scope / "hidden", flatten(x), {.units = 20, .activation = Activation::relu});
  return nn::dense(scope / "out", nn::dropout(scope / "drop", hidden, {.rate = 0.2}), {.units = 3});
}

Value convolutional_model(const Scope& scope, const Value& x) {
  Value y = nn::conv2d(scope / "conv", x, {.filters = 24, .bias = false});
  y = nn::batch_norm(scope / "norm", y, {.activation = Activation::relu});
  y = nn::conv2d(scope / "conv2", nn::max_pool(scope / "pool", y),
                 {.filters = 24, .activation = Activation::relu});
  return small_model(scope, y);
}

data::Source banded(std::int64_t count, std::int64_t side) {
  return data::from_arrays(banded_images(count, side));
}

Training::Training(const ModelFunction& model)
    : loss(nn::cross_entropy(model(net.training(), x), y)),
      update(nn::minimize(graph.scope("adam"), nn::AdamW{0.01}, loss, net.variables())) {}

void Training::step(const Session& session, int first, int end) const {
  for (int number = first; number < end; ++number)
    session.run({.updates = {update}}, batch(number));
}

std::vector<FedInput> Training::batch(int number, std::int64_t rows) const {
  const NamedTensors images = banded_images(rows, 6, number);
  return {{x, images.at("x").reshape({rows, 6, 6, 1})}, {y, images.at("y")}};
}

}  // namespace covey::test
