#include "keywords.h"

namespace covey::python {

void refuse_keywords(const nb::kwargs& unknown, const std::vector<std::string>& known) {
  const auto name = nb::cast<std::string>(unknown.keys()[0]);
  const std::string advice = known.empty() ? "it takes none" : suggest(name, known);
  throw nb::type_error(fmt::format("unknown keyword \"{}\"; {}", name, advice).c_str());
}

void bind_repr_and_pickling(nb::handle type, const std::vector<const char*>& names) {
  const auto reduce = [names](nb::handle self) {
    nb::list values;
    for (const char* name : names) values.append(self.attr(name));
    return nb::make_tuple(self.type(), nb::tuple(values));
  };
  nb::cpp_function_def([names](nb::handle self) { return represent(self, names); }, nb::scope(type),
                       nb::name("__repr__"), nb::is_method());
  nb::cpp_function_def(reduce, nb::scope(type), nb::name("__reduce__"), nb::is_method(),
                       nb::sig("def __reduce__(self) -> tuple[object, ...]"));
}

}  // namespace covey::python
