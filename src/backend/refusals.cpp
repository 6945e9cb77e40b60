#include "backend/refusals.h"

#include "base/fail.h"

namespace covey {
namespace {

std::string describe_position(std::int64_t position, const Shape& shape) {
  if (shape.rank() < 2) return std::to_string(position);
  Shape place = shape;
  for (int axis = shape.rank() - 1; axis >= 0; position /= shape[axis--])
    place = place.with(axis, position % shape[axis]);
  return to_string(place);
}

}  // namespace

void refuse_index(std::int64_t index, std::int64_t position, const Shape& shape,
                  std::int64_t limit) {
  fail<DataError>("element {} of the indices is {}, but must be at least 0 and below {}",
                  describe_position(position, shape), index, limit);
}

void refuse_length(std::int64_t length, std::int64_t row, std::int64_t time) {
  fail<DataError>(
      "row {} has the length {}, but that must be from 0 to the {} steps of the time axis", row,
      length, time);
}

void refuse_large_integer(std::int64_t position) {
  fail<DataError>("element {} needs more than the 32 bits that Covey computes integers in",
                  position);
}

void refuse_key(std::int64_t key, std::int64_t position) {
  fail<DataError>(
      "element {} of the keys is {}, which is not in the lookup table; give the table a fallback",
      position, key);
}

}  // namespace covey
