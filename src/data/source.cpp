#include <algorithm>
#include <atomic>

#include "base/fail.h"
#include "base/integers.h"
#include "base/random.h"
#include "base/wording.h"
#include "base/workers.h"
#include "data/modality.h"
#include "data/sequences.h"

namespace covey::data {
namespace {

void require_known_size(const Source& source, const Field& field) {
  if (field.shape.is_known()) return;
  if (is_sequence(field)) {
    fail<DataError>(
        "{}: \"{}\" has a length of its own in each sample, but here all must have one size",
        name_of(source), field.name);
  }
  fail<DataError>(
      "{}: its samples differ in size (\"{}\" has shape {}); set image_size, such as [224, 224]",
      name_of(source), field.name, field.shape);
}

}  // namespace

Source::Source(std::shared_ptr<const SampleReader> reader) : reader_(std::move(reader)) {}

std::int64_t Source::size() const { return reader_->description().size; }
const std::vector<Field>& Source::fields() const { return reader_->schema().fields; }
const std::string& Source::format() const { return reader_->format_name(); }
const std::vector<std::string>& Source::classes() const { return preprocessing_of(*this).classes; }
const std::vector<std::string>& Source::notes() const { return reader_->schema().notes; }
const std::vector<std::string>& Source::warnings() const { return reader_->schema().warnings; }

std::vector<std::string> named_warnings(const Source& source) {
  std::vector<std::string> lines;
  for (const std::string& warning : source.warnings()) {
    const bool is_named = warning.starts_with(name_of(source) + ":");
    lines.push_back(printable(is_named ? warning : name_of(source) + ": " + warning));
  }
  return lines;
}

std::vector<std::string> plain_notes(const Source& source) {
  std::vector<std::string> lines;
  for (const std::string& note : source.notes()) {
    if (std::ranges::count(source.warnings(), note) == 0) lines.push_back(printable(note));
  }
  return lines;
}

NamedTensors Source::read(std::int64_t first, std::int64_t count) const {
  return read_samples(*this, first, count, names_of(fields()));
}

void require_known_sizes(const Source& source) {
  for (const Field& field : source.fields()) require_known_size(source, field);
}

void require_batches(const Source& source) {
  for (const Field& field : source.fields()) {
    if (!is_sequence(field)) require_known_size(source, field);
  }
}

NamedTensors read_sample(const Source& source, const Visit& visit) {
  const std::vector<Field>& fields = source.fields();
  const Sample sample = source.reader().fetch(visit, Wanted(fields.size(), true));
  NamedTensors tensors;
  at_sample(source.reader(), visit.index, [&] {
    for (std::size_t i = 0; i < fields.size(); ++i)
      tensors[fields[i].name] = elements_of(sample[i], fields[i]);
  });
  return tensors;
}

NamedTensors read_samples(const Source& source, std::span<const Visit> visits,
                          const std::vector<std::string>& names, const Pool* pool) {
  const auto names_sequence = [&](const std::string& name) {
    const Field& field = require_field(source, name);
    if (!is_sequence(field)) require_known_size(source, field);
    return is_sequence(field);
  };
  if (std::ranges::count_if(names, names_sequence) > 0)
    return read_padded_samples(source, visits, names, pool);
  const std::vector<Field>& fields = source.fields();
  NamedTensors batch;
  std::vector<std::byte*> starts(fields.size());
  std::vector<std::size_t> strides(fields.size());
  for (const std::string& name : names) {
    const Field& field = require_field(source, name);
    batch[name] = Tensor::uninitialized(field.dtype, Shape{std::ssize(visits)}.joined(field.shape));
    starts[&field - fields.data()] = batch[name].mutable_bytes();
    strides[&field - fields.data()] = byte_size(field);
  }
  const auto read_range = [&](std::int64_t first, std::int64_t end) {
    std::vector<std::byte*> destinations(fields.size());
    for (std::int64_t row = first; row < end; ++row) {
      for (std::size_t i = 0; i < fields.size(); ++i)
        destinations[i] = starts[i] + row * strides[i];
      source.reader().read(visits[row], destinations);
    }
  };
  if (pool == nullptr || pool->workers() == 1 || source.reader().schema().is_cheap) {
    read_range(0, std::ssize(visits));
  } else {
    const Pieces pieces =
        Pieces::even(std::ssize(visits), std::ssize(visits) / (8 * std::int64_t{pool->workers()}));
    pool->state().for_each_tile(pieces.count(), [&](std::int64_t piece, int) {
      read_range(pieces.first(piece), pieces.end(piece));
    });
  }
  return batch;
}

NamedTensors read_samples(const Source& source, std::int64_t first, std::int64_t count,
                          const std::vector<std::string>& names, const Pool* pool) {
  if (first < 0 || count < 0 || count > source.size() - first) {
    fail<ArgumentError>("{}: has {}, so not {} from sample {} on", name_of(source),
                        count_of(source.size(), "sample"), count, first);
  }
  std::vector<Visit> visits(count);
  for (Visit& visit : visits) visit.index = first++;
  return read_samples(source, visits, names, pool);
}

Tensor read_field(const Source& source, const Field& field, std::int64_t first,
                  std::int64_t count) {
  return read_samples(source, first, count, {field.name}).at(field.name);
}

std::uint64_t checksum_of(const Source& source, const Pool& pool) {
  std::uint64_t key = derive_key(0, describe_fields(source.fields()));
  for (const std::string& name : source.classes()) key = derive_key(key, name);
  std::atomic<std::uint64_t> total = 0;
  const Pieces pieces{source.size(), 256};
  pool.state().for_each_tile(pieces.count(), [&](std::int64_t piece, int) {
    const std::int64_t first = pieces.first(piece);
    std::uint64_t part = derive_key(key, first);
    for (std::int64_t index = first; index < first + pieces.length(piece); ++index)
      part = derive_key(part, source.reader().checksum_of(index));
    total += part;
  });
  return total;
}

std::vector<std::string> names_of(const std::vector<Field>& fields) {
  std::vector<std::string> names(fields.size());
  std::ranges::transform(fields, names.begin(), &Field::name);
  return names;
}

const Field* find_field(const Source& source, std::string_view name) {
  const auto found = std::ranges::find(source.fields(), name, &Field::name);
  return found == source.fields().end() ? nullptr : &*found;
}

const Field& require_field(const Source& source, std::string_view name) {
  if (const Field* field = find_field(source, name)) return *field;
  for (const Modality* modality : modalities()) {
    if (name == kTargetField && modality->explain_missing_targets != nullptr)
      modality->explain_missing_targets(source);
  }
  fail<DataError>(
      "{}: has no field \"{}\", only {}; save the inputs as x and the targets as y, with a file "
      "for each split",
      name_of(source), name, describe_fields(source.fields()));
}

std::string describe_fields(const std::vector<Field>& fields) {
  std::vector<std::string> parts;
  parts.reserve(fields.size());
  for (const Field& field : fields)
    parts.push_back(fmt::format("{} {} {}", field.name, field.dtype, field.shape));
  return join(parts);
}

}  // namespace covey::data
