#include "formats/tf_checkpoint.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <protozero/pbf_writer.hpp>

#include "base/file.h"
#include "base/output_file.h"
#include "base/wording.h"
#include "formats/elements.h"
#include "formats/protobuf.h"
#include "formats/tfrecord.h"

namespace covey::formats {
namespace {

// The fields of BundleHeaderProto, BundleEntryProto and TensorShapeProto.
enum HeaderField : std::uint8_t { kShards = 1, kIsBigEndian, kVersion };
enum EntryField : std::uint8_t {
  kType = 1,
  kEntryShape,
  kShard,
  kOffset,
  kSize,
  kChecksum,
  kSlices
};
constexpr int kDimension = 2;
constexpr int kDimensionSize = 1;
constexpr int kProducer = 1;

/// Strings, resources and variants, such as the state of an iterator, are no weights.
constexpr std::array<std::int64_t, 3> kSkippedTypes = {7, 20, 21};
constexpr std::array<std::pair<std::int64_t, ElementFormat>, 13> kCheckpointTypes = {
    {{1, {'f', 4}},
     {2, {'f', 8}},
     {3, {'i', 4}},
     {4, {'u', 1}},
     {5, {'i', 2}},
     {6, {'i', 1}},
     {9, {'i', 8}},
     {10, {'b', 1}},
     {14, kBrainFloat},
     {17, {'u', 2}},
     {19, {'f', 2}},
     {22, {'u', 4}},
     {23, {'u', 8}}}};
using Type = decltype(kCheckpointTypes)::value_type;

struct Entry {
  std::int64_t type = 0;
  Shape shape;
  std::int64_t shard = 0;
  std::int64_t offset = 0;
  std::int64_t size = 0;
  std::uint32_t checksum = 0;
};

std::filesystem::path index_of(const std::filesystem::path& prefix) {
  return prefix.string() + ".index";
}

std::filesystem::path shard_of(const std::filesystem::path& prefix, std::int64_t shard,
                               std::int64_t shards) {
  return fmt::format("{}.data-{:05}-of-{:05}", prefix.string(), shard, shards);
}

/// A field that is absent is 0.
std::int64_t integer_in(std::string_view bytes, protozero::pbf_tag_type field) {
  std::int64_t number = 0;
  for_each_field(bytes, "a checkpoint's entry", [&](Message& message) {
    if (message.tag() != field) return message.skip();
    number = take_integer(message);
  });
  if (number < 0) fail<DataError>("the file is damaged: it has a negative size");
  return number;
}

Entry decode_entry(std::string_view bytes) {
  Entry entry{integer_in(bytes, kType),
              {},
              integer_in(bytes, kShard),
              integer_in(bytes, kOffset),
              integer_in(bytes, kSize)};
  for_each_field(bytes, "a checkpoint's entry", [&](Message& message) {
    if (message.tag() == kSlices) {
      fail<DataError>(
          "it is a partitioned variable, stored in slices, which are not read; load it with "
          "tf.train.load_checkpoint and save it whole");
    }
    if (message.tag() == kChecksum) {
      require_wire_type(message, protozero::pbf_wire_type::fixed32);
      entry.checksum = message.get_fixed32();
      return;
    }
    if (message.tag() != kEntryShape) return message.skip();
    for_each_field(take_bytes(message), "a shape", [&](Message& shape) {
      if (shape.tag() != kDimension) return shape.skip();
      entry.shape = entry.shape.joined({integer_in(take_bytes(shape), kDimensionSize)});
    });
  });
  return entry;
}

Tensor read_tensor(const Entry& entry, const Storage& shard) {
  const auto* type = std::ranges::find(kCheckpointTypes, entry.type, &Type::first);
  if (type == kCheckpointTypes.end())
    fail<DataError>("its type, number {} of TensorFlow's, is not read", entry.type);
  if (entry.size != entry.shape.size() * static_cast<std::int64_t>(type->second.bytes))
    fail<DataError>("the file is damaged: {} bytes do not fit shape {}", entry.size, entry.shape);
  if (entry.size > shard.size() - entry.offset)
    fail<DataError>("its shard is cut short, at {} bytes", shard.size());
  Tensor raw = Tensor::uninitialized(DType::u8, {entry.size});
  if (shard.read(entry.offset, {raw.mutable_bytes(), raw.byte_size()}) != raw.byte_size() ||
      masked_crc32c(bytes_of(raw)) != entry.checksum)
    fail<DataError>("it fails its checksum, so its shard is damaged or is another checkpoint's");
  return decode_elements(raw, type->second, entry.shape);
}

std::string encode_entry(const Tensor& tensor, std::int64_t offset) {
  std::string shape;
  for (const std::int64_t size : tensor.shape()) {
    std::string dimension;
    protozero::pbf_writer(dimension).add_int64(kDimensionSize, size);
    protozero::pbf_writer(shape).add_message(kDimension, dimension);
  }
  std::string bytes;
  protozero::pbf_writer entry(bytes);
  entry.add_int64(
      kType,
      std::ranges::find(kCheckpointTypes, element_format(tensor.dtype()), &Type::second)->first);
  entry.add_message(kEntryShape, shape);
  entry.add_int64(kOffset, offset);
  entry.add_uint64(kSize, tensor.byte_size());
  entry.add_fixed32(kChecksum, masked_crc32c(bytes_of(tensor)));
  return bytes;
}

std::string encode_header() {
  std::string version;
  protozero::pbf_writer(version).add_int32(kProducer, 1);
  std::string bytes;
  protozero::pbf_writer header(bytes);
  header.add_int32(kShards, 1);
  header.add_message(kVersion, version);
  return bytes;
}

/// The text file that lists a folder's checkpoints, and its keys.
constexpr const char* kStateFile = "checkpoint";
constexpr std::string_view kLatestKey = "model_checkpoint_path:";
constexpr std::string_view kListKey = "all_model_checkpoint_paths:";

/// Protobuf's text format has C's escapes, with bytes in octal.
std::string unquoted(std::string_view line) {
  std::string text;
  for (std::size_t next = line.find('"') + 1; next < line.size() && line[next] != '"'; ++next) {
    unsigned byte = static_cast<unsigned char>(line[next]);
    if (byte == '\\' && ++next < line.size()) {
      const std::string_view digits = line.substr(next, 3);
      const auto [end, error] = std::from_chars(digits.begin(), digits.end(), byte, 8);
      if (error == std::errc()) next += end - digits.begin() - 1;
      if (error != std::errc()) byte = static_cast<unsigned char>(line[next]);
    }
    text += static_cast<char>(byte);
  }
  return text;
}

std::string line_of(std::string_view key, std::string_view name) {
  std::string text;
  for (const char letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain = byte >= ' ' && byte <= '~' && letter != '"' && letter != '\\';
    text += is_plain ? std::string(1, letter) : fmt::format("\\{:03o}", byte);
  }
  return fmt::format("{} \"{}\"\n", key, text);
}

/// The values of `key`. The file may be absent.
std::vector<std::string> read_names(const std::filesystem::path& path, std::string_view key) {
  constexpr std::int64_t kLongest = 1 << 20;
  std::vector<std::string> names;
  if (!is_present(path) || is_folder(path)) return names;
  for (const std::string& line : split(InputFile(path).head(kLongest), '\n')) {
    if (line.starts_with(key)) names.push_back(unquoted(line));
  }
  return names;
}

/// The others stay listed.
void make_latest(const std::filesystem::path& prefix) {
  const std::filesystem::path path = prefix.parent_path() / kStateFile;
  if (is_present(path) && read_names(path, kLatestKey).empty()) return;  // It is something else.
  const std::string own = prefix.filename().string();
  std::string text = line_of(kLatestKey, own);
  for (const std::string& name : read_names(path, kListKey))
    text += name == own ? "" : line_of(kListKey, name);
  write_file(path, text + line_of(kListKey, own));
}

std::optional<std::filesystem::path> find_in_folder(const std::filesystem::path& folder) {
  if (const auto stored = read_names(folder / kStateFile, kLatestKey); !stored.empty()) {
    const std::filesystem::path latest = stored.back();
    // TensorFlow often stores the absolute path, from which the folder has since been moved.
    const std::filesystem::path beside = folder / latest.filename();
    return latest.is_absolute() && is_present(index_of(beside)) ? beside : folder / latest;
  }
  if (is_present(folder / "variables/variables.index")) return folder / "variables/variables";
  std::vector<std::string> names;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (entry.path().extension().string().starts_with(".data-00000-of-") &&
        is_present(index_of(folder / entry.path().stem())))
      names.push_back(entry.path().stem().string());
  }
  std::ranges::sort(names);
  if (names.size() > 1) {
    fail<ArgumentError>(
        "{}: holds several checkpoints, and no file names the latest; give one of {}",
        folder.string(), join(names));
  }
  return names.empty() ? std::nullopt : std::optional(folder / names[0]);
}

}  // namespace

std::optional<std::filesystem::path> find_tf_checkpoint(const std::filesystem::path& path) {
  if (is_folder(path)) return find_in_folder(path);
  if (path.filename() == kStateFile && is_present(path))
    return find_in_folder(path.has_parent_path() ? path.parent_path() : ".");
  const std::string ending = path.extension().string();
  if (ending == ".index" || (ending.starts_with(".data-") && ending.find("-of-") != ending.npos))
    return path.parent_path() / path.stem();
  // A TFRecord may have an index of that name too.
  const bool is_prefix = is_present(index_of(path)) && !is_present(path);
  return is_prefix ? std::optional(path) : std::nullopt;
}

NamedTensors decode_tf_checkpoint(const SortedTable& index, const OpenShard& open_shard) {
  if (!index.contains("")) fail<DataError>("this is not the index of a TensorFlow checkpoint");
  const std::int64_t shards = integer_in(index.at(""), kShards);
  if (integer_in(index.at(""), kIsBigEndian) != 0)
    fail<DataError>("a big-endian machine wrote it, whose checkpoints are not read");
  NamedTensors tensors;
  std::map<std::int64_t, std::int64_t> bytes_taken;
  for (const auto& named : index) {
    // The keys of slices start with a zero, and are refused along with their variable.
    if (named.first.empty() || named.first[0] == '\0') continue;
    at_place(named.first, [&] {
      const Entry entry = decode_entry(named.second);
      if (std::ranges::count(kSkippedTypes, entry.type) > 0) return;
      if (entry.shard >= shards) fail<DataError>("the file is damaged: it names no shard");
      const Storage& shard = open_shard(entry.shard, shards);
      tensors[named.first] = read_tensor(entry, shard);
      if ((bytes_taken[entry.shard] += entry.size) > shard.size())
        fail<DataError>("the file is damaged: its tensors overlap");
    });
  }
  return tensors;
}

NamedTensors read_tf_checkpoint(const std::filesystem::path& prefix) {
  const std::string index = read_file(index_of(prefix));
  std::map<std::int64_t, FileStorage> files;
  return at_place(index_of(prefix).string(), [&] {
    return decode_tf_checkpoint(
        decode_sorted_table(index), [&](std::int64_t shard, std::int64_t shards) -> const Storage& {
          return files.try_emplace(shard, shard_of(prefix, shard, shards)).first->second;
        });
  });
}

void write_tf_checkpoint(const std::filesystem::path& prefix, const NamedTensors& tensors) {
  SortedTable index = {{"", encode_header()}};
  OutputFile shard(shard_of(prefix, 0, 1));
  std::int64_t offset = 0;
  for (const auto& [name, tensor] : tensors) {
    if (name.empty() || name[0] == '\0')
      fail<ArgumentError>("{}: a checkpoint's tensors all need names", prefix.string());
    index[name] = encode_entry(tensor, offset);
    shard.write(bytes_of(tensor));
    offset += static_cast<std::int64_t>(tensor.byte_size());
  }
  // Both are on the disk before either takes the place of an earlier one.
  const Draft index_draft(index_of(prefix));
  write_file(index_draft.path(), encode_sorted_table(index));
  shard.commit();
  index_draft.commit();
  make_latest(prefix);
}

}  // namespace covey::formats
