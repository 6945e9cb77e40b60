#include "formats/example.h"

#include <protozero/pbf_writer.hpp>

#include "formats/protobuf.h"

namespace covey::formats {
namespace {

constexpr std::string_view kWhat = "a TensorFlow Example or SequenceExample";

/// Lists, maps and sequences all repeat their first field.
template <class Read>
void for_each_item(std::string_view bytes, const Read& read) {
  for_each_field(bytes, kWhat,
                 [&](Message& message) { message.tag() == 1 ? read(message) : message.skip(); });
}

Feature parse_feature(std::string_view bytes) {
  Feature feature;
  for_each_field(bytes, kWhat, [&](Message& message) {
    if (message.tag() > static_cast<unsigned>(Feature::Kind::integers)) return message.skip();
    feature.kind = static_cast<Feature::Kind>(message.tag());
    feature.list = take_bytes(message);
  });
  return feature;
}

std::vector<Feature> parse_sequence(std::string_view bytes) {
  std::vector<Feature> steps;
  for_each_item(bytes, [&](Message& step) { steps.push_back(parse_feature(take_bytes(step))); });
  return steps;
}

template <class Value>
void parse_map(std::string_view bytes, Value (*parse)(std::string_view),
               std::map<std::string_view, Value>& map) {
  for_each_item(bytes, [&](Message& entry) {
    std::string_view key;
    std::string_view value;
    for_each_field(take_bytes(entry), kWhat, [&](Message& part) {
      if (part.tag() > 2) return part.skip();
      std::string_view& taken = part.tag() == 1 ? key : value;
      taken = take_bytes(part);
    });
    map[key] = parse(value);
  });
}

/// A message whose one field holds `bytes`.
std::string wrapped(unsigned field, std::string_view bytes) {
  std::string message;
  protozero::pbf_writer(message).add_bytes(field, bytes.empty() ? "" : bytes.data(), bytes.size());
  return message;
}

}  // namespace

std::vector<std::string_view> Feature::bytes() const {
  std::vector<std::string_view> values;
  if (kind == Kind::bytes)
    for_each_item(list, [&](Message& item) { values.push_back(take_bytes(item)); });
  return values;
}

std::vector<float> Feature::floats() const {
  std::vector<float> values;
  if (kind == Kind::floats) for_each_item(list, [&](Message& item) { take_floats(item, values); });
  return values;
}

std::vector<std::int64_t> Feature::integers() const {
  std::vector<std::int64_t> values;
  if (kind == Kind::integers)
    for_each_item(list, [&](Message& item) { take_integers(item, values); });
  return values;
}

std::int64_t Feature::count() const {
  return std::ssize(bytes()) + std::ssize(floats()) + std::ssize(integers());
}

Example parse_example(std::string_view bytes) {
  Example example;
  for_each_field(bytes, kWhat, [&](Message& message) {
    if (message.tag() == 1) return parse_map(take_bytes(message), parse_feature, example.features);
    if (message.tag() == 2)
      return parse_map(take_bytes(message), parse_sequence, example.sequences);
    // Neither message has a third field, so that this is some other.
    fail<DataError>("it is not {}", kWhat);
  });
  return example;
}

void ExampleWriter::add_bytes(std::string_view name, std::string_view value) {
  add(name, Feature::Kind::bytes, wrapped(1, value));
}

void ExampleWriter::add_floats(std::string_view name, std::span<const float> values) {
  std::string list;
  protozero::pbf_writer(list).add_packed_float(1, values.begin(), values.end());
  add(name, Feature::Kind::floats, list);
}

void ExampleWriter::add_integers(std::string_view name, std::span<const std::int64_t> values) {
  std::string list;
  protozero::pbf_writer(list).add_packed_int64(1, values.begin(), values.end());
  add(name, Feature::Kind::integers, list);
}

void ExampleWriter::add(std::string_view name, Feature::Kind kind, std::string_view list) {
  features_ +=
      wrapped(1, wrapped(1, name) + wrapped(2, wrapped(static_cast<unsigned>(kind), list)));
}

std::string ExampleWriter::finish() const { return wrapped(1, features_); }

}  // namespace covey::formats
