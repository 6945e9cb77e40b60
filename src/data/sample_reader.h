#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "covey/data.h"

namespace covey {
namespace detail {

/// What is behind a `Source`. Any number of threads may read at once.
class SampleReader {
 public:
  struct Description {
    /// For messages: a path, or words such as "the arrays".
    std::string name;
    std::string format;
    std::int64_t size = 0;
    /// Sorted by name, with types that graphs hold.
    std::vector<data::Field> fields;
  };

  explicit SampleReader(Description description) : description_(std::move(description)) {}
  SampleReader(const SampleReader&) = delete;
  SampleReader& operator=(const SampleReader&) = delete;
  virtual ~SampleReader() = default;

  const Description& description() const { return description_; }

  /// Writes each field of a sample to its destination, unless that is null.
  virtual void read(std::int64_t index, std::span<std::byte* const> destinations) const = 0;

  /// The number that messages give a sample: its place in the file that it came from.
  virtual std::int64_t number_of(std::int64_t index) const { return index; }

 private:
  Description description_;
};

}  // namespace detail

namespace data {

using detail::SampleReader;

/// The fields that a trial's `model` and `loss` take.
inline constexpr std::string_view kInputField = "x";
inline constexpr std::string_view kTargetField = "y";

inline const std::string& name_of(const Source& source) {
  return source.reader().description().name;
}

inline std::size_t byte_size(const Field& field) {
  return field.shape.size() * size_of(field.dtype);
}

/// Whether two samples' shapes are equal, but perhaps for a last axis of size 1.
inline bool same_but_for_channel(const Shape& a, const Shape& b) {
  const auto extends = [](const Shape& longer, const Shape& shorter) {
    return longer.rank() == shorter.rank() + 1 && longer == shorter.joined({1});
  };
  return a == b || extends(a, b) || extends(b, a);
}

/// Null if there is no such field.
const Field* find_field(const Source& source, std::string_view name);

/// Throws a `DataError` that lists the fields if there is no such field.
const Field& require_field(const Source& source, std::string_view name);

/// All fields of the samples at `indices`.
NamedTensors read_samples(const Source& source, std::span<const std::int64_t> indices);

/// One field of `count` samples from `first` on.
Tensor read_field(const Source& source, const Field& field, std::int64_t first, std::int64_t count);

/// "x u8 [28, 28, 1], y i32 []".
std::string describe_fields(const std::vector<Field>& fields);

/// `from_arrays` for arrays that came from a file.
Source make_array_source(const NamedTensors& arrays, const std::string& name,
                         const std::string& format);

}  // namespace data
}  // namespace covey
