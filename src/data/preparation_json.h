#pragma once

#include "data/preparation.h"
#include "formats/json.h"

namespace covey::data {

/// Only what differs from the defaults is written.
formats::Json preparation_to_json(const Preparation& preparation);

/// Call it within `formats::read_json`.
Preparation preparation_from_json(const formats::Json& json);

}  // namespace covey::data
