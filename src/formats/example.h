#pragma once

// TensorFlow's Example, which is named lists of values, and SequenceExample, which adds named
// sequences of such lists. What is parsed refers to the bytes that it came from.

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace covey::formats {

/// A list of values, which are decoded when they are asked for. Damage is a `DataError` then.
struct Feature {
  /// In the order of their fields.
  enum class Kind : std::uint8_t { none, bytes, floats, integers };

  Kind kind = Kind::none;
  std::string_view list = {};

  /// Each is empty if the feature is of another kind.
  std::vector<std::string_view> bytes() const;
  std::vector<float> floats() const;
  std::vector<std::int64_t> integers() const;

  std::int64_t count() const;
};

struct Example {
  std::map<std::string_view, Feature> features;
  std::map<std::string_view, std::vector<Feature>> sequences;
};

/// Throws a `DataError` unless `bytes` are either message.
Example parse_example(std::string_view bytes);

/// Makes an Example, feature by feature.
class ExampleWriter {
 public:
  void add_bytes(std::string_view name, std::string_view value);
  void add_floats(std::string_view name, std::span<const float> values);
  void add_integers(std::string_view name, std::span<const std::int64_t> values);

  std::string finish() const;

 private:
  void add(std::string_view name, Feature::Kind kind, std::string_view list);

  std::string features_;
};

}  // namespace covey::formats
