#include "formats/npy.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/checksum.h"
#include "base/fail.h"
#include "base/integers.h"
#include "base/wording.h"
#include "formats/elements.h"

namespace covey::formats {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

std::string read_header(ByteStream& stream) {
  constexpr std::uint32_t kLongestHeader = 1U << 20U;
  std::array<char, 8> start{};
  stream.read_all(std::as_writable_bytes(std::span(start)), "its header");
  if (!is_npy({start.data(), start.size()})) fail<DataError>("this is not an npy array");
  const int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3) fail<DataError>("npy version {} is not one of 1 to 3", version);
  std::uint32_t length = 0;
  stream.read_all(std::as_writable_bytes(std::span(&length, 1)).first(version == 1 ? 2 : 4),
                  "its header");
  if (length > kLongestHeader) fail<DataError>("the npy header is longer than the limit of 1 MiB");
  std::string header(length, '\0');
  stream.read_all(std::as_writable_bytes(std::span(header)), "its header");
  std::erase(header, ' ');
  std::ranges::replace(header, '"', '\'');
  return header;
}

/// The header from the value of `key` on.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::string quoted = fmt::format("'{}':", key);
  const std::size_t position = header.find(quoted);
  if (position == std::string_view::npos) fail<DataError>("the npy header has no {}", key);
  return header.substr(position + quoted.size());
}

ElementFormat parse_format(std::string_view text) {
  if (text.starts_with("'|O")) {
    fail<NotNumbersError>(
        "the array holds pickled Python objects, which are never loaded; save it as numbers");
  }
  if (text.size() >= 5 && text[0] == '\'' && text[4] == '\'') {
    const ElementFormat format{text[2], static_cast<std::size_t>(text[3] - '0'), text[1] == '>'};
    if (format.is_supported()) return format;
  }
  fail<NotNumbersError>("the array's type, {}, is not a number or a boolean",
                        text.starts_with('[')
                            ? "a record"
                            : text.substr(0, std::min<std::size_t>(text.find(','), 16)));
}

Shape parse_shape(std::string_view text) {
  const std::size_t end = text.find(')');
  if (!text.starts_with('(') || end == std::string_view::npos)
    fail<DataError>("the npy header's shape is damaged");
  Shape shape;
  for (const std::string& part : split(text.substr(1, end - 1), ',')) {
    if (part.empty()) continue;
    std::int64_t size = -1;
    const std::string_view rest = std::from_chars(part.data(), part.data() + part.size(), size).ptr;
    if (size < 0 || (!rest.empty() && rest != "L"))
      fail<DataError>("the npy header's shape is damaged");
    shape = shape.joined({size});
  }
  return shape;
}

}  // namespace

bool is_npy(std::string_view first_bytes) { return first_bytes.starts_with(kMagic); }

ArrayLayout read_npy_header(ByteStream& stream) {
  const std::string header = read_header(stream);
  const ElementFormat format = parse_format(value_of(header, "descr"));
  const Shape shape = parse_shape(value_of(header, "shape"));
  const bool column_major = value_of(header, "fortran_order").starts_with("True");
  return {format, shape, column_major};
}

Tensor read_npy(ByteStream& stream) { return read_array(stream, read_npy_header(stream)); }

std::string encode_npy_header(DType dtype, const Shape& shape) {
  constexpr std::size_t kPreamble = 10;
  const ElementFormat format = element_format(dtype);
  std::string sizes;
  for (const std::int64_t size : shape) sizes += fmt::format("{}, ", size);
  std::string header = fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                   format.bytes == 1 ? '|' : '<', format.kind, format.bytes, sizes);
  header.resize(round_up(kPreamble + header.size() + 1, 64) - kPreamble, ' ');
  header.back() = '\n';

  std::string bytes(kMagic);
  bytes += {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  return bytes + header;
}

std::string encode_npy(const Tensor& tensor) {
  return encode_npy_header(tensor.dtype(), tensor.shape()).append(bytes_of(tensor));
}

}  // namespace covey::formats
