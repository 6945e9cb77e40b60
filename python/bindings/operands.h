#pragma once

// What Python may pass where an op takes an operand, a size or some axes.

#include "conversions.h"

namespace covey::python {

using OperandLike = std::variant<Value, Size, double, ArrayLike>;

/// An array becomes a constant in the graph of `beside`, and of its type.
Operand to_operand(const OperandLike& given, const OperandLike& beside);

/// An array becomes a constant of its own type, in `graph`.
using ValueLike = std::variant<Value, ArrayLike>;
Value to_value(const ValueLike& given, const Graph& graph);

/// At least one must be a `Value`.
std::vector<Value> to_values(const std::vector<ValueLike>& given);

using AxesLike = std::optional<std::variant<int, Axes>>;
Axes to_axes(const AxesLike& axes);

/// None stands for an open size, as it does in `Value.shape`.
using SizeLike = std::optional<std::variant<std::int64_t, Size>>;
using SizesLike = std::variant<std::int64_t, Size, std::vector<SizeLike>>;

/// These throw for None.
Size to_open_size(const SizeLike& size);
Sizes to_sizes(const SizesLike& sizes);

/// `reshape` and `broadcast_to`, where None may be one of `x`'s own open sizes.
Value reshape_to(const Value& x, const SizesLike& shape);
Value broadcast_to_sizes(const Value& x, const SizesLike& shape);

/// An `int`, unless it is open.
std::variant<std::int64_t, Size> show_size(const Size& size);

/// Defines `name` as a function of the module, and as a method of `Value`.
void define_with_method(nb::module_& module, const char* name, const auto& function,
                        const char* doc, const auto&... arguments) {
  module.def(name, function, "x"_a, arguments..., doc);
  nb::borrow<nb::class_<Value>>(nb::type<Value>()).def(name, function, arguments..., doc);
}

void bind_sizes(nb::module_& module);
void bind_operators(nb::class_<Value> value);
void bind_array_ops(nb::module_& module);

}  // namespace covey::python
