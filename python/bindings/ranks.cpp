#include "conversions.h"

namespace covey::python {

ProcessGroup to_process_group(const nb::object& target) {
  if (nb::isinstance<ProcessGroup>(target)) return nb::cast<ProcessGroup>(target);
  if (nb::isinstance<nb::str>(target)) {
    const auto name = nb::cast<std::string>(target);
    return without_gil([&] { return ProcessGroup(name); });
  }
  if (!nb::hasattr(target, "Get_rank") || !nb::hasattr(target, "py2f") || !nb::bool_(target))
    throw nb::type_error("target must be 'mpi', a communicator of mpi4py's or a ProcessGroup");
  const int communicator = nb::cast<int>(target.attr("py2f")());
  return without_gil([&] { return ProcessGroup::from_mpi(communicator); });
}

void bind_ranks(nb::module_& module) {
  nb::class_<ProcessGroup>(
      module, "ProcessGroup",
      "Processes, or ranks, that train together: the `target` of a session or of fit.")
      .def(
          "__init__",
          [](ProcessGroup* self, const nb::object& target) {
            new (self) ProcessGroup(to_process_group(target));
          },
          "target"_a = "mpi",
          "'mpi' is all that mpirun has started, or else this one alone. It may also be a\n"
          "communicator of mpi4py's. All its ranks must make the call.")
      .def_prop_ro("rank", &ProcessGroup::rank, "This one's number, from 0.")
      .def_prop_ro("size", &ProcessGroup::size, "How many there are.")
      .def(
          "own_rows",
          [](const ProcessGroup& self, std::int64_t rows, std::int64_t shards) {
            const auto [first, end] = self.own_rows(rows, shards);
            return nb::slice(static_cast<Py_ssize_t>(first), static_cast<Py_ssize_t>(end));
          },
          "rows"_a, "shards"_a = 0,
          "The rows of a batch that this rank feeds to a session with so many shards.")
      .def("__repr__", [](nb::handle self) { return represent(self, {"rank", "size"}); });
}

}  // namespace covey::python
