#include "formats/safetensors.h"

#include <algorithm>

#include "base/checksum.h"
#include "base/integers.h"
#include "base/names.h"
#include "formats/elements.h"
#include "formats/json_integers.h"
#include "formats/record.h"

namespace covey::formats {
namespace {

constexpr std::size_t kLengthBytes = 8;
constexpr const char* kMetadataKey = "__metadata__";

constexpr Names<ElementFormat, 13> kTypes = {{{"F32", {'f', 4}},
                                              {"F16", {'f', 2}},
                                              {"BF16", kBrainFloat},
                                              {"F64", {'f', 8}},
                                              {"I8", {'i', 1}},
                                              {"I16", {'i', 2}},
                                              {"I32", {'i', 4}},
                                              {"I64", {'i', 8}},
                                              {"U8", {'u', 1}},
                                              {"U16", {'u', 2}},
                                              {"U32", {'u', 4}},
                                              {"U64", {'u', 8}},
                                              {"BOOL", {'b', 1}}}};

std::string name_of_type(DType dtype) {
  return std::string(std::ranges::find(kTypes, element_format(dtype), [](const auto& entry) {
                       return entry.second;
                     })->first);
}

/// Some bytes of a file.
struct ByteRange {
  std::function<void(std::size_t offset, std::span<std::byte> buffer)> copy;
  std::size_t first;
  std::size_t size;

  ByteRange after(std::size_t count) const { return {copy, first + count, size - count}; }
  std::string head(std::size_t count) const {
    std::string bytes(std::min(count, size), '\0');
    copy(first, std::as_writable_bytes(std::span(bytes)));
    return bytes;
  }
};

Tensor decode_tensor(const Json& entry, const ByteRange& data) {
  const ElementFormat format = choose(kTypes, "dtype", entry.at("dtype").get<std::string>());
  const Shape shape = shape_from_json(whole_numbers(entry.at("shape")));
  const auto [begin, end] =
      whole_numbers(entry.at("data_offsets")).get<std::pair<std::size_t, std::size_t>>();
  if (!shape.is_known() || end < begin || end - begin != shape.size() * format.bytes) {
    fail<DataError>("the file is damaged: bytes {} to {} do not fit shape {}", begin, end, shape);
  }
  if (end > data.size) {
    fail<DataError>("the file is cut short: its data ends at byte {}, not {}", data.size, end);
  }
  Tensor bytes = Tensor::uninitialized(DType::u8, {static_cast<std::int64_t>(end - begin)});
  data.copy(data.first + begin, {bytes.mutable_bytes(), bytes.byte_size()});
  return decode_elements(bytes, format, shape);
}

NamedTensors decode_range(const ByteRange& whole, Metadata* metadata) {
  const std::string start = whole.head(kLengthBytes + 1);
  if (!is_safetensors(start)) fail<DataError>("this is not a safetensors file");
  const auto length = number_at<std::uint64_t>(start, 0);
  const ByteRange bytes = whole.after(kLengthBytes);
  if (length > bytes.size) fail<DataError>("the file is cut short within its header");
  return read_json(bytes.head(length), [&](const Json& header) {
    NamedTensors tensors;
    std::size_t total = 0;
    for (const auto& entry : header.items()) {
      if (entry.key() == kMetadataKey) {
        if (metadata != nullptr && !entry.value().is_null())
          *metadata = entry.value().get<Metadata>();
        continue;
      }
      const Tensor tensor =
          at_place(entry.key(), [&] { return decode_tensor(entry.value(), bytes.after(length)); });
      const Json& offsets = entry.value().at("data_offsets");
      total += offsets[1].get<std::size_t>() - offsets[0].get<std::size_t>();
      if (total > bytes.size - length) fail<DataError>("the file is damaged: its tensors overlap");
      tensors[entry.key()] = tensor;
    }
    return tensors;
  });
}

}  // namespace

bool is_safetensors(std::string_view first_bytes) {
  return first_bytes.size() > kLengthBytes && first_bytes[kLengthBytes - 1] == 0 &&
         first_bytes[kLengthBytes] == '{';
}

NamedTensors decode_safetensors(std::string_view bytes, Metadata* metadata) {
  const auto copy = [&](std::size_t offset, std::span<std::byte> buffer) {
    bytes.copy(reinterpret_cast<char*>(buffer.data()), buffer.size(), offset);
  };
  return decode_range({copy, 0, bytes.size()}, metadata);
}

NamedTensors read_safetensors(const std::filesystem::path& path, Metadata* metadata) {
  const InputFile file(path);
  const auto copy = [&](std::size_t offset, std::span<std::byte> buffer) {
    if (file.read(static_cast<std::int64_t>(offset), buffer) < buffer.size())
      fail<DataError>("the file was cut short while it was read");
  };
  return decode_range({copy, 0, static_cast<std::size_t>(file.size())}, metadata);
}

void write_safetensors(const NamedTensors& tensors, const Metadata& metadata,
                       const std::function<void(std::string_view)>& take) {
  // The widest elements go first, which keeps every tensor aligned.
  std::vector<std::pair<std::string, Tensor>> ordered(tensors.begin(), tensors.end());
  std::ranges::stable_sort(ordered, std::greater(),
                           [](const auto& entry) { return size_of(entry.second.dtype()); });
  Json entries = Json::object();
  if (!metadata.empty()) entries[kMetadataKey] = metadata;
  std::size_t offset = 0;
  for (const auto& [name, tensor] : ordered) {
    entries[name] = {{"dtype", name_of_type(tensor.dtype())},
                     {"shape", shape_to_json(tensor.shape())},
                     {"data_offsets", {offset, offset + tensor.byte_size()}}};
    offset += tensor.byte_size();
  }
  std::string header = write_json(entries);
  const std::uint64_t length = round_up(header.size(), kLengthBytes);
  header.resize(length, ' ');

  take({reinterpret_cast<const char*>(&length), kLengthBytes});
  take(header);
  for (const auto& [name, tensor] : ordered) take(bytes_of(tensor));
}

std::string encode_safetensors(const NamedTensors& tensors, const Metadata& metadata) {
  std::size_t size = 0;
  write_safetensors(tensors, metadata, [&](std::string_view piece) { size += piece.size(); });
  std::string bytes;
  bytes.reserve(size);
  write_safetensors(tensors, metadata, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

}  // namespace covey::formats
