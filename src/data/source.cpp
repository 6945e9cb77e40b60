#include <algorithm>
#include <ranges>

#include "base/fail.h"
#include "base/wording.h"
#include "data/sample_reader.h"

namespace covey::data {
namespace {

auto checked_range(const Source& source, std::int64_t first, std::int64_t count) {
  if (first < 0 || count < 0 || count > source.size() - first) {
    fail<ArgumentError>("{}: has {}, so not {} from sample {} on", name_of(source),
                        count_of(source.size(), "sample"), count, first);
  }
  return std::views::iota(first, first + count);
}

/// Reads the field `only`, or all if that is null.
template <class Indices>
NamedTensors read_fields(const Source& source, const Indices& indices,
                         const Field* only = nullptr) {
  const auto count = static_cast<std::int64_t>(indices.size());
  const std::vector<Field>& fields = source.fields();
  NamedTensors batch;
  std::vector<std::byte*> destinations(fields.size());
  std::vector<std::size_t> strides(fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (only != nullptr && fields[i].name != only->name) continue;
    Tensor& tensor = batch[fields[i].name] =
        Tensor::uninitialized(fields[i].dtype, Shape{count}.joined(fields[i].shape));
    destinations[i] = tensor.mutable_bytes();
    strides[i] = byte_size(fields[i]);
  }
  for (const std::int64_t index : indices) {
    source.reader().read(index, destinations);
    for (std::size_t i = 0; i < fields.size(); ++i) destinations[i] += strides[i];
  }
  return batch;
}

}  // namespace

Source::Source(std::shared_ptr<const SampleReader> reader) : reader_(std::move(reader)) {}

std::int64_t Source::size() const { return reader_->description().size; }
const std::vector<Field>& Source::fields() const { return reader_->description().fields; }
const std::string& Source::format() const { return reader_->description().format; }

NamedTensors Source::read(std::int64_t first, std::int64_t count) const {
  return read_fields(*this, checked_range(*this, first, count));
}

NamedTensors read_samples(const Source& source, std::span<const std::int64_t> indices) {
  return read_fields(source, indices);
}

Tensor read_field(const Source& source, const Field& field, std::int64_t first,
                  std::int64_t count) {
  return read_fields(source, checked_range(source, first, count), &field).at(field.name);
}

const Field* find_field(const Source& source, std::string_view name) {
  const auto found = std::ranges::find(source.fields(), name, &Field::name);
  return found == source.fields().end() ? nullptr : &*found;
}

const Field& require_field(const Source& source, std::string_view name) {
  if (const Field* field = find_field(source, name)) return *field;
  if (source.format() == "idx" && name == kTargetField) {
    fail<DataError>(
        "{}: no labels file was found beside it; its name should be the same, with "
        "\"labels\" for \"images\" and \"idx1\" for \"idx3\"",
        name_of(source));
  }
  fail<DataError>(
      "{}: has no field \"{}\", only {}; save the inputs as x and the targets as y, with a file "
      "for each split",
      name_of(source), name, describe_fields(source.fields()));
}

std::string describe_fields(const std::vector<Field>& fields) {
  std::vector<std::string> parts;
  parts.reserve(fields.size());
  for (const Field& field : fields)
    parts.push_back(fmt::format("{} {} {}", field.name, field.dtype, field.shape));
  return join(parts);
}

}  // namespace covey::data
