#include "operands.h"

#include <algorithm>

#include "base/fail.h"
#include "graph/shape_probe.h"

namespace covey::python {
namespace {

std::vector<SizeLike> listed_sizes(const SizesLike& sizes) {
  if (const auto* number = std::get_if<std::int64_t>(&sizes)) return {*number};
  if (const auto* size = std::get_if<Size>(&sizes)) return {*size};
  return std::get<std::vector<SizeLike>>(sizes);
}

}  // namespace

Operand to_operand(const OperandLike& given, const OperandLike& beside) {
  if (const auto* value = std::get_if<Value>(&given)) return *value;
  if (const auto* size = std::get_if<Size>(&given)) return *size;
  if (const auto* number = std::get_if<double>(&given)) return *number;
  const Tensor tensor = to_tensor(std::get<ArrayLike>(given));
  if (tensor.shape().rank() == 0) return tensor.item();
  const auto* other = std::get_if<Value>(&beside);
  if (other == nullptr)
    throw nb::type_error("an array needs a Value beside it; make it one with Graph.constant");
  return other->graph().constant(other->dtype() == DType::boolean &&
                                         tensor.dtype() != DType::boolean
                                     ? tensor.to(DType::f32)
                                     : tensor.to(other->dtype()));
}

Value to_value(const ValueLike& given, const Graph& graph) {
  if (const auto* value = std::get_if<Value>(&given)) return *value;
  return graph.constant(to_tensor(std::get<ArrayLike>(given)));
}

std::vector<Value> to_values(const std::vector<ValueLike>& given) {
  const auto first = std::ranges::find(given, 0U, &ValueLike::index);
  if (first == given.end()) fail<ArgumentError>("one operand at least must be a Value");
  std::vector<Value> values;
  for (const ValueLike& each : given)
    values.push_back(to_value(each, std::get<Value>(*first).graph()));
  return values;
}

Axes to_axes(const AxesLike& axes) {
  if (!axes) return {};
  return std::holds_alternative<int>(*axes) ? Axes{std::get<int>(*axes)} : std::get<Axes>(*axes);
}

Size to_open_size(const SizeLike& size) {
  if (!size) {
    fail<ShapeError>(
        "None does not say which open size is meant; take it from x.sizes instead of x.shape");
  }
  return std::visit([](const auto& each) { return Size(each); }, *size);
}

Sizes to_sizes(const SizesLike& sizes) {
  Sizes found;
  for (const SizeLike& size : listed_sizes(sizes)) found.push_back(to_open_size(size));
  return found;
}

Value reshape_to(const Value& x, const SizesLike& shape) {
  std::vector<SizeLike> given = listed_sizes(shape);
  const auto is_open = [](const SizeLike& size) {
    return !size || to_open_size(size).known() == kAny;
  };
  const bool is_only_one = std::ranges::count_if(given, is_open) == 1;
  for (int axis = 0; axis < std::ssize(given); ++axis) {
    if (given[axis]) continue;
    // It may be from another value's shape. If both follow the inputs, that makes no difference.
    if (is_only_one) {
      given[axis] = kAny;
    } else if (axis < x.shape().rank() && x.shape()[axis] == kAny && follows_inputs(x, axis)) {
      given[axis] = Size(x, axis);
    }
  }
  return reshape(x, at_place("reshape", [&] { return to_sizes(given); }));
}

Value broadcast_to_sizes(const Value& x, const SizesLike& shape) {
  std::vector<SizeLike> given = listed_sizes(shape);
  for (int axis = -std::min<int>(given.size(), x.shape().rank()); axis < 0; ++axis) {
    if (!given.end()[axis] && x.shape()[axis] == kAny) given.end()[axis] = Size(x, axis);
  }
  return broadcast_to(x, at_place("broadcast_to", [&] { return to_sizes(given); }));
}

std::variant<std::int64_t, Size> show_size(const Size& size) {
  if (const std::optional<std::int64_t> known = size.known()) return *known;
  return size;
}

}  // namespace covey::python
