#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "base/fail.h"
#include "base/file.h"

namespace covey::formats {

/// Keeps keys in the order in which they were written.
using Json = nlohmann::ordered_json;

/// Parses `text` and returns `read(document)`. Bad syntax, and keys or types that `read` misses,
/// become a `DataError`. A `Json` finds keys by searching, so objects with thousands of them need
/// `nlohmann::json` as the `Document`.
template <class Document = Json, class Read>
auto read_json(std::string_view text, const Read& read) {
  constexpr int kDeepest = 64;
  const auto limit_depth = [&](int depth, typename Document::parse_event_t, const Document&) {
    if (depth > kDeepest)
      fail<DataError>("the file is damaged: its JSON is over {} levels deep", kDeepest);
    return true;
  };
  try {
    return read(Document::parse(text, limit_depth));
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    fail<DataError>("the file is cut short or damaged: {}", message.substr(message.find(' ') + 1));
  }
}

/// The same for a file, which errors name.
template <class Document = Json, class Read>
auto read_json_file(const std::filesystem::path& path, const Read& read) {
  const std::string text = read_file(path);
  return at_place(path.string(), [&] { return read_json<Document>(text, read); });
}

/// The value of `key`; or `fallback` if that is absent or null, as Python writes None.
template <class T, class Document>
T value_or(const Document& object, const std::string& key, const T& fallback) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? fallback : found->template get<T>();
}

/// Whether the value of `key` is one that Python takes for true.
template <class Document>
bool is_set(const Document& object, const std::string& key) {
  const auto found = object.find(key);
  if (found == object.end()) return false;
  if (found->is_boolean()) return found->template get<bool>();
  return !found->empty() && *found != 0 && *found != "";
}

/// Throws a `DataError` that names a setting, and its value.
template <class Document>
[[noreturn]] void refuse_setting(const Document& object, const std::string& key) {
  constexpr std::size_t kLongest = 80;
  fail<DataError>("Covey does not implement {} = {}", key,
                  object.at(key).dump(-1, ' ', true).substr(0, kLongest));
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
