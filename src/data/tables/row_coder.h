#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "data/sample_reader.h"
#include "data/tables/cell_values.h"

namespace covey::data {

/// Turns a row's cells into "x" and "y", on any number of threads. The caller adds the row's place
/// to errors.
class RowCoder {
 public:
  /// The fitted features in their order, and then any targets.
  explicit RowCoder(const std::vector<BoundColumn>& columns);

  /// With text, that is "x", and any features have a field of their own.
  std::vector<Field> fields(bool has_text) const;

  void write_features(const std::vector<std::string>& cells, float* x) const;
  void write_targets(const std::vector<std::string>& cells, std::byte* y) const;

 private:
  struct Entry {
    BoundColumn column;
    std::unordered_map<std::string, std::int32_t> places = {};
  };

  std::vector<Entry> features_;
  std::vector<Entry> targets_;
};

}  // namespace covey::data
