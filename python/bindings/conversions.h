#pragma once

// How Covey's value types look in Python. Every file of the bindings includes this first.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <functional>

#include "covey/covey.h"
#include "interpreter.h"

namespace covey::data {
class Preprocessing;
}

namespace covey::python {

using namespace nb::literals;

inline bool is_anything(PyObject*) { return true; }

class ArrayLike : public nb::object {
  NB_OBJECT_DEFAULT(ArrayLike, object, "numpy.typing.ArrayLike", is_anything)
};

class DTypeLike : public nb::object {
  NB_OBJECT_DEFAULT(DTypeLike, object, "covey.DType | numpy.typing.DTypeLike", is_anything)
};

class SourceLike : public nb::object {
  NB_OBJECT_DEFAULT(SourceLike, object,
                    "covey.data.Source | tuple[numpy.typing.ArrayLike, numpy.typing.ArrayLike] | "
                    "collections.abc.Mapping[str, numpy.typing.ArrayLike] | str | os.PathLike[str]",
                    is_anything)
};

class WeightsLike : public nb::object {
  NB_OBJECT_DEFAULT(WeightsLike, object,
                    "covey.Weights | covey.Model | collections.abc.Mapping[str, "
                    "numpy.typing.ArrayLike] | str | os.PathLike[str]",
                    is_anything)
};

using NamedArrays = std::map<std::string, ArrayLike>;

/// In host memory: the array's own, if its type and layout allow.
Tensor to_tensor(const ArrayLike& array);
NamedTensors to_tensors(const NamedArrays& arrays);

/// The same, but a `DeviceArray` stays where it is.
Tensor to_tensor_anywhere(const ArrayLike& array);

/// A NumPy array that shares, and keeps alive, the tensor's elements; or for those on a GPU, a
/// `DeviceArray`.
nb::object to_array(const Tensor& tensor);

DType to_dtype(const DTypeLike& dtype);
data::Source to_source(const SourceLike& given, const data::Preprocessing* training = nullptr);

/// None gives none.
Weights to_weights(const std::optional<WeightsLike>& given);

using DeviceLike = std::variant<Device, std::string>;
Device to_device(const DeviceLike& device);

/// What Python has for a tensor on a GPU, in place of a NumPy array.
struct DeviceArray {
  Tensor tensor;
};

class CreatorLike : public nb::object {
  NB_OBJECT_DEFAULT(CreatorLike, object, "collections.abc.Callable[..., covey.Session]",
                    PyCallable_Check)
};

SessionCreator to_creator(const CreatorLike& given);

class Function : public nb::object {
  NB_OBJECT_DEFAULT(Function, object, "collections.abc.Callable[..., typing.Any]", PyCallable_Check)
};

/// What Python code has returned as a dict of arrays. It borrows them.
NamedTensors returned_tensors(nb::handle returned);

/// For any thread.
data::MapFunction to_map_function(const Function& function);

/// The keywords `timeout` and `stop`. Ctrl-C ends the wait too.
using Timeout = std::optional<double>;
using Stop = std::optional<std::stop_source>;
WaitOptions to_wait(const Timeout& timeout, const Stop& stop);

using ValidationLike = std::optional<std::variant<double, SourceLike>>;
decltype(FitOptions::validation) to_validation(const ValidationLike& validation,
                                               const data::Source& train);

/// An enumerator, or its name.
template <class Enum>
using Named = std::variant<Enum, std::string>;

nb::object enumerator_named(nb::handle type, const std::string& name);

template <class Enum>
Enum to_enum(const Named<Enum>& given) {
  if (const auto* value = std::get_if<Enum>(&given)) return *value;
  return nb::cast<Enum>(enumerator_named(nb::type<Enum>(), std::get<std::string>(given)));
}

class CallbackLike : public nb::object {
  NB_OBJECT_DEFAULT(CallbackLike, object, "collections.abc.Callable[[covey.TrialControl], object]",
                    PyCallable_Check)
};

/// For any thread. None gives none.
TrialCallback to_callback(const std::optional<CallbackLike>& given);

using Numbers = std::variant<std::int64_t, std::vector<std::int64_t>>;
using PaddingLike = std::variant<std::string, std::int64_t, std::vector<std::int64_t>>;

Size2d to_size(const Numbers& size);
Padding to_padding(const PaddingLike& padding);
PoolingOptions to_pooling(const Numbers& kernel, const std::optional<Numbers>& stride,
                          const PaddingLike& padding);

/// "Name(a=1, b=2)" from the object's attributes.
std::string represent(nb::handle object, const std::vector<const char*>& attributes);

/// One pattern, or several.
using Patterns = std::variant<std::string, std::vector<std::string>>;
std::vector<std::string> to_patterns(const Patterns& patterns);

/// From "mpi", a communicator of mpi4py's or a group.
ProcessGroup to_process_group(const nb::object& target);

/// Fetches with `huggingface_hub`, if that is installed. For any thread.
void download_from_hub(const std::string& name);

/// Calls `function` while other Python threads run.
template <class Function>
auto without_gil(const Function& function) {
  const WithoutGil released;
  return function();
}

/// What `callable` has `returned`, which must be a `Result`.
template <class Result>
Result checked_result(nb::handle callable, nb::handle returned) {
  nb::str wanted(std::is_arithmetic_v<Result> ? "number" : "Value or a Metric");
  if constexpr (nb::detail::is_base_caster_v<nb::detail::make_caster<Result>>) {
    if (nb::isinstance<Result>(returned)) return nb::cast<Result>(returned);
    wanted = nb::type_name(nb::type<Result>());
  } else {
    if (Result result{}; nb::try_cast(returned, result)) return result;
  }
  PyErr_Format(PyExc_TypeError, "%R must return a %U, not %U", callable.ptr(), wanted.ptr(),
               nb::inst_name(returned).ptr());
  throw_pending();
}

/// A Python callable as a C++ one, for any thread.
template <class Result, class... Arguments>
struct PythonFunction {
  Shared callable;

  Result operator()(Arguments... arguments) const {
    const WithGil gil;
    const nb::object returned =
        call(callable.get(), nb::make_tuple<nb::rv_policy::copy>(arguments...));
    if constexpr (!std::is_void_v<Result>) return checked_result<Result>(callable.get(), returned);
  }
};

void bind_graph(nb::module_& module);
void bind_ops(nb::module_& module);
void bind_extensions(nb::module_& module);
void bind_resources(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_ranks(nb::module_& module);
void bind_transforms(nb::module_& data);
void bind_pack(nb::module_& data);
void bind_iterators(nb::module_& data);
void bind_weights(nb::module_& module);
void bind_session(nb::module_& module);
void bind_creators(nb::module_& module);
void bind_layers(nb::module_& module, nb::module_& nn);
void bind_sequence_layers(nb::module_& nn);
void bind_objectives(nb::module_& nn);
void bind_optimizers(nb::module_& nn);
void bind_text(nb::module_& module);
void bind_data(nb::module_& data);
void bind_model(nb::module_& module);
void bind_architectures(nb::module_& module);
void bind_trials(nb::module_& module);
void bind_results(nb::module_& module);
void bind_progress(nb::module_& module);
void bind_search(nb::module_& module);
void bind_fit(nb::module_& module);
void bind_jobs(nb::module_& module);

}  // namespace covey::python

namespace nanobind::detail {

/// Only out of C++. Going in, `ArrayLike` and `to_tensor` can say what is wrong with an argument.
template <>
struct type_caster<covey::Tensor> {
  NB_TYPE_CASTER(covey::Tensor, const_name("numpy.typing.NDArray[typing.Any]"))
  static handle from_cpp(const covey::Tensor& tensor, rv_policy, cleanup_list*) noexcept;
};

/// A tuple, with None for an open size.
template <>
struct type_caster<covey::Shape> {
  NB_TYPE_CASTER(covey::Shape,
                 io_name("collections.abc.Sequence[int | None]", "tuple[int | None, ...]"))
  bool from_python(handle source, std::uint32_t flags, cleanup_list* cleanup) noexcept;
  static handle from_cpp(const covey::Shape& shape, rv_policy, cleanup_list*) noexcept;
};

/// In place of nanobind's own, which neither keeps an exception for later nor survives an exit.
template <class Result, class... Arguments>
struct type_caster<std::function<Result(Arguments...)>> {
  using Wrapped = covey::python::PythonFunction<Result, Arguments...>;
  using Returned = make_caster<std::conditional_t<std::is_void_v<Result>, object, Result>>;
  NB_TYPE_CASTER(std::function<Result(Arguments...)>, const_name("collections.abc.Callable[[") +
                                                          concat(make_caster<Arguments>::Name...) +
                                                          const_name("], ") + Returned::Name +
                                                          const_name("]"))

  bool from_python(handle source, std::uint32_t, cleanup_list*) noexcept {
    if (source.is_none()) return true;
    if (PyCallable_Check(source.ptr()) == 0) return false;
    value = Wrapped{covey::python::share(source)};
    return true;
  }

  static handle from_cpp(const Value& function, rv_policy, cleanup_list*) noexcept {
    if (const auto* wrapped = function.template target<Wrapped>())
      return handle(wrapped->callable.get()).inc_ref();
    return function ? cpp_function(function).release() : none().release();
  }
};

}  // namespace nanobind::detail
