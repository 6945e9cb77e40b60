#pragma once

// What some readers know of their samples beside the fields. A reader of a format derives from
// these classes, and the functions below find it behind any subsets, maps and transforms.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/sample_reader.h"

namespace covey::data {

/// Samples that have names, which predictions carry.
class HasIds {
 public:
  virtual std::string id_of(std::int64_t index) const = 0;

  /// That of the predictions' column for them.
  virtual std::string id_name() const = 0;

 protected:
  ~HasIds() = default;
};

/// Samples that a split must not part at random.
class HasSplitKeys {
 public:
  /// A number for each sample, for a split by `group` or `time`; or none if it has no such column.
  virtual std::vector<double> split_keys(SplitMethod method) const = 0;

  /// Only of a window, whose key is the time of its first step: the time of its last target.
  virtual std::optional<double> end_time_of(std::int64_t) const { return std::nullopt; }

 protected:
  ~HasSplitKeys() = default;
};

/// The groups that `OpenOptions::per` puts samples in.
struct SampleGroups {
  static constexpr std::int64_t kNone = -1;

  std::string column;
  /// Some may have no sample.
  std::vector<std::string> names;
  /// A place among `names`; or `kNone`, for an empty cell.
  Indices of_samples;
};

class HasGroups {
 public:
  /// Nothing if neither its options nor its coding name a column for them.
  virtual std::optional<SampleGroups> groups() const = 0;

 protected:
  ~HasGroups() = default;
};

/// The reader that has a sample from no other source, and the sample's index there.
struct SampleOrigin {
  const SampleReader* reader;
  std::int64_t index;
};
SampleOrigin origin_of(const Source& source, std::int64_t index);

/// Without ids, a sample goes by its number, in a column of this name.
inline constexpr std::string_view kUsualIdName = "row";
std::string id_of(const Source& source, std::int64_t index);
std::string id_name(const Source& source);

std::vector<double> split_keys(const Source& source, SplitMethod method);
std::optional<double> end_time_of(const Source& source, std::int64_t index);

std::optional<SampleGroups> groups_of(const Source& source);

}  // namespace covey::data
