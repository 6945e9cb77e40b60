#include "conversions.h"

#include <nanobind/ndarray.h>

#include <array>

#include "base/dtype.h"
#include "base/names.h"
#include "nn/layer.h"

namespace covey::python {
namespace {

constexpr std::array kDTypes = {DType::f32,     DType::i32, DType::u8,
                                DType::boolean, DType::f64, DType::i64};

nb::dlpack::dtype dlpack_type(DType dtype) {
  return with_element_type(dtype, []<class T>(T) { return nb::dtype<T>(); });
}

/// Nothing unless its elements can be used as they lie.
std::optional<Tensor> borrowed(nb::handle array) {
  nb::ndarray<nb::ro, nb::c_contig> view;
  if (!nb::try_cast(array, view, false)) return std::nullopt;
  for (const DType dtype : kDTypes) {
    if (view.dtype() != dlpack_type(dtype) ||
        reinterpret_cast<std::uintptr_t>(view.data()) % size_of(dtype) != 0)
      continue;
    return Tensor::borrow(dtype, Shape(std::span(view.shape_ptr(), view.ndim())), view.data(),
                          share(array));
  }
  return std::nullopt;
}

}  // namespace

Tensor to_tensor(const ArrayLike& array) {
  // Going through Python would take a tenth of a small network's step.
  const bool is_numpy = std::string_view(Py_TYPE(array.ptr())->tp_name) == "numpy.ndarray";
  std::optional<Tensor> tensor = is_numpy ? borrowed(array) : std::nullopt;
  if (!tensor)
    tensor = borrowed(call_helper("covey._arrays", "as_plain_array", nb::make_tuple(array)));
  if (!tensor) throw nb::type_error("the array's type is not one of Covey's");
  return *tensor;
}

Tensor to_tensor_anywhere(const ArrayLike& array) {
  return nb::isinstance<DeviceArray>(array) ? nb::cast<const DeviceArray&>(array).tensor
                                            : to_tensor(array);
}

NamedTensors to_tensors(const NamedArrays& arrays) {
  NamedTensors tensors;
  for (const auto& [name, array] : arrays) tensors[name] = to_tensor(array);
  return tensors;
}

NamedTensors returned_tensors(nb::handle returned) {
  if (NamedArrays arrays; nb::try_cast(returned, arrays)) return to_tensors(arrays);
  if (nb::isinstance<nb::tuple>(returned) && nb::len(returned) == 2)
    return to_tensors(
        {{"x", nb::borrow<ArrayLike>(returned[0])}, {"y", nb::borrow<ArrayLike>(returned[1])}});
  PyErr_Format(PyExc_TypeError, "expected a dict of arrays or a pair (x, y), not %U",
               nb::inst_name(returned).ptr());
  throw_pending();
}

data::MapFunction to_map_function(const Function& function) {
  return [shared = share(function)](const NamedTensors& given) {
    const WithGil gil;
    return returned_tensors(call(shared.get(), nb::make_tuple(given)));
  };
}

nb::object to_array(const Tensor& tensor) {
  if (tensor.device() != Device::cpu()) return nb::cast(DeviceArray{tensor});
  auto* owned = new Tensor(tensor);
  const nb::capsule owner(owned,
                          [](void* pointer) noexcept { delete static_cast<Tensor*>(pointer); });
  const std::vector<std::size_t> sizes(tensor.shape().begin(), tensor.shape().end());
  return nb::ndarray<nb::numpy>(owned->mutable_bytes(), sizes.size(), sizes.data(), owner, nullptr,
                                dlpack_type(tensor.dtype()))
      .cast();
}

DType to_dtype(const DTypeLike& dtype) {
  if (nb::isinstance<DType>(dtype)) return nb::cast<DType>(dtype);
  return parse_dtype(
      nb::cast<std::string>(call_helper("covey._arrays", "name_of_dtype", nb::make_tuple(dtype))));
}

nb::object enumerator_named(nb::handle type, const std::string& name) {
  nb::dict members;
  members.update(type.attr("__members__"));
  if (members.contains(name.c_str())) return members[name.c_str()];
  fail<ArgumentError>("unknown {} \"{}\"; {}", nb::cast<std::string>(type.attr("__name__")), name,
                      suggest(name, nb::cast<std::vector<std::string>>(members.keys())));
}

Size2d to_size(const Numbers& size) {
  if (const auto* both = std::get_if<std::int64_t>(&size)) return *both;
  const auto& pair = std::get<std::vector<std::int64_t>>(size);
  if (pair.size() != 2)
    fail<ArgumentError>("a size is one number or (height, width), not {} numbers", pair.size());
  return {pair[0], pair[1]};
}

Padding to_padding(const PaddingLike& padding) {
  if (const auto* name = std::get_if<std::string>(&padding))
    return choose(nn::kPaddings, "padding", *name);
  if (const auto* all = std::get_if<std::int64_t>(&padding)) return *all;
  const auto& cells = std::get<std::vector<std::int64_t>>(padding);
  if (cells.size() == 2) return {cells[0], cells[1]};
  if (cells.size() == 4) return {cells[0], cells[1], cells[2], cells[3]};
  fail<ArgumentError>("padding is (height, width) or (top, bottom, left, right), not {} numbers",
                      cells.size());
}

PoolingOptions to_pooling(const Numbers& kernel, const std::optional<Numbers>& stride,
                          const PaddingLike& padding) {
  return {to_size(kernel), to_size(stride.value_or(kernel)), to_padding(padding)};
}

std::vector<std::string> to_patterns(const Patterns& patterns) {
  if (const auto* one = std::get_if<std::string>(&patterns)) return {*one};
  return std::get<std::vector<std::string>>(patterns);
}

std::string represent(nb::handle object, const std::vector<const char*>& attributes) {
  std::vector<std::string> parts;
  parts.reserve(attributes.size());
  for (const char* name : attributes)
    parts.push_back(fmt::format("{}={}", name, nb::repr(object.attr(name)).c_str()));
  return fmt::format("{}({})", nb::cast<std::string>(object.type().attr("__name__")), join(parts));
}

}  // namespace covey::python

namespace nanobind::detail {

handle type_caster<covey::Tensor>::from_cpp(const covey::Tensor& tensor, rv_policy,
                                            cleanup_list*) noexcept {
  try {
    return covey::python::to_array(tensor).release();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
    return {};
  }
}

bool type_caster<covey::Shape>::from_python(handle source, std::uint32_t flags,
                                            cleanup_list* cleanup) noexcept {
  make_caster<std::vector<std::optional<std::int64_t>>> sizes;
  if (!sizes.from_python(source, flags, cleanup)) return false;
  try {
    for (const std::optional<std::int64_t>& size : sizes.value)
      value = value.joined({size.value_or(covey::kAny)});
  } catch (const covey::Error&) {
    return false;
  }
  return true;
}

handle type_caster<covey::Shape>::from_cpp(const covey::Shape& shape, rv_policy,
                                           cleanup_list*) noexcept {
  list sizes;
  for (const std::int64_t size : shape)
    sizes.append(size == covey::kAny ? std::nullopt : std::optional(size));
  return PyList_AsTuple(sizes.ptr());
}

}  // namespace nanobind::detail
