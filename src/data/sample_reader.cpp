#include "data/sample_reader.h"

#include <algorithm>

#include "base/axis.h"
#include "base/checksum.h"
#include "base/fail.h"
#include "formats/image.h"

namespace covey {
namespace detail {

const data::Schema& SampleReader::schema() const {
  if (!has_schema_) {
    const std::scoped_lock lock(mutex_);
    if (!schema_) schema_ = make_schema();
    has_schema_ = true;
  }
  return *schema_;
}

void SampleReader::read(const data::Visit& visit, std::span<std::byte* const> destinations) const {
  data::Wanted wanted(destinations.size());
  for (std::size_t i = 0; i < wanted.size(); ++i) wanted[i] = destinations[i] != nullptr;
  const data::Sample sample = fetch(visit, wanted);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (!wanted[i]) continue;
    const Tensor tensor = data::at_sample(
        *this, visit.index, [&] { return elements_of(sample[i], schema().fields[i]); });
    std::copy_n(tensor.bytes(), tensor.byte_size(), destinations[i]);
  }
}

data::Sample SampleReader::fetch(const data::Visit& visit, const data::Wanted& wanted) const {
  const std::vector<data::Field>& fields = schema().fields;
  data::Sample sample(fields.size());
  std::vector<std::byte*> destinations(fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (!wanted[i]) continue;
    sample[i].tensor = Tensor::uninitialized(fields[i].dtype, fields[i].shape);
    destinations[i] = sample[i].tensor.mutable_bytes();
  }
  read(visit, destinations);
  return sample;
}

std::uint32_t SampleReader::checksum_of(std::int64_t index) const {
  std::uint32_t checksum = 0;
  for (const data::Cell& cell : fetch({index}, data::Wanted(schema().fields.size(), true)))
    checksum = crc32c(cell.encoded.empty() ? bytes_of(cell.tensor) : cell.encoded, checksum);
  return checksum;
}

std::string SampleReader::place_of(std::int64_t index) const {
  return fmt::format("{}: sample {}", description_.name, number_of(index));
}

data::Source SampleReader::reinterpreted(const data::Preprocessing&) const {
  return data::Source(shared_from_this());
}

data::Source SampleReader::in_first_edition() const { return data::Source(shared_from_this()); }

}  // namespace detail

namespace data {

DerivedReader::DerivedReader(const Source& inner, std::int64_t size)
    : SampleReader({name_of(inner), format_of(inner), size}), inner_(inner) {}

std::uint32_t DerivedReader::checksum_of(std::int64_t index) const {
  return inner_.reader().checksum_of(inner_index(index));
}

std::int64_t DerivedReader::number_of(std::int64_t index) const {
  return inner_.reader().number_of(inner_index(index));
}

std::string DerivedReader::place_of(std::int64_t index) const {
  return inner_.reader().place_of(inner_index(index));
}

Tensor elements_of(const Cell& cell, const Field& field) {
  Tensor tensor = cell.encoded.empty()
                      ? cell.tensor
                      : formats::decode_image(cell.encoded, field.shape[-1], cell.decoding);
  if (tensor.dtype() != field.dtype || !compatible(tensor.shape(), field.shape)) {
    fail<DataError>("\"{}\" is {} {}, but that of other samples is {} {}", field.name,
                    tensor.dtype(), tensor.shape(), field.dtype, field.shape);
  }
  return tensor;
}

}  // namespace data
}  // namespace covey
