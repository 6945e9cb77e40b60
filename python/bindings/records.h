#pragma once

#include <vector>

#include "conversions.h"

namespace covey::python {

template <class Record, class Type>
struct Member {
  const char* name;
  Type Record::* pointer;
};

template <class Record, class Type>
Member(const char*, Type Record::*) -> Member<Record, Type>;

/// Binds a struct of options: a constructor with C++'s defaults, attributes, a repr and pickling.
template <class Record, class... Types>
void bind_record(nb::module_& module, const char* name, const char* doc,
                 Member<Record, Types>... members) {
  [[maybe_unused]] const Record defaults;
  nb::class_<Record> type(module, name, doc);
  type.def(
      "__init__",
      [=](Record* self, const Types&... values) {
        [[maybe_unused]] Record& record = *new (self) Record();
        ((record.*members.pointer = values), ...);
      },
      (nb::arg(members.name) = defaults.*members.pointer)...);
  (type.def_rw(members.name, members.pointer), ...);
  type.def("__repr__", [=](nb::handle self) { return represent(self, {members.name...}); });
  type.def(
      "__reduce__",
      [=](nb::handle self) {
        return nb::make_tuple(self.type(), nb::make_tuple(self.attr(members.name)...));
      },
      nb::sig("def __reduce__(self) -> tuple[object, ...]"));
}

}  // namespace covey::python
