#pragma once

// Reading protobuf messages that may be damaged. protozero only asserts that a field has the wire
// type that is asked of it, so these functions check first.

#include <cstdint>
#include <cstring>
#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <vector>

#include "base/fail.h"

namespace covey::formats {

using Message = protozero::pbf_reader;

/// Calls `read(message)` at each field of `bytes`, which takes the field or skips it. Malformed
/// bytes are a `DataError` which says that they are not `what`.
template <class Read>
void for_each_field(std::string_view bytes, std::string_view what, const Read& read) {
  try {
    for (Message message(bytes.data(), bytes.size()); message.next();) read(message);
  } catch (const protozero::exception&) {
    fail<DataError>("it is not {}, or is damaged", what);
  }
}

inline void require_wire_type(const Message& message, protozero::pbf_wire_type type) {
  if (message.wire_type() != type) throw protozero::unknown_pbf_wire_type_exception();
}

inline std::string_view take_bytes(Message& message) {
  require_wire_type(message, protozero::pbf_wire_type::length_delimited);
  const protozero::data_view view = message.get_view();
  return {view.data(), view.size()};
}

inline std::int64_t take_integer(Message& message) {
  require_wire_type(message, protozero::pbf_wire_type::varint);
  return message.get_int64();
}

/// Appends a repeated field's next entry, or all that are packed into it.
inline void take_floats(Message& message, std::vector<float>& values) {
  if (message.wire_type() == protozero::pbf_wire_type::fixed32)
    return values.push_back(message.get_float());
  const std::string_view packed = take_bytes(message);
  if (packed.size() % sizeof(float) != 0) throw protozero::invalid_length_exception();
  if (packed.empty()) return;
  const std::size_t before = values.size();
  values.resize(before + packed.size() / sizeof(float));
  std::memcpy(values.data() + before, packed.data(), packed.size());
}

inline void take_integers(Message& message, std::vector<std::int64_t>& values) {
  if (message.wire_type() != protozero::pbf_wire_type::length_delimited)
    return values.push_back(take_integer(message));
  for (const std::int64_t value : message.get_packed_int64()) values.push_back(value);
}

}  // namespace covey::formats
