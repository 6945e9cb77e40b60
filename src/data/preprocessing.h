#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <typeindex>
#include <vector>

#include "covey/data.h"

namespace covey::data {

/// How a source makes its fields from what is stored. A model keeps that of its training data, so
/// that other data can be made to look the same.
///
/// What concerns one kind of data is a part, such as a `TableCoding` or an `ImageRecipe`, which its
/// `Modality` saves and applies. There is at most one part of each type, and copies share them.
class Preprocessing {
 public:
  /// What each label in "y" stands for, in sorted order; none if labels are plain numbers.
  std::vector<std::string> classes;
  /// Of two classes, the label that F1 and its kin are about.
  std::int64_t positive_label = 1;
  /// If there are any, one for each number of "y", which stays in its own units: a model learns
  /// (y - mean) / deviation.
  std::vector<double> target_means;
  std::vector<double> target_deviations;
  /// Whether each number of "y" is a label, 0 or 1, of which a sample may have several.
  bool has_labels = false;
  /// Of the training samples, if they have the field "weight"; or else 0.
  double mean_weight = 0;
  /// Of the source that a user's function was mapped over, if one was.
  std::shared_ptr<const Preprocessing> before_map;

  /// Null if it has no such part.
  template <class Part>
  std::shared_ptr<const Part> find() const {
    const auto found = parts_.find(typeid(Part));
    return found == parts_.end() ? nullptr : std::static_pointer_cast<const Part>(found->second);
  }

  /// A copy of a small part, or its defaults.
  template <class Part>
  Part get() const {
    const auto part = find<Part>();
    return part ? *part : Part();
  }

  /// Null takes the part away.
  template <class Part>
  void set(std::shared_ptr<const Part> part) {
    parts_[typeid(Part)] = std::move(part);
  }

  /// The part, added if need be, and shared with no earlier copy.
  template <class Part>
  Part& edit() {
    const auto own = std::make_shared<Part>(get<Part>());
    set<Part>(own);
    return *own;
  }

  /// Only what it says of "y".
  Preprocessing of_targets() const;

 private:
  std::map<std::type_index, std::shared_ptr<const void>> parts_;
};

nlohmann::ordered_json preprocessing_to_json(const Preprocessing& preprocessing);

/// Call it within `formats::read_json`.
Preprocessing preprocessing_from_json(const nlohmann::ordered_json& json);

/// `source` made to look like the data that `wanted` is of: coded, transformed and labelled alike,
/// and without random transforms.
Source prepared(const Source& source, const Preprocessing& wanted);

}  // namespace covey::data
