#include "formats/pickle.h"

#include <map>

#include "base/fail.h"
#include "formats/array_layout.h"
#include "formats/pickle_objects.h"

namespace covey::formats {
namespace {

using Kind = PickledObject::Kind;

void require_arrays(bool holds) {
  if (!holds) fail<DataError>("its pickle is not a list of arrays of numbers, or is damaged");
}

const PickledObject& item_of(const PickledObject& object, Kind kind, std::size_t index) {
  require_arrays(object.kind == kind && index < object.items.size());
  return *object.items[index];
}

/// Of a call to a global whose name ends as `function` does.
const PickledObject& part_of(const PickledObject& call, std::string_view function,
                             std::size_t index) {
  const PickledObject& called = item_of(call, Kind::call, 0);
  require_arrays(called.kind == Kind::global && called.text.ends_with(function));
  return item_of(call, Kind::call, index);
}

/// An array's state is (1, shape, dtype, is_fortran, payload).
const PickledObject& state_of(const PickledObject& array, std::size_t index) {
  return item_of(part_of(array, "._reconstruct", 2), Kind::tuple, index);
}

ArrayLayout layout_of(const PickledObject& array) {
  const PickledObject& dtype = state_of(array, 2);
  const std::string_view code = item_of(part_of(dtype, ".dtype", 1), Kind::tuple, 0).text;
  const std::string_view order = item_of(part_of(dtype, ".dtype", 2), Kind::tuple, 1).text;
  require_arrays(code.size() == 2 && state_of(array, 1).kind == Kind::tuple);
  ArrayLayout layout{{code[0], static_cast<std::size_t>(code[1] - '0'), order == ">"},
                     {},
                     state_of(array, 3).integer != 0};
  require_arrays(layout.format.is_supported());
  for (const PickledObject* size : state_of(array, 1).items) {
    require_arrays(size->kind == Kind::integer && size->integer >= 0);
    layout.shape = layout.shape.joined({size->integer});
  }
  return layout;
}

/// Python 3 has no bytes in protocol 2, so it writes a call that encodes text as Latin-1.
std::string bytes_in(const PickledObject& payload) {
  if (payload.kind == Kind::text) return std::string(payload.text);
  if (item_of(payload, Kind::call, 0).text.ends_with(".bytes")) return "";
  const std::string_view text = item_of(part_of(payload, ".encode", 1), Kind::tuple, 0).text;
  std::string bytes;
  for (std::size_t index = 0; index < text.size(); ++index) {
    auto byte = static_cast<unsigned char>(text[index]);
    if (byte >= 0x80) {
      require_arrays((byte == 0xC2 || byte == 0xC3) && ++index < text.size());
      byte = (byte << 6U) | (static_cast<unsigned char>(text[index]) & 0x3FU);
    }
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

Tensor decode_array(const PickledObject& array, std::int64_t& bytes_left) {
  const ArrayLayout layout = layout_of(array);
  const std::string bytes = bytes_in(state_of(array, 4));
  bytes_left -= std::ssize(bytes);
  require_arrays(std::ssize(bytes) == layout.byte_size() && bytes_left >= 0);
  const Tensor raw = Tensor::borrow(DType::u8, {std::ssize(bytes)}, bytes.data()).clone();
  return decode_elements(layout.is_column_major ? to_row_major(raw, layout) : raw, layout.format,
                         layout.shape);
}

}  // namespace

std::vector<Tensor> decode_pickled_arrays(std::string_view bytes) {
  const PickledObjects objects(
      bytes, {"numpy.core.multiarray._reconstruct", "numpy._core.multiarray._reconstruct",
              "numpy.ndarray", "numpy.dtype", "_codecs.encode", "__builtin__.bytes"});
  const PickledObject& list = state_of(objects.root(), 4);
  require_arrays(list.kind == Kind::list);
  // A pickle can name one object any number of times, which must not multiply the memory.
  std::int64_t bytes_left = std::ssize(bytes);
  std::map<const PickledObject*, Tensor> decoded;
  std::vector<Tensor> arrays;
  for (const PickledObject* array : list.items) {
    if (!decoded.contains(array)) decoded[array] = decode_array(*array, bytes_left);
    arrays.push_back(decoded.at(array));
  }
  return arrays;
}

}  // namespace covey::formats
