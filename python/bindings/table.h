#pragma once

#include "conversions.h"
#include "covey/table.h"

namespace covey::python {

class TableLike : public nb::object {
  NB_OBJECT_DEFAULT(TableLike, object, "collections.abc.Mapping[str, typing.Any] | typing.Any",
                    is_anything)
};

/// Copies a dict of lists or arrays, or a pandas DataFrame. Call it with the GIL held.
data::Source to_table(nb::handle columns, const data::OpenOptions& options = {});

void bind_table(nb::module_& data);

}  // namespace covey::python
