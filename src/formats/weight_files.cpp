#include "formats/weight_files.h"

#include <algorithm>
#include <array>
#include <deque>
#include <limits>
#include <set>

#include "base/fail.h"
#include "base/quota.h"
#include "formats/base_files.h"
#include "formats/json.h"
#include "formats/npy.h"
#include "formats/npz.h"
#include "formats/pickle.h"
#include "formats/tf_checkpoint.h"

namespace covey::formats {
namespace {

constexpr std::int64_t kHeadBytes = 512;

/// The one member of what TensorLayer's save_npz writes.
constexpr const char* kListMember = "params";

bool is_pytorch(std::string_view head) {
  const bool is_archive = is_npz(head) && head.find("/data.pkl") != std::string_view::npos;
  return is_archive || head.starts_with("\x80\x02\x8A\x0A\x6C\xFC\x9C\x46");
}

bool is_hdf5(std::string_view head) { return head.starts_with("\x89HDF"); }

[[noreturn]] void explain_format(const FileStorage& file, std::string_view head) {
  if (is_pytorch(head)) {
    fail<DataError>(
        "this is a PyTorch file, which only Python can read; convert it there with "
        "safetensors.torch.save_file(torch.load(\"in.pt\", weights_only=True), "
        "\"out.safetensors\")");
  }
  if (is_hdf5(head)) {
    fail<DataError>(
        "this is an HDF5 file, which is not read; from Keras, save with "
        "numpy.savez(\"out.npz\", **{{w.path: w.numpy() for w in model.weights}})");
  }
  if (ends_as_sorted_table(file.read_string(std::max<std::int64_t>(file.size() - 64, 0), 64))) {
    fail<DataError>(
        "this looks like a TensorFlow checkpoint in the one-file format of 2016, which is not "
        "read; load it with tf.train.load_checkpoint and save it again");
  }
  fail<DataError>("this is not a safetensors file, an npz file or a TensorFlow checkpoint");
}

std::string read_rest(ByteStream& stream) {
  const double size = std::max(stream.capacity() - static_cast<double>(stream.position()), 0.0);
  check_memory("its pickle", size, machine_memory());
  std::string bytes(static_cast<std::size_t>(size), '\0');
  bytes.resize(stream.read(std::as_writable_bytes(std::span(bytes))));
  stream.require_end("its pickle");
  return bytes;
}

/// NumPy pickles a list of arrays, unless they all have one shape and can be stacked.
std::vector<Tensor> read_list(ByteStream& stream) {
  ArrayLayout layout;
  try {
    layout = read_npy_header(stream);
  } catch (const NotNumbersError&) {
    return decode_pickled_arrays(read_rest(stream));
  }
  const Tensor stacked = read_array(stream, layout);
  if (stacked.shape().rank() == 0 || stacked.size() == 0) return {stacked};
  std::vector<Tensor> arrays;
  for (std::int64_t row = 0; row < stacked.shape()[0]; ++row)
    arrays.push_back(stacked.rows(row, 1).reshape(stacked.shape().slice(1)));
  return arrays;
}

NamedTensors read_archive(const std::filesystem::path& path) {
  const NpzFile file(path);
  if (file.arrays().size() > 1 || !file.arrays().contains(kListMember)) return read_npz(path);
  NamedTensors arrays;
  for (const Tensor& array : read_list(*file.open(file.arrays().at(kListMember))))
    arrays.emplace(positional_name(arrays.size()), array);
  return arrays;
}

NamedTensors without_ending(const NamedTensors& tensors, std::string_view ending) {
  NamedTensors renamed;
  for (const auto& [name, tensor] : tensors) {
    const std::string stem =
        name.substr(0, name.ends_with(ending) ? name.size() - ending.size() : name.size());
    renamed[stem.empty() || tensors.contains(stem) ? name : stem] = tensor;
  }
  return renamed;
}

void write_archive(const std::filesystem::path& path, const NamedTensors& tensors) {
  std::deque<Spool> spools;
  std::map<std::string, const Storage*> members;
  for (const auto& [name, tensor] : tensors) {
    Spool& spool = spools.emplace_back(std::numeric_limits<std::int64_t>::max());
    spool.append(encode_npy(tensor));
    members[name] = &spool;
  }
  write_npz(path, members, "");
}

/// A data set has an array of a usual name, or else the same number of samples in all.
bool archive_holds_weights(const std::filesystem::path& path) {
  constexpr auto kInputNames = std::array{"x", "X", "images", "x_train", "x_test"};
  const NpzFile file(path);
  const auto& arrays = file.arrays();
  if (std::ranges::any_of(kInputNames, [&](const char* name) { return arrays.contains(name); }))
    return false;
  if (arrays.size() == 1 && arrays.contains(kListMember)) return true;
  std::set<std::int64_t> lengths;
  for (const auto& [name, member] : arrays) {
    if (name.find_first_of("/:") != std::string::npos) return true;
    const Shape shape = read_npy_header(*file.open(member)).shape;
    lengths.insert(shape.rank() == 0 ? -1 : shape[0]);
  }
  return lengths.size() > 1;
}

bool is_index_of_shards(const std::filesystem::path& path) {
  return path.string().ends_with(".safetensors.index.json");
}

WeightFile read_shards(const std::filesystem::path& index) {
  WeightFile all{"safetensors", {}};
  for (const std::filesystem::path& shard : shards_in(index))
    all.tensors.merge(at_place(shard.string(), [&] { return read_safetensors(shard); }));
  return all;
}

}  // namespace

std::set<std::filesystem::path> shards_in(const std::filesystem::path& index) {
  return read_json_file(index, [&](const Json& document) {
    std::set<std::filesystem::path> shards;
    for (const Json& name : document.at("weight_map"))
      shards.insert(index.parent_path() /
                    std::filesystem::path(name.get<std::string>()).filename());
    return shards;
  });
}

WeightFile read_weight_file(const std::filesystem::path& path) {
  if (is_index_of_shards(path)) return read_shards(path);
  if (const auto prefix = find_tf_checkpoint(path))
    return {"ckpt", without_ending(read_tf_checkpoint(*prefix), "/.ATTRIBUTES/VARIABLE_VALUE")};
  if (is_folder(path))
    fail<MissingFileError>("{}: holds neither weights.safetensors nor a checkpoint", path.string());
  const FileStorage file(path);
  const std::string head = file.read_string(0, kHeadBytes);
  return at_place(path.string(), [&]() -> WeightFile {
    if (is_npz(head) && !is_pytorch(head)) return {"npz", without_ending(read_archive(path), ":0")};
    if (!is_safetensors(head)) explain_format(file, head);
    WeightFile read{"safetensors", {}};
    read.tensors = read_safetensors(path, &read.metadata);
    BaseFiles().complete(read, path.parent_path());
    return read;
  });
}

void write_weight_file(const std::filesystem::path& path, const WeightFile& file) {
  const std::string ending = path.extension().string();
  if (file.tensors.empty()) fail<ArgumentError>("{}: there are no tensors to write", path.string());
  if (ending == ".safetensors")
    return write_file(path, encode_safetensors(file.tensors, file.metadata));
  if (ending == ".npz") return write_archive(path, file.tensors);
  if (ending == ".ckpt" || ending.starts_with(".ckpt-")) {
    if (is_present(path)) {
      fail<ArgumentError>("{}: is there already, and would hide a checkpoint with that prefix",
                          path.string());
    }
    return write_tf_checkpoint(path, file.tensors);
  }
  fail<ArgumentError>("{}: the name must end in .safetensors, .npz or .ckpt", path.string());
}

bool holds_weights(const std::filesystem::path& path) {
  if (find_tf_checkpoint(path) || is_index_of_shards(path)) return true;
  if (path.extension() == ".safetensors" || path.extension() == ".ckpt") return true;
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return false;
  const std::string head = InputFile(path).head(kHeadBytes);
  if (is_pytorch(head) || is_hdf5(head)) return true;
  try {
    return is_npz(head) && archive_holds_weights(path);
  } catch (const DataError&) {
    return false;  // Opening it as data says what is wrong.
  }
}

bool are_positional(const NamedTensors& tensors) {
  for (std::size_t position = 0; position < tensors.size(); ++position) {
    if (!tensors.contains(positional_name(position))) return false;
  }
  return !tensors.empty();
}

}  // namespace covey::formats
