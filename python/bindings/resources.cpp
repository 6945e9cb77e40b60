// What calls are given to run on and to be stopped by.

#include "conversions.h"

namespace covey::python {

WaitOptions to_wait(const Timeout& timeout, const Stop& stop) {
  return {timeout, stop ? stop->get_token() : std::stop_token(), [] {
            const WithGil gil;
            if (PyErr_CheckSignals() != 0) throw_pending();
          }};
}

void bind_resources(nb::module_& module) {
  nb::class_<Pool>(module, "Pool",
                   "A budget of cores, shared by whatever is given it. 0 workers means all that "
                   "the process may use.")
      .def(
          "__init__", [](Pool* self, int workers) { new (self) Pool({workers}); }, "workers"_a = 0)
      .def_prop_ro("workers", &Pool::workers, "How many cores it uses.")
      .def("__repr__", [](nb::handle self) { return represent(self, {"workers"}); });

  nb::class_<std::stop_source>(module, "StopSource",
                               "Lets any thread or callback stop the calls that were given it.")
      .def(nb::init<>())
      .def(
          "request_stop", [](std::stop_source& stop) { stop.request_stop(); },
          "A sweep stops each trial within a step and returns what it has. A call that may wait "
          "raises StoppedError.")
      .def_prop_ro(
          "stop_requested", [](const std::stop_source& stop) { return stop.stop_requested(); },
          "Whether that was asked for.")
      .def("__repr__", [](nb::handle self) { return represent(self, {"stop_requested"}); });
}

}  // namespace covey::python
