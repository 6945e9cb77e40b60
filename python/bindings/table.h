#pragma once

#include "conversions.h"
#include "covey/table.h"
#include "covey/trial.h"

namespace covey::python {

class TableLike : public nb::object {
  NB_OBJECT_DEFAULT(TableLike, object, "collections.abc.Mapping[str, typing.Any] | typing.Any",
                    is_anything)
};

/// A `data::ReadColumns`, which takes the GIL.
data::Frame read_columns(const std::filesystem::path& path, const std::string& format);

// Call the others with the GIL held.

bool is_data_frame(PyObject* object);

/// Copies a dict of lists or arrays, a pandas DataFrame or an Arrow stream.
data::Frame to_columns(nb::handle table);
data::Source to_table(nb::handle columns, const data::OpenOptions& options = {});

/// A DataFrame and its targets: as a table, unless they are only finite numbers. With the
/// preprocessing of `training`, as the same kind of source as that.
data::Source from_frame_and_targets(nb::handle table, nb::handle given_targets,
                                    const data::Preprocessing* training);

/// A DataFrame as an array, with its columns in the order that they had in `training`.
Tensor to_tensor_like(nb::handle frame, const data::Preprocessing& training);

void bind_table(nb::module_& data);

/// A DataFrame becomes a table or an array as it did for the model that the trial starts from.
data::Source to_training_source(const SourceLike& given, const Trial& first);

}  // namespace covey::python
