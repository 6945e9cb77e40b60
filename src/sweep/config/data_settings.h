#pragma once

#include <string>
#include <vector>

#include "covey/open.h"
#include "covey/transforms.h"
#include "sweep/config/section.h"

namespace covey::config {

/// The keys of [data] that say how a file is read.
struct DataSettings {
  data::OpenOptions options;
  std::vector<data::Transform> augment;

  /// `source` with the transforms.
  data::Source augmented(const data::Source& source) const;
};

DataSettings read_data_settings(Section& section);

/// From the command line's "data.KEY=VALUE".
DataSettings parse_data_settings(const std::vector<std::string>& assignments);

}  // namespace covey::config
