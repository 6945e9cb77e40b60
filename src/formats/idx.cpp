#include "formats/idx.h"

#include <array>
#include <optional>

#include "base/fail.h"
#include "formats/elements.h"

namespace covey::formats {
namespace {

std::optional<ElementFormat> format_of(std::string_view magic) {
  if (magic.size() < 4 || magic[0] != 0 || magic[1] != 0 || magic[3] == 0) return std::nullopt;
  switch (magic[2]) {
    case 0x08: return ElementFormat{'u', 1, true};
    case 0x09: return ElementFormat{'i', 1, true};
    case 0x0B: return ElementFormat{'i', 2, true};
    case 0x0C: return ElementFormat{'i', 4, true};
    case 0x0D: return ElementFormat{'f', 4, true};
    case 0x0E: return ElementFormat{'f', 8, true};
    default: return std::nullopt;
  }
}

}  // namespace

bool is_idx(std::string_view first_bytes) { return format_of(first_bytes).has_value(); }

ArrayLayout read_idx_header(ByteStream& stream) {
  std::array<char, 4> magic{};
  stream.read_all(std::as_writable_bytes(std::span(magic)), "its header");
  const std::optional<ElementFormat> format = format_of({magic.data(), magic.size()});
  if (!format) fail<DataError>("this is not an IDX file");
  Shape shape;
  for (int axis = 0; axis < static_cast<unsigned char>(magic[3]); ++axis) {
    std::uint32_t size = 0;
    stream.read_all(std::as_writable_bytes(std::span(&size, 1)), "a size in its header");
    shape = shape.joined({__builtin_bswap32(size)});
  }
  return {*format, shape};
}

Tensor read_idx(ByteStream& stream) { return read_array(stream, read_idx_header(stream)); }

}  // namespace covey::formats
