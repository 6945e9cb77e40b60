#pragma once

#include <string>
#include <vector>

#include "covey/data.h"

namespace covey::data {

/// The samples of which `fields` can be read, with a warning that counts the others.
Source without_damaged(const Source& source, const std::vector<std::string>& fields,
                       const Pool& pool);

}  // namespace covey::data
