// Tells a file's format from its first bytes, and finds its inputs and targets.

#include "covey/open.h"

#include <array>
#include <optional>

#include "base/fail.h"
#include "base/file.h"
#include "data/array_files.h"
#include "data/records/records.h"
#include "data/sample_reader.h"
#include "formats/idx.h"
#include "formats/npy.h"
#include "formats/npz.h"

namespace covey::data {
namespace {

std::string first_bytes(const std::filesystem::path& path) {
  std::string bytes(16, '\0');
  bytes.resize(formats::open_stream(path)->read(std::as_writable_bytes(std::span(bytes))));
  return bytes;
}

bool replace_last(std::string& text, std::string_view part, std::string_view replacement) {
  const std::size_t position = text.rfind(part);
  if (position != std::string::npos) text.replace(position, part.size(), replacement);
  return position != std::string::npos;
}

/// "train-images-idx3-ubyte.gz" goes with "train-labels-idx1-ubyte", compressed or not.
std::optional<std::filesystem::path> find_labels(const std::filesystem::path& images) {
  std::string name = images.filename().string();
  if (!replace_last(name, "images", "labels")) return std::nullopt;
  for (const char* rank : {"idx2", "idx3", "idx4"}) replace_last(name, rank, "idx1");
  const std::string other = name.ends_with(".gz") ? name.substr(0, name.size() - 3) : name + ".gz";
  for (const std::string& candidate : {name, other}) {
    if (is_present(images.parent_path() / candidate)) return images.parent_path() / candidate;
  }
  return std::nullopt;
}

Tensor read_idx_file(const std::filesystem::path& path) {
  return at_place(path.string(), [&] { return formats::read_idx(*formats::open_stream(path)); });
}

Source open_idx(const std::filesystem::path& path) {
  NamedTensors arrays = {{"x", read_idx_file(path)}};
  if (const auto labels = find_labels(path)) {
    const Tensor& y = arrays["y"] = read_idx_file(*labels);
    if (y.shape()[0] != arrays["x"].shape()[0]) {
      fail<DataError>("{}: has {} labels for the {} images in {}", labels->string(), y.shape()[0],
                      arrays["x"].shape()[0], path.string());
    }
  }
  return make_array_source(arrays, path.string(), "idx");
}

/// Renames a lone array, or a pair with one of the other usual namings, to x and y.
NamedTensors with_usual_names(const NamedTensors& arrays) {
  constexpr std::array<std::pair<const char*, const char*>, 6> kPairs = {{{"X", "y"},
                                                                          {"X", "Y"},
                                                                          {"arr_0", "arr_1"},
                                                                          {"images", "labels"},
                                                                          {"x_train", "y_train"},
                                                                          {"x_test", "y_test"}}};
  if (arrays.size() == 1) return {{"x", arrays.begin()->second}};
  for (const auto& [input, target] : kPairs) {
    if (arrays.size() == 2 && arrays.contains(input) && arrays.contains(target)) {
      return {{"x", arrays.at(input)}, {"y", arrays.at(target)}};
    }
  }
  return arrays;
}

}  // namespace

Source open(const std::filesystem::path& path, const OpenOptions& options) {
  if (is_lmdb(path)) return open_lmdb(path, options);
  if (is_tfrecord(path)) return open_tfrecords(path.string(), {path}, options);
  if (is_array_file(path)) return open_arrays(path);
  const std::string name = path.string();
  const std::string start = at_place(name, [&] { return first_bytes(path); });
  if (formats::is_idx(start)) return open_idx(path);
  return at_place(name, [&] {
    if (formats::is_npz(start))
      return make_array_source(with_usual_names(formats::read_npz(path)), name, "npz");
    if (formats::is_npy(start)) {
      return make_array_source({{"x", formats::read_npy(*formats::open_stream(path))}}, name,
                               "npy");
    }
    if (start.empty()) fail<DataError>("the file is empty");
    fail<DataError>("this is not a data set in a format that Covey reads: IDX, npz or npy");
  });
}

}  // namespace covey::data
