#pragma once

// Checked access to what a run folder's JSON files hold. Call these within `formats::read_json`,
// which turns a missing key or a wrong type into a `DataError`.

#include <cstdint>
#include <limits>
#include <optional>

#include "formats/json.h"

namespace covey::reporting {

/// Whether the key is there and is not null.
inline bool has(const formats::Json& object, const char* key) {
  return object.contains(key) && !object.at(key).is_null();
}

template <class T>
std::optional<T> optional_at(const formats::Json& object, const char* key) {
  return has(object, key) ? std::optional(object.at(key).get<T>()) : std::nullopt;
}

/// NaN for null.
inline double number_from(const formats::Json& number) {
  return number.is_null() ? std::numeric_limits<double>::quiet_NaN() : number.get<double>();
}

/// Converting a float that is out of range, as `get` would, is undefined.
inline std::int64_t count_from(const formats::Json& count) {
  if (!count.is_number_unsigned() || count.get<std::uint64_t>() > std::uint64_t{1} << 40)
    fail<DataError>("the file is damaged: {:.40} is no count", formats::write_json(count));
  return count.get<std::int64_t>();
}

inline std::optional<std::int64_t> count_at(const formats::Json& object, const char* key) {
  return has(object, key) ? std::optional(count_from(object.at(key))) : std::nullopt;
}

inline const formats::Json::array_t& list_at(const formats::Json& object, const char* key) {
  return object.at(key).get_ref<const formats::Json::array_t&>();
}

}  // namespace covey::reporting
