#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "base/fail.h"

namespace covey::formats {

/// Keeps keys in the order in which they were written.
using Json = nlohmann::ordered_json;

/// Parses `text` and returns `read(document)`. Bad syntax, and keys or types that `read` misses,
/// become a `DataError`.
template <class Read>
auto read_json(std::string_view text, const Read& read) {
  constexpr int kDeepest = 64;
  const auto limit_depth = [&](int depth, Json::parse_event_t, const Json&) {
    if (depth > kDeepest)
      fail<DataError>("the file is damaged: its JSON is over {} levels deep", kDeepest);
    return true;
  };
  try {
    return read(Json::parse(text, limit_depth));
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    fail<DataError>("the file is cut short or damaged: {}", message.substr(message.find(' ') + 1));
  }
}

/// Bytes that are not UTF-8, as a path may have, are replaced. An `indent` of -1 gives one line.
inline std::string write_json(const Json& document, int indent = -1) {
  return document.dump(indent, ' ', false, Json::error_handler_t::replace);
}

/// Throws unless the document's "format" is one that this version of Covey reads.
inline void require_format(const Json& document, int newest) {
  const int format = document.at("format").get<int>();
  if (format < 1 || format > newest) {
    fail<DataError>("its format is {}, and this version of Covey reads up to {}; upgrade Covey",
                    format, newest);
  }
}

inline Json shape_to_json(const Shape& shape) { return std::vector(shape.begin(), shape.end()); }
inline Shape shape_from_json(const Json& sizes) {
  return Shape(sizes.get<std::vector<std::int64_t>>());
}

}  // namespace covey::formats
