#pragma once

#include <string>
#include <string_view>

namespace covey::formats {

/// For a file in a well-known format that Covey does not read: what it is, and what to do. For any
/// other, "".
std::string explain_foreign_format(std::string_view first_bytes);

}  // namespace covey::formats
