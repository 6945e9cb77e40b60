#include "models/onnx/layout.h"

#include <algorithm>
#include <numeric>

#include "base/axis.h"
#include "base/fail.h"

namespace covey::onnx {

Laid::Laid(const Value& given) : Laid(given, plain_order(given.shape().rank())) {}

Shape Laid::shape() const {
  Shape sizes;
  for (const int own : order) sizes = sizes.joined({value.shape()[own]});
  return sizes;
}

int Laid::axis(std::int64_t of_file) const { return order[resolve_axis(of_file, shape())]; }

Value Laid::in_order(const Axes& wanted) const {
  const int added = static_cast<int>(std::ssize(wanted) - std::ssize(order));
  if (added < 0) fail<ShapeError>("takes {} axes, but was given shape {}", wanted.size(), shape());
  Value x = value;
  for (int i = 0; i < added; ++i) x = expand_dims(x, 0);
  Axes axes(wanted.size());
  for (int i = 0; i < std::ssize(wanted); ++i)
    axes[wanted[i]] = i < added ? i : order[i - added] + added;
  if (std::ranges::is_sorted(axes)) return x;

  // Moving axes of size 1 moves no element.
  Shape result;
  for (const int own : axes) result = result.joined({x.shape()[own]});
  Axes moved = axes;
  std::erase_if(moved, [&](int own) { return x.shape()[own] == 1; });
  const bool is_reshape = std::ranges::is_sorted(moved) && std::ranges::count(result, kAny) <= 1;
  return is_reshape ? reshape(x, result) : transpose(x, axes);
}

Value Laid::plain() const { return in_order(plain_order(static_cast<int>(order.size()))); }

Axes plain_order(int rank) {
  Axes order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Axes channels_last(int rank) {
  Axes order = plain_order(rank);
  if (rank > 2) std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return order;
}

}  // namespace covey::onnx
