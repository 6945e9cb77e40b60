#pragma once

// How the middle of `data/` reaches tables, images, text, records and arrays, each of which has a
// folder. "catalogue.cpp" lists them.

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/inheritance.h"
#include "data/location.h"

namespace covey::data {

/// What a kind of data does with its parts of a `Preprocessing`. All but the first two may be null.
struct Modality {
  /// These add to, and read from, the "preparation" of a model's file.
  void (*save)(const Preprocessing& preprocessing, nlohmann::ordered_json& json);
  void (*load)(const nlohmann::ordered_json& json, Preprocessing& preprocessing);

  /// Does to new data what its reader's `reinterpreted` has left to do.
  Source (*apply)(const Source& source, const Preprocessing& wanted) = nullptr;

  /// `train` with what it takes over from an `earlier` model. What is new goes to `warnings`.
  Source (*inherit)(const Source& train, const Inheritance& earlier,
                    std::vector<std::string>& warnings) = nullptr;

  /// Throws a `DataError` if it can tell the user why `source` has no "y".
  void (*explain_missing_targets)(const Source& source) = nullptr;
};

/// Text is coded as a table's column is, and so has none of its own.
extern const Modality kTableModality;
extern const Modality kArrayModality;
extern const Modality kRecordModality;
extern const Modality kImageModality;

/// In the order in which they apply.
std::span<const Modality* const> modalities();

/// A way of telling, and opening, the files of one format or of a few.
struct Opener {
  /// For the list of what Covey reads; or "".
  std::string_view title;
  /// Nothing if the files are of another format.
  std::optional<Source> (*try_to_open)(const Location& location);
};

/// In the order in which they are tried.
std::span<const Opener> openers();

}  // namespace covey::data
