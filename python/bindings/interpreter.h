#pragma once

// Crossing between C++ and Python: the GIL, references, calls and exceptions.

#include <nanobind/nanobind.h>

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "data/user_errors.h"

namespace nb = nanobind;

namespace covey::python {

/// Lets other Python threads run while it lives.
class WithoutGil {
 public:
  WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* state_;
};

/// Holds the GIL while it lives, on any thread.
class WithGil {
 public:
  WithGil();
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil();

 private:
  PyGILState_STATE state_;
};

bool holds_gil();

/// A reference that may be copied and dropped without the GIL.
using Shared = std::shared_ptr<PyObject>;
Shared share(nb::handle object);

/// `owner`, whose last copy lets go of the GIL before it lets go of the object. For what waits, as
/// it ends, for a thread that may be calling Python.
template <class T>
std::shared_ptr<T> dropped_without_gil(std::shared_ptr<T> owner) {
  T* object = owner.get();
  return {object, [kept = std::move(owner)](T*) mutable {
            // At exit that thread may have been put to sleep for good, so the object is abandoned.
            if (Py_IsInitialized() == 0) new std::shared_ptr<T>(std::move(kept));
            std::optional<WithoutGil> released;
            if (kept && holds_gil()) released.emplace();
            kept.reset();
          }};
}

/// A Python `Exception` on its way through C++, with its traceback.
class PythonError final : public std::exception, public data::ForeignError {
 public:
  PythonError(std::string message, Shared raised)
      : message_(std::move(message)), raised_(std::move(raised)) {}

  const char* what() const noexcept override { return message_.c_str(); }
  nb::handle raised() const { return raised_.get(); }

  /// The exception itself gets a note, which its traceback shows.
  void add_place(std::string_view place) override;

 private:
  std::string message_;
  Shared raised_;
};

/// `KeyboardInterrupt` or `SystemExit`. Not being a `std::exception`, it ends all of `fit`.
struct PythonExit {
  Shared raised;
};

/// Throws the pending Python exception as one of the two above.
[[noreturn]] void throw_pending();

/// Calls Python code. The caller holds the GIL.
nb::object call(nb::handle function, const nb::tuple& arguments, nb::handle keywords = {});

/// Calls a function of one of the package's private Python modules.
nb::object call_helper(const char* module, const char* function, const nb::tuple& arguments);

/// Passes each to `warnings.warn`. The caller holds the GIL.
void warn_of(const std::vector<std::string>& warnings);

/// Adds the exception classes to `module`, and has C++ exceptions raised as them.
void bind_errors(nb::module_& module);

}  // namespace covey::python
