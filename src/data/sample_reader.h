#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "covey/data.h"
#include "covey/error.h"
#include "data/edition.h"
#include "data/format.h"
#include "data/index_list.h"
#include "data/preprocessing.h"
#include "data/user_errors.h"
#include "formats/image.h"

namespace covey {
namespace data {

/// One reading of one sample.
struct Visit {
  std::int64_t index;
  /// Decides its random transforms. Without one, they give way to their plain counterparts.
  std::optional<std::uint64_t> key = std::nullopt;

  Visit at(std::int64_t other) const { return {other, key}; }
};

/// One field of one sample: its elements, or else an image file, which is left to be decoded so
/// that a transform can decode only what it needs.
struct Cell {
  Tensor tensor = {};
  std::string encoded = {};
  formats::Decoding decoding = {};
};

/// These have an entry for each field.
using Sample = std::vector<Cell>;
using Wanted = std::vector<bool>;

struct Schema {
  /// Sorted by name, with types that graphs hold.
  std::vector<Field> fields;
  Preprocessing preprocessing = {};
  /// Lines for the user.
  std::vector<std::string> notes = {};
  /// Whether "x" cannot hold NaN or infinity, so that nobody need read it all to see.
  bool is_finite = false;
  /// Whether visits with different keys may give different samples.
  bool is_random = false;
  /// Whether reading is little more than a copy, and so not worth sharing among threads.
  bool is_cheap = false;
  /// Whether a subset gets a preprocessing of its own, fitted to its samples alone.
  bool refits_subsets = false;
  /// The image transforms behind it, random ones too, as text that changes with any of them.
  std::string transforms = {};
  /// Those of the notes that the user must not miss.
  std::vector<std::string> warnings = {};

  void note(const std::vector<std::string>& lines) {
    notes.insert(notes.end(), lines.begin(), lines.end());
  }
  void warn(const std::vector<std::string>& lines) {
    note(lines);
    warnings.insert(warnings.end(), lines.begin(), lines.end());
  }
};

}  // namespace data

namespace detail {

/// What is behind a `Source`. Any number of threads may call it at once. A reader overrides `read`
/// or `fetch`, or both; by default each goes through the other. Their errors name the file and the
/// record. One that has more to say of its samples also derives from a class in "sample_keys.h".
class SampleReader : public std::enable_shared_from_this<SampleReader> {
 public:
  struct Description {
    /// For messages: a path, or words such as "the arrays".
    std::string name;
    data::Format format;
    std::int64_t size = 0;
  };

  explicit SampleReader(Description description)
      : description_(std::move(description)), format_name_(description_.format.name) {}
  SampleReader(const SampleReader&) = delete;
  SampleReader& operator=(const SampleReader&) = delete;
  virtual ~SampleReader() = default;

  const Description& description() const { return description_; }
  const std::string& format_name() const { return format_name_; }

  /// Made at the first call that succeeds, so that data which is only to be `reinterpreted` need
  /// not make sense by itself.
  const data::Schema& schema() const;

  /// Writes each field of a sample to its destination, unless that is null. Only fields whose sizes
  /// are all known have one.
  virtual void read(const data::Visit& visit, std::span<std::byte* const> destinations) const;

  /// The cells that are not wanted may be left empty.
  virtual data::Sample fetch(const data::Visit& visit, const data::Wanted& wanted) const;

  /// Of a sample as it is stored, so that pictures need not be decoded for it.
  virtual std::uint32_t checksum_of(std::int64_t index) const;

  /// The number that messages give a sample: its place in the file that it came from.
  virtual std::int64_t number_of(std::int64_t index) const { return index; }

  /// How a message about a sample starts, such as "train.tfrecord: record 37 at byte 91204".
  virtual std::string place_of(std::int64_t index) const;

  /// The samples at `indices`, in that order. A table fits its coding anew, to those rows alone.
  virtual data::Source subset(data::IndexList indices) const;

  /// The same samples, read as `preprocessing` has it as far as that concerns this reader: a
  /// table's coding, the channels of image files, a record's features. Targets may then be absent.
  /// Class names and image transforms are left to the caller.
  virtual data::Source reinterpreted(const data::Preprocessing& preprocessing) const;

  /// The same data as the first edition of the rules reads it.
  virtual data::Source in_first_edition() const;

 private:
  virtual data::Schema make_schema() const = 0;

  Description description_;
  std::string format_name_;
  mutable std::mutex mutex_;
  mutable std::optional<data::Schema> schema_;
  mutable std::atomic<bool> has_schema_ = false;
};

}  // namespace detail

namespace data {

using detail::SampleReader;

/// A reader over another source's samples, which by default passes everything on.
class DerivedReader : public SampleReader {
 public:
  explicit DerivedReader(const Source& inner) : DerivedReader(inner, inner.size()) {}
  DerivedReader(const Source& inner, std::int64_t size);

  const Source& inner() const { return inner_; }

  /// Which of the inner samples is behind one of these.
  virtual std::int64_t inner_index(std::int64_t index) const { return index; }

  std::uint32_t checksum_of(std::int64_t index) const override;
  std::int64_t number_of(std::int64_t index) const override;
  std::string place_of(std::int64_t index) const override;
  Source in_first_edition() const override { return over(inner_.reader().in_first_edition()); }

 protected:
  /// What this does to its inner source, done to another.
  virtual Source over(const Source& other) const = 0;

 private:
  Schema make_schema() const override { return inner_.reader().schema(); }

  Source inner_;
};

/// The fields that a trial's `model` and `loss` take.
inline constexpr std::string_view kInputField = "x";
inline constexpr std::string_view kTargetField = "y";

/// The other columns of a table with text.
inline constexpr std::string_view kFeaturesField = "features";

/// The ids of a table's embedded columns.
inline constexpr std::string_view kCategoriesField = "categories";

/// How much each sample counts, if the source's `Preprocessing` has a `mean_weight`.
inline constexpr std::string_view kWeightField = "weight";

inline const std::string& name_of(const Source& source) {
  return source.reader().description().name;
}

inline const Format& format_of(const Source& source) {
  return source.reader().description().format;
}

inline const Preprocessing& preprocessing_of(const Source& source) {
  return source.reader().schema().preprocessing;
}

inline Source in_edition(Edition edition, const Source& source) {
  return edition == Edition::first ? source.reader().in_first_edition() : source;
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

/// Calls `function`, and puts the sample's place before the message of what it throws.
template <class Function>
decltype(auto) at_sample(const SampleReader& reader, std::int64_t index, const Function& function) {
  try {
    return function();
  } catch (const std::exception&) {
    rethrow_at(reader.place_of(index));
  }
}

/// The elements of `cell`, decoded if need be. Throws unless they have `field`'s type and shape.
Tensor elements_of(const Cell& cell, const Field& field);

/// Null if there is no such field.
const Field* find_field(const Source& source, std::string_view name);

/// Throws a `DataError` that lists the fields if there is no such field.
const Field& require_field(const Source& source, std::string_view name);

/// Throws a `DataError` that explains what to do if samples differ in size.
void require_known_sizes(const Source& source);

/// The same, but sequences may differ in length.
void require_batches(const Source& source);

/// All fields of one sample, whatever their sizes.
NamedTensors read_sample(const Source& source, const Visit& visit);

/// The fields `names` of some samples, stacked; read on this thread and on the idle ones of `pool`.
NamedTensors read_samples(const Source& source, std::span<const Visit> visits,
                          const std::vector<std::string>& names, const Pool* pool = nullptr);
NamedTensors read_samples(const Source& source, std::int64_t first, std::int64_t count,
                          const std::vector<std::string>& names, const Pool* pool = nullptr);

/// One field of `count` samples from `first` on.
Tensor read_field(const Source& source, const Field& field, std::int64_t first, std::int64_t count);

/// Reads all samples for a number that changes with any of them, and with their order and classes.
std::uint64_t checksum_of(const Source& source, const Pool& pool);

std::vector<std::string> names_of(const std::vector<Field>& fields);

/// "x u8 [28, 28, 1], y i32 []".
std::string describe_fields(const std::vector<Field>& fields);

/// A batch of a user's samples in the type and shape that `from_arrays` describes.
Tensor normalized(std::string_view name, const Tensor& array);

/// `source`, and whatever is made of it, with `amend` applied to the schema.
Source amended(const Source& source, std::function<void(Schema&)> amend);

/// `source` with more notes, or with more warnings.
Source with_notes(const Source& source, std::vector<std::string> notes);
Source with_warnings(const Source& source, std::vector<std::string> warnings);

/// Each of its warnings, after its name.
std::vector<std::string> named_warnings(const Source& source);

/// Its notes that are not warnings.
std::vector<std::string> plain_notes(const Source& source);

}  // namespace data
}  // namespace covey
