#include "data/batch_stream.h"

#include <algorithm>

#include "base/fail.h"
#include "base/paths.h"
#include "base/wording.h"
#include "covey/graph.h"
#include "data/sample_reader.h"
#include "graph/ops/rules.h"

namespace covey {
namespace detail {

BatchStream::BatchStream(std::string name, std::vector<data::Field> fields)
    : name_(std::move(name)), fields_(std::move(fields)) {
  std::ranges::sort(fields_, {}, &data::Field::name);
  if (fields_.empty() || fields_.front().name.empty() ||
      std::ranges::adjacent_find(fields_, {}, &data::Field::name) != fields_.end()) {
    fail<ArgumentError>("{} needs fields, each with a name of its own", name_);
  }
  for (data::Field& field : fields_) field.dtype = graph_dtype(field.dtype);
}

void BatchStream::require_all_fields(const std::vector<std::string>& names) const {
  if (!std::ranges::equal(names, fields_, {}, {}, &data::Field::name)) {
    fail<ArgumentError>("{} takes batches of {}, but was given {}", name_,
                        data::describe_fields(fields_), names.empty() ? "nothing" : join(names));
  }
}

NamedTensors BatchStream::conformed(const NamedTensors& batch) const {
  require_all_fields(keys_of(batch));
  NamedTensors copy;
  std::int64_t rows = kAny;
  for (const data::Field& field : fields_) {
    const Tensor& given = batch.at(field.name);
    copy[field.name] = at_place(fmt::format("{}: \"{}\"", name_, field.name), [&] {
      require_shape("the batch", given.shape(), Shape{rows}.joined(field.shape));
      return given.dtype() == field.dtype ? given.clone() : given.to(field.dtype);
    });
    rows = given.shape()[0];
  }
  return copy;
}

}  // namespace detail

namespace data {

Iterator::Iterator(std::shared_ptr<BatchStream> stream) : stream_(std::move(stream)) {}

const std::vector<Field>& Iterator::fields() const { return stream_->fields(); }

std::optional<NamedTensors> Iterator::next(const WaitOptions& wait) const {
  return stream_->next(Deadline(wait));
}

void Iterator::close() const { stream_->close(); }

NamedValues Iterator::inputs(const Scope& scope) const {
  NamedValues inputs;
  for (const auto& [name, dtype, shape] : fields())
    inputs[name] =
        scope.graph().input(join_path(scope.path(), name), dtype, Shape{kAny}.joined(shape));
  return inputs;
}

}  // namespace data
}  // namespace covey
