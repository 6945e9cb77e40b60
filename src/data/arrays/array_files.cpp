#include "data/arrays/array_files.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/fail.h"
#include "base/quota.h"
#include "base/wording.h"
#include "data/arrays/arrays.h"
#include "data/arrays/stored_arrays.h"
#include "data/records/manifest.h"
#include "formats/idx.h"
#include "formats/npy.h"
#include "formats/npz.h"

namespace covey::data {
namespace {

/// An array whose header has been read.
struct OpenArray {
  /// For messages.
  std::string place;
  std::unique_ptr<formats::ByteStream> stream;
  formats::ArrayLayout layout;
  /// Empty unless `stream` is just the bytes of a file.
  std::filesystem::path plain_file = {};
};

using OpenArrays = std::map<std::string, OpenArray>;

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

OpenArray open_array_file(const std::filesystem::path& path,
                          formats::ArrayLayout (*read_header)(formats::ByteStream&)) {
  OpenArray array{path.string(), formats::open_stream(path)};
  array.layout = at_place(array.place, [&] { return read_header(*array.stream); });
  if (formats::compression_of(InputFile(path).head(2)) != formats::Compression::gzip)
    array.plain_file = path;
  return array;
}

double total_bytes(const OpenArrays& arrays) {
  double total = 0;
  for (const auto& entry : arrays) total += static_cast<double>(entry.second.layout.byte_size());
  return total;
}

StoredArrays store_all(const OpenArrays& arrays, std::int64_t memory_bytes) {
  // Of a set that does not fit, only small arrays such as labels stay in memory.
  if (total_bytes(arrays) > static_cast<double>(memory_bytes))
    memory_bytes = std::min(memory_bytes / std::ssize(arrays), formats::Spool::kUsualMemory);
  StoredArrays stored;
  for (const auto& entry : arrays) {
    const OpenArray& array = entry.second;
    stored[entry.first] = at_place(array.place, [&] {
      return store_array(*array.stream, array.layout, array.plain_file, memory_bytes);
    });
  }
  return stored;
}

Source make_source(const OpenArrays& arrays, const std::string& name, const Format& format,
                   std::int64_t memory_bytes) {
  if (total_bytes(arrays) > static_cast<double>(memory_bytes)) {
    const StoredArrays stored = store_all(arrays, memory_bytes);
    return make_stored_source(stored, {.fields = fields_of(stored, name)}, name, format);
  }
  NamedTensors tensors;
  for (const auto& entry : arrays) {
    const OpenArray& array = entry.second;
    tensors[entry.first] =
        at_place(array.place, [&] { return formats::read_array(*array.stream, array.layout); });
  }
  return make_array_source(tensors, name, format);
}

Source open_idx(const std::filesystem::path& path, std::int64_t memory_bytes) {
  OpenArrays arrays;
  const Shape& x = (arrays["x"] = open_array_file(path, formats::read_idx_header)).layout.shape;
  if (const auto labels = find_labels(path)) {
    const Shape& y =
        (arrays["y"] = open_array_file(*labels, formats::read_idx_header)).layout.shape;
    if (y[0] != x[0]) {
      fail<DataError>("{}: has {} labels for the {} images in {}", labels->string(), y[0], x[0],
                      path.string());
    }
  }
  return make_source(arrays, path.string(), kIdxFormat, memory_bytes);
}

constexpr std::array<std::pair<const char*, const char*>, 7> kPairs = {{{"x", "y"},
                                                                        {"X", "y"},
                                                                        {"X", "Y"},
                                                                        {"arr_0", "arr_1"},
                                                                        {"images", "labels"},
                                                                        {"x_train", "y_train"},
                                                                        {"x_test", "y_test"}}};

/// Renames a lone array, or a pair with one of the other usual namings, to x and y.
OpenArrays with_usual_names(OpenArrays arrays) {
  OpenArrays renamed;
  if (arrays.size() == 1) renamed["x"] = std::move(arrays.begin()->second);
  for (const auto& [input, target] : kPairs) {
    if (arrays.size() == 2 && arrays.contains(input) && arrays.contains(target)) {
      renamed["x"] = std::move(arrays.at(input));
      renamed["y"] = std::move(arrays.at(target));
    }
  }
  return renamed.empty() ? std::move(arrays) : std::move(renamed);
}

/// Whether the array is named as an input, or as the target of an input that the file has.
bool is_needed(const formats::NpzFile& file, std::string_view name) {
  return std::ranges::any_of(kPairs, [&](const auto& pair) {
    return name == pair.first || (name == pair.second && file.arrays().contains(pair.first));
  });
}

/// Arrays that are not numbers are added to `left_out`, unless they are needed.
OpenArrays open_members(const formats::NpzFile& file, const std::string& name,
                        std::vector<std::string>& left_out) {
  OpenArrays arrays;
  for (const auto& entry : file.arrays()) {
    OpenArray array{fmt::format("{}: array \"{}\"", name, entry.first)};
    try {
      at_place(array.place, [&] {
        array.stream = file.open(entry.second);
        array.layout = formats::read_npy_header(*array.stream);
      });
      arrays[entry.first] = std::move(array);
    } catch (const formats::NotNumbersError&) {
      left_out.push_back(entry.first);
      if (is_needed(file, entry.first) || left_out.size() == file.arrays().size()) throw;
    }
  }
  return arrays;
}

Source open_npz(const std::filesystem::path& path, std::int64_t memory_bytes) {
  const std::string name = path.string();
  const formats::NpzFile file = at_place(name, [&] { return formats::NpzFile(path); });
  std::vector<std::string> left_out;
  OpenArrays arrays = open_members(file, name, left_out);
  const std::string comment = at_place(name, [&] { return file.comment(); });
  if (is_manifest(comment)) {
    Manifest manifest = at_place(name, [&] { return parse_manifest(comment); });
    Schema schema{.fields = std::move(manifest.fields),
                  .preprocessing = std::move(manifest.preprocessing),
                  .is_cheap = total_bytes(arrays) <= static_cast<double>(memory_bytes)};
    return make_stored_source(store_all(arrays, memory_bytes), std::move(schema), name, kNpzFormat);
  }
  Source source = make_source(with_usual_names(std::move(arrays)), name, kNpzFormat, memory_bytes);
  if (left_out.empty()) return source;
  return with_warnings(source, {"left out, as they are not numbers: " + join(left_out)});
}

}  // namespace

std::optional<Source> try_array_file(const Location& location) {
  if (!location.is_file()) return std::nullopt;
  const std::string& start = location.start();
  // Other programs' files are ZIP archives too.
  const bool is_npz = formats::is_npz(start) && (start.find(".npy") != std::string::npos ||
                                                 location.path.extension() == ".npz");
  if (!is_npz && !formats::is_idx(start) && !formats::is_npy(start)) return std::nullopt;
  return open_arrays(location);
}

Source open_arrays(const Location& file, std::int64_t memory_bytes) {
  if (memory_bytes == 0) memory_bytes = machine_memory() / 4;
  if (formats::is_idx(file.start())) return open_idx(file.path, memory_bytes);
  if (formats::is_npz(file.start())) return open_npz(file.path, memory_bytes);
  OpenArrays arrays;
  arrays["x"] = open_array_file(file.path, formats::read_npy_header);
  return make_source(arrays, file.name(), kNpyFormat, memory_bytes);
}

}  // namespace covey::data
