#include "interpreter.h"

#include <unistd.h>

#include <string>

#include "base/wording.h"
#include "covey/error.h"

namespace covey::python {
namespace {

/// When the interpreter exits, it ends any other thread that asks for the GIL by unwinding its
/// stack, which aborts the process at the first C++ destructor or catch. Such a thread is made to
/// sleep here instead until the process is gone, as Python itself does from 3.14 on.
template <class Function>
auto parking_at_exit(const Function& function) {
  struct Guard {
    bool unwinding = true;
    ~Guard() {
      while (unwinding) pause();
    }
  } guard;
  const auto result = function();
  guard.unwinding = false;
  return result;
}

/// Once the interpreter is shutting down, `PyGILState_Ensure` would crash in making a new state for
/// a thread whose own has been freed. Only the main thread can still run Python then.
PyGILState_STATE take_gil() {
  while (Py_IsInitialized() == 0 && gettid() != getpid()) pause();
  return PyGILState_Ensure();
}

void raise(nb::handle exception) { PyErr_SetObject(exception.type().ptr(), exception.ptr()); }

/// Bytes that are not UTF-8, as a path may have, must not hide the error.
nb::object text_of(const std::exception& error) {
  return nb::steal(PyUnicode_DecodeUTF8(
      error.what(), static_cast<Py_ssize_t>(std::string_view(error.what()).size()), "replace"));
}

/// Handlers are tried from the last added to the first, so a base comes before what derives from
/// it.
template <class ErrorType>
nb::object add_error(nb::module_& module, const char* name, const nb::tuple& bases,
                     const char* doc) {
  nb::object type = nb::steal(
      PyErr_NewExceptionWithDoc(("covey." + std::string(name)).c_str(), doc, bases.ptr(), nullptr));
  module.attr(name) = type;
  const auto translate = [](const std::exception_ptr& thrown, void* python_type) {
    try {
      std::rethrow_exception(thrown);
    } catch (const ErrorType& error) {
      const nb::object exception = nb::handle(static_cast<PyObject*>(python_type))(text_of(error));
      if constexpr (requires { error.code(); }) exception.attr("errno") = error.code().value();
      raise(exception);
    }
  };
  nb::register_exception_translator(translate, type.inc_ref().ptr());
  return type;
}

void translate_python_errors(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const PythonError& error) {
    raise(error.raised());
  } catch (const PythonExit& exit) {
    raise(exit.raised.get());
  }
}

}  // namespace

WithoutGil::WithoutGil() : state_(PyEval_SaveThread()) {}

WithoutGil::~WithoutGil() {
  parking_at_exit([&] {
    PyEval_RestoreThread(state_);
    return 0;
  });
}

WithGil::WithGil() : state_(parking_at_exit(take_gil)) {}

WithGil::~WithGil() { PyGILState_Release(state_); }

bool holds_gil() { return PyGILState_Check() != 0; }

Shared share(nb::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* owned) {
            if (Py_IsInitialized() == 0) return;
            const WithGil gil;
            Py_DECREF(owned);
          }};
}

void PythonError::add_place(std::string_view place) {
  if (message_.starts_with(place)) return;
  message_.insert(0, std::string(place) + ": ");
  const std::string shown = printable(place);
  const WithGil gil;
  call_helper("covey._messages", "add_place",
              nb::make_tuple(raised(), nb::bytes(shown.data(), shown.size())));
}

void warn_of(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings)
    call_helper("covey._messages", "warn",
                nb::make_tuple(nb::bytes(warning.data(), warning.size())));
}

void throw_pending() {
  const nb::python_error error;
  if (!error.matches(PyExc_Exception)) throw PythonExit{share(error.value())};
  const nb::str message = nb::str("{}: {}").format(error.type().attr("__name__"), error.value());
  throw PythonError(message.c_str(), share(error.value()));
}

nb::object call(nb::handle function, const nb::tuple& arguments, nb::handle keywords) {
  PyObject* result = parking_at_exit(
      [&] { return PyObject_Call(function.ptr(), arguments.ptr(), keywords.ptr()); });
  if (result == nullptr) throw_pending();
  return nb::steal(result);
}

nb::object call_helper(const char* module, const char* function, const nb::tuple& arguments) {
  PyObject* imported = parking_at_exit([&] { return PyImport_ImportModule(module); });
  if (imported == nullptr) throw_pending();
  return call(nb::steal(imported).attr(function), arguments);
}

void bind_errors(nb::module_& module) {
  const auto bases = [](const auto&... types) { return nb::make_tuple(nb::handle(types)...); };
  const nb::object error = add_error<Error>(module, "Error", bases(PyExc_Exception),
                                            "The base of every error that Covey raises.");
  const nb::object argument =
      add_error<ArgumentError>(module, "ArgumentError", bases(error, PyExc_ValueError),
                               "An argument, a name or a config value is not allowed.");
  add_error<ShapeError>(module, "ShapeError", bases(argument),
                        "Shapes or element types do not fit together.");
  add_error<DeviceError>(
      module, "DeviceError", bases(argument),
      "A GPU cannot be used: it, its driver or its compiler is missing, or it has failed.");
  add_error<DataError>(module, "DataError", bases(error, PyExc_ValueError),
                       "The contents of a file or an array are damaged or out of range.");
  const nb::object file = add_error<FileError>(module, "FileError", bases(error, PyExc_OSError),
                                               "The system refused to open or read a file.");
  add_error<MissingFileError>(module, "MissingFileError", bases(file, PyExc_FileNotFoundError),
                              "A file or a folder to be read does not exist.");
  add_error<WriteError>(module, "WriteError", bases(file),
                        "The system refused to write a file. Whatever was there is unchanged.");
  add_error<MemoryLimitError>(module, "MemoryLimitError", bases(error, PyExc_MemoryError),
                              "Something would need more memory than its limit.");
  add_error<DivergenceError>(module, "DivergenceError", bases(error, PyExc_ArithmeticError),
                             "A loss, a weight or a checked op's result stopped being finite.");
  add_error<TimeoutError>(module, "TimeoutError", bases(error, PyExc_TimeoutError),
                          "A call waited for longer than its timeout.");
  add_error<StoppedError>(module, "StoppedError", bases(error),
                          "A call was ended by its StopSource.");
  add_error<EndOfDataError>(module, "EndOfDataError", bases(error, PyExc_EOFError),
                            "A run needed a batch from an iterator that has no more, or one was "
                            "pushed to a closed queue.");
  nb::register_exception_translator(translate_python_errors);
}

}  // namespace covey::python
