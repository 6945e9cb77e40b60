// NumPy's indexing, as slices and one gather.

#include "graph/arrays/subscripts.h"

#include <algorithm>

#include "base/axis.h"
#include "base/fail.h"
#include "graph/graph_state.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/rules.h"
#include "graph/size_code.h"

namespace covey {
namespace {

std::int64_t checked_position(std::int64_t position, std::int64_t length) {
  if (position < -length || position >= length)
    fail<ShapeError>("position {} is outside an axis of size {}", position, length);
  return position < 0 ? position + length : position;
}

bool is_mask(const Subscript& subscript) {
  const auto* tensor = std::get_if<Tensor>(&subscript);
  return tensor != nullptr && tensor->dtype() == DType::boolean;
}

bool is_array(const Subscript& subscript) {
  return std::holds_alternative<Tensor>(subscript) || std::holds_alternative<Value>(subscript);
}

int axes_taken(const Subscript& subscript) {
  if (is_mask(subscript)) return std::get<Tensor>(subscript).shape().rank();
  return std::holds_alternative<NewAxis>(subscript) || std::holds_alternative<Ellipsis>(subscript)
             ? 0
             : 1;
}

/// For each of its axes, the positions at which it is true.
std::vector<Tensor> true_positions(const Tensor& mask) {
  const Shape& shape = mask.shape();
  const Strides strides = row_major_strides(shape);
  std::vector<Tensor> lists;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    std::vector<std::int64_t> list;
    for (std::int64_t i = 0; i < mask.size(); ++i) {
      if (mask.values<bool>()[i]) list.push_back(i / strides[axis] % shape[axis]);
    }
    lists.emplace_back(Shape{std::ssize(list)}, list);
  }
  return lists;
}

/// Goes through the subscripts from left to right. Arrays are only noted, and picked at the end.
class Indexer {
 public:
  Indexer(Value x, const std::vector<Subscript>& subscripts)
      : x_(std::move(x)), has_arrays_(std::ranges::any_of(subscripts, is_array)) {
    spare_axes_ = x_.shape().rank();
    for (const Subscript& each : subscripts) spare_axes_ -= axes_taken(each);
    if (spare_axes_ < 0) {
      fail<ShapeError>("shape {} has {} axes, but {} are indexed", x_.shape(), x_.shape().rank(),
                       x_.shape().rank() - spare_axes_);
    }
    for (const Subscript& each : subscripts) {
      const std::size_t before = arrays_.size();
      std::visit([&](const auto& subscript) { apply(subscript); }, each);
      const bool was_array = arrays_.size() > before;
      are_apart_ |= was_array && before > 0 && !follows_array_;
      follows_array_ = was_array;
    }
  }

  /// The arrays' axes take the place of the indexed ones, or go first if those are not neighbours.
  Value result() const {
    if (arrays_.empty()) return x_;
    Value table = x_;
    const int first = are_apart_ ? 0 : arrays_[0].axis;
    for (int i = 0; are_apart_ && i < std::ssize(arrays_); ++i)
      table = move_axis(table, arrays_[i].axis, i);
    if (arrays_.size() == 1) {
      const auto [positions, in_range] = from_front(arrays_[0].positions, Size(table, first));
      return in_range ? gather_in_range(table, positions, first) : gather(table, positions, first);
    }
    Value flat;
    for (const auto& [axis, given] : arrays_) {
      const Size length(x_, axis);
      auto [positions, in_range] = from_front(given, length);
      if (!in_range) positions = gather(arange(x_.graph(), length), positions);
      flat = flat.empty() ? positions : flat * length + positions;
    }
    const auto last = static_cast<int>(first + std::ssize(arrays_));
    return gather_in_range(merge_axes(table, first, last), flat, first);
  }

 private:
  struct Array {
    int axis;
    Value positions;
  };

  void apply(const Slice& range) { x_ = slice_axis(x_, axis_++, range); }
  void apply(NewAxis) { x_ = expand_dims(x_, axis_++); }

  void apply(Ellipsis) {
    if (std::exchange(had_ellipsis_, true)) fail<ArgumentError>("only one ... is allowed");
    axis_ += spare_axes_;
  }

  void apply(const Size& position) {
    if (has_arrays_) return apply(size_as_value(x_.graph(), position));
    if (!position.known()) {
      x_ =
          gather(x_, from_front(size_as_value(x_.graph(), position), Size(x_, axis_)).value, axis_);
      return;
    }
    const std::int64_t start = *position.known();
    checked_position(start, known_size(x_.shape()[axis_], kEnd));
    x_ = squeeze(slice(x_, axis_, start, start == -1 ? kEnd : start + 1), axis_);
  }

  void apply(const Value& positions) {
    if (positions.dtype() == DType::boolean) {
      fail<ShapeError>(
          "a mask that is computed would leave a shape that depends on the data; use "
          "where(mask, x, 0), or multiply by the mask");
    }
    arrays_.push_back({axis_++, positions});
  }

  void apply(const Tensor& tensor) {
    if (tensor.dtype() == DType::f32 || tensor.dtype() == DType::f64) {
      if (tensor.size() > 0) fail<ShapeError>("positions are integers, not {}", tensor.dtype());
    }
    if (tensor.dtype() != DType::boolean) return apply(x_.graph().constant(tensor.to(DType::i32)));
    if (tensor.shape().rank() == 0) fail<ShapeError>("a mask needs one axis at least");
    const Shape indexed = x_.shape().slice(axis_, axis_ + tensor.shape().rank());
    require_shape("the mask", tensor.shape(), indexed);
    if (!indexed.is_known()) {
      Sizes sizes = sizes_of(x_);
      std::ranges::copy(tensor.shape(), sizes.begin() + axis_);
      x_ = reshape(x_, sizes);
    }
    for (const Tensor& positions : true_positions(tensor)) apply(positions);
  }

  Value x_;
  bool has_arrays_;
  int axis_ = 0;
  int spare_axes_ = 0;
  std::vector<Array> arrays_;
  bool had_ellipsis_ = false;
  bool follows_array_ = false;
  bool are_apart_ = false;
};

}  // namespace

Value slice_axis(const Value& x, int axis, const Slice& range) {
  const auto& [start, stop, step] = range;
  if (step == 0) fail<ArgumentError>("a slice's step cannot be 0");
  const Size length(x, axis);
  if (!start && !stop && step == 1) return x;
  // No axis is longer, and nothing below can overflow with these.
  constexpr std::int64_t kFar = std::numeric_limits<std::int32_t>::max();
  const std::int64_t stride = std::clamp(step, -kFar, kFar);
  if (step < 0) {
    const auto mirrored = [](const std::optional<Size>& bound) {
      return bound ? std::optional(-1 - *bound) : std::nullopt;
    };
    return slice_axis(flip(x, {axis}), axis, {mirrored(start), mirrored(stop), -stride});
  }
  const Size first = start.value_or(0);
  const Size last = stop.value_or(kEnd);
  if (first.known() && last.known()) return slice(x, axis, *first.known(), *last.known(), stride);
  const auto clamped = [&](const Size& bound) {
    return minimum(maximum(bound + is_less(bound, 0) * length, 0), length);
  };
  return gather_in_range(x, arange(x.graph(), start ? clamped(first) : 0, clamped(last), stride),
                         axis);
}

Positions from_front(const Value& positions, const Size& length) {
  if (positions.dtype() != DType::i32)
    fail<ShapeError>("positions must be i32, but are {}; cast them first", positions.dtype());
  const Node& node = *edge_of(positions).node;
  if (node.op != Op::constant || !length.known())
    return {select(positions < 0, positions + length, positions), false};
  Tensor checked = node.constant.clone();
  for (std::int32_t& each : checked.mutable_values<std::int32_t>())
    each = static_cast<std::int32_t>(checked_position(each, *length.known()));
  return {positions.graph().constant(checked), true};
}

Value index(const Value& x, const std::vector<Subscript>& subscripts) {
  return at_place("index", [&] { return Indexer(x, subscripts).result(); });
}

Value take_along_axis(const Value& x, const Value& indices, int axis) {
  return at_place("take_along_axis", [&] {
    if (indices.shape().rank() != x.shape().rank()) {
      fail<ShapeError>("shape {} needs indices with as many axes, not of shape {}", x.shape(),
                       indices.shape());
    }
    const auto [positions, in_range] = from_front(indices, Size(x, axis));
    const Value rows = move_axis(x, axis, -1);
    const Value picks = move_axis(positions, axis, -1);
    const auto stretched = [](const Value& own, const Value& other) {
      const Shape wanted = broadcast_shapes(own.shape(), other.shape().with(-1, 1));
      if (wanted == own.shape()) return own;
      Sizes sizes = sizes_of(own);
      for (int i = 0; i < wanted.rank(); ++i) {
        if (wanted[i] != own.shape()[i]) sizes[i] = Size(other, i);
      }
      return broadcast_to(own, sizes);
    };
    const Value table = stretched(rows, picks);
    return move_axis(take_along_last(table, stretched(picks, rows), in_range), -1, axis);
  });
}

}  // namespace covey
