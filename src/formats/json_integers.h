#pragma once

#include "formats/json.h"

namespace covey::formats {

/// `numbers`, a list, after a check that all are whole. Taking a huge float as an integer is
/// undefined.
inline const Json& whole_numbers(const Json& numbers) {
  for (const Json& number : numbers) {
    if (!number.is_number_integer())
      fail<DataError>("the file is damaged: {} is no whole number", write_json(number));
  }
  return numbers;
}

}  // namespace covey::formats
