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

Tensor decode_tensor(const Json& entry, std::string_view data) {
  const ElementFormat format = choose(kTypes, "dtype", entry.at("dtype").get<std::string>());
  const Shape shape = shape_from_json(whole_numbers(entry.at("shape")));
  const auto [begin, end] =
      whole_numbers(entry.at("data_offsets")).get<std::pair<std::size_t, std::size_t>>();
  if (!shape.is_known() || end < begin || end - begin != shape.size() * format.bytes) {
    fail<DataError>("the file is damaged: bytes {} to {} do not fit shape {}", begin, end, shape);
  }
  if (end > data.size()) {
    fail<DataError>("the file is cut short: its data ends at byte {}, not {}", data.size(), end);
  }
  const Shape flat{static_cast<std::int64_t>(end - begin)};
  return decode_elements(Tensor::borrow(DType::u8, flat, data.data() + begin).clone(), format,
                         shape);
}

}  // namespace

bool is_safetensors(std::string_view first_bytes) {
  return first_bytes.size() > kLengthBytes && first_bytes[kLengthBytes - 1] == 0 &&
         first_bytes[kLengthBytes] == '{';
}

NamedTensors decode_safetensors(std::string_view bytes, Metadata* metadata) {
  if (!is_safetensors(bytes)) fail<DataError>("this is not a safetensors file");
  const auto length = number_at<std::uint64_t>(bytes, 0);
  bytes.remove_prefix(kLengthBytes);
  if (length > bytes.size()) fail<DataError>("the file is cut short within its header");
  return read_json(bytes.substr(0, length), [&](const Json& header) {
    NamedTensors tensors;
    std::size_t total = 0;
    for (const auto& entry : header.items()) {
      if (entry.key() == kMetadataKey) {
        if (metadata != nullptr && !entry.value().is_null())
          *metadata = entry.value().get<Metadata>();
        continue;
      }
      const Tensor tensor =
          at_place(entry.key(), [&] { return decode_tensor(entry.value(), bytes.substr(length)); });
      const Json& offsets = entry.value().at("data_offsets");
      total += offsets[1].get<std::size_t>() - offsets[0].get<std::size_t>();
      if (total > bytes.size() - length)
        fail<DataError>("the file is damaged: its tensors overlap");
      tensors[entry.key()] = tensor;
    }
    return tensors;
  });
}

std::string encode_safetensors(const NamedTensors& tensors, const Metadata& metadata) {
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

  std::string bytes(reinterpret_cast<const char*>(&length), kLengthBytes);
  bytes.reserve(kLengthBytes + length + offset);
  bytes += header;
  for (const auto& [name, tensor] : ordered) bytes += bytes_of(tensor);
  return bytes;
}

}  // namespace covey::formats
