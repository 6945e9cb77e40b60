#include "graph/ops/reference.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace covey::test {

double Array::at(const Index& index) const {
  const std::int64_t* position = index.data() + index.size() - shape.rank();
  std::int64_t offset = 0;
  for (const std::int64_t size : shape) {
    offset = offset * size + (size == 1 ? 0 : *position);
    ++position;
  }
  return values.at(offset);
}

Array tabulate(const Shape& shape, const std::function<double(const Index&)>& element) {
  Array array{shape, Numbers(shape.size())};
  Index index(shape.rank());
  for (double& value : array.values) {
    value = element(index);
    for (int axis = shape.rank() - 1; axis >= 0 && ++index[axis] == shape[axis]; --axis)
      index[axis] = 0;
  }
  return array;
}

Array elementwise(const Shape& shape, const Arrays& operands,
                  const std::function<double(const Numbers&)>& function) {
  Numbers elements(operands.size());
  return tabulate(shape, [&](const Index& index) {
    for (std::size_t i = 0; i < operands.size(); ++i) elements[i] = operands[i].at(index);
    return function(elements);
  });
}

Array reduced(const Array& x, const std::vector<int>& axes,
              const std::function<double(const Numbers&)>& function) {
  Shape kept = x.shape;
  Shape along(Index(x.shape.rank(), 1));
  for (const int axis : axes) {
    kept = kept.with(axis, 1);
    along = along.with(axis, x.shape[axis]);
  }
  Index whole(x.shape.rank());
  return tabulate(kept, [&](const Index& outer) {
    return function(tabulate(along, [&](const Index& inner) {
                      std::ranges::transform(outer, inner, whole.begin(), std::plus());
                      return x.at(whole);
                    }).values);
  });
}

double total(const Numbers& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

double average(const Numbers& values) { return total(values) / static_cast<double>(values.size()); }

double largest(const Numbers& values) {
  const auto nan = std::ranges::find_if(values, [](double value) { return std::isnan(value); });
  return nan != values.end() ? *nan : std::ranges::max(values);
}

}  // namespace covey::test
