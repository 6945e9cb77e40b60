#include "data/arrays/stored_arrays.h"

#include <algorithm>

#include "base/fail.h"
#include "base/integers.h"
#include "base/quota.h"
#include "base/wording.h"
#include "data/arrays/arrays.h"

namespace covey::data {
namespace {

using formats::ArrayLayout;

std::int64_t count_in(const ArrayLayout& layout) {
  return layout.shape.rank() == 0 ? 1 : layout.shape[0];
}

std::int64_t sample_bytes(const ArrayLayout& layout) {
  return layout.shape.slice(1).size() * static_cast<std::int64_t>(layout.format.bytes);
}

void read_exactly(const StoredArray& array, std::int64_t offset, std::byte* to, std::size_t count) {
  if (array.storage->read(array.offset + offset, {to, count}) < count)
    fail<DataError>("the file was cut short after it was opened");
}

/// Samples of a row-major array, in the type that `read_array` gives.
Tensor read_rows(const StoredArray& array, std::int64_t first, std::int64_t count) {
  const std::int64_t bytes = sample_bytes(array.layout);
  Tensor raw = Tensor::uninitialized(DType::u8, {count * bytes});
  read_exactly(array, first * bytes, raw.mutable_bytes(), raw.byte_size());
  return formats::decode_elements(raw, array.layout.format, array.layout.shape.with(0, count));
}

Pieces blocks_of(const ArrayLayout& layout, std::int64_t memory_bytes) {
  const std::int64_t bytes = std::min(memory_bytes, formats::Spool::kUsualMemory);
  return {count_in(layout), std::max<std::int64_t>(1, bytes / sample_bytes(layout))};
}

/// In a column-major array a sample's elements lie far apart, but a block of samples has a run of
/// bytes for each.
StoredArray transposed(const StoredArray& array, std::int64_t memory_bytes) {
  const ArrayLayout& layout = array.layout;
  const auto element_bytes = static_cast<std::int64_t>(layout.format.bytes);
  auto spool = std::make_shared<formats::Spool>(memory_bytes);
  spool->reserve(layout.byte_size());
  const Pieces blocks = blocks_of(layout, memory_bytes);
  for (std::int64_t block = 0; block < blocks.count(); ++block) {
    const ArrayLayout part{layout.format, layout.shape.with(0, blocks.length(block)), true};
    const std::int64_t run = blocks.length(block) * element_bytes;
    Tensor raw = Tensor::uninitialized(DType::u8, {part.byte_size()});
    for (std::int64_t column = 0; column * run < raw.size(); ++column) {
      read_exactly(array, (column * blocks.total + blocks.first(block)) * element_bytes,
                   raw.mutable_bytes() + column * run, run);
    }
    spool->append(bytes_of(formats::to_row_major(raw, part)));
  }
  return {{layout.format, layout.shape}, spool};
}

/// One sample that decides a field as the whole array would.
Tensor probe_of(std::string_view name, const StoredArray& array) {
  const ArrayLayout& layout = array.layout;
  if (layout.shape.rank() == 0 || layout.shape.size() == 0) return {DType::f32, layout.shape};
  Tensor probe(read_rows(array, 0, 1).dtype(), layout.shape.with(0, 1));
  if (name != kTargetField || probe.dtype() != DType::u8) return probe;
  // Bytes are flags, not pixels, if none is above 1.
  std::uint8_t& highest = probe.mutable_values<std::uint8_t>()[0];
  const Pieces blocks = blocks_of(layout, std::int64_t{1} << 20);
  for (std::int64_t block = 0; block < blocks.count() && highest <= 1; ++block) {
    const Tensor rows = read_rows(array, blocks.first(block), blocks.length(block));
    highest = std::ranges::max(rows.values<std::uint8_t>());
  }
  return probe;
}

class StoredArrayReader final : public SampleReader {
 public:
  StoredArrayReader(Description described, std::vector<StoredArray> arrays, Schema schema)
      : SampleReader(std::move(described)),
        arrays_(std::move(arrays)),
        schema_(std::move(schema)) {}

  void read(const Visit& visit, std::span<std::byte* const> destinations) const override {
    at_sample(*this, visit.index, [&] {
      for (std::size_t i = 0; i < arrays_.size(); ++i) {
        if (destinations[i] != nullptr) read_one(i, visit.index, destinations[i]);
      }
    });
  }

 private:
  void read_one(std::size_t field, std::int64_t index, std::byte* destination) const {
    const StoredArray& array = arrays_[field];
    const DType dtype = schema_.fields[field].dtype;
    formats::ElementFormat format = array.layout.format;
    format.big_endian = format.big_endian && format.bytes > 1;
    if (format == formats::element_format(dtype) && dtype != DType::boolean) {
      const std::int64_t bytes = sample_bytes(array.layout);
      return read_exactly(array, index * bytes, destination, bytes);
    }
    const Tensor values = read_rows(array, index, 1).to(dtype);
    std::copy_n(values.bytes(), values.byte_size(), destination);
  }

  Schema make_schema() const override { return schema_; }

  std::vector<StoredArray> arrays_;
  Schema schema_;
};

}  // namespace

StoredArray store_array(formats::ByteStream& stream, const ArrayLayout& layout,
                        const std::filesystem::path& plain_file, std::int64_t memory_bytes) {
  layout.require_room(stream.capacity());
  if (layout.shape.size() > 0)
    check_memory("one sample", static_cast<double>(sample_bytes(layout)), machine_memory());
  StoredArray array{layout};
  if (plain_file.empty()) {
    auto spool = std::make_shared<formats::Spool>(memory_bytes);
    spool->reserve(layout.byte_size());
    spool->append(stream, layout.byte_size());
    stream.require_end(layout.describe());
    array.storage = spool;
  } else {
    array.storage = std::make_shared<formats::FileStorage>(plain_file);
    array.offset = stream.position();
  }
  const std::int64_t held = array.storage->size() - array.offset;
  layout.require_room(static_cast<double>(held));
  if (held > layout.byte_size())
    fail<DataError>("the file is damaged: more bytes follow {}", layout.describe());
  const bool is_scattered = layout.is_column_major && layout.shape.rank() > 1 && held > 0;
  return is_scattered ? transposed(array, memory_bytes) : array;
}

std::vector<Field> fields_of(const StoredArrays& arrays, const std::string& name) {
  NamedTensors probes;
  for (const auto& entry : arrays)
    probes[entry.first] = at_place(name, [&] { return probe_of(entry.first, entry.second); });
  return make_array_source(probes, name, kArraysFormat).fields();
}

Source make_stored_source(const StoredArrays& arrays, Schema schema, const std::string& name,
                          const Format& format) {
  const std::int64_t size = count_in(arrays.begin()->second.layout);
  if (names_of(schema.fields) != keys_of(arrays) || size == 0) {
    fail<DataError>("{}: it was packed with {}, but now has {} of {}", name,
                    describe_fields(schema.fields), count_of(size, "sample"),
                    join(keys_of(arrays)));
  }
  std::vector<StoredArray> ordered;
  for (const Field& field : schema.fields) {
    const ArrayLayout& layout = ordered.emplace_back(arrays.at(field.name)).layout;
    if (layout.shape.rank() == 0 || layout.shape.slice(1).size() != field.shape.size()) {
      fail<DataError>("{}: it was packed with {}, but that is now {}", name,
                      describe_fields({field}), layout.describe());
    }
    if (layout.shape[0] != size) {
      fail<DataError>(
          "{}: \"{}\" has {} samples, but \"{}\" has {}; all need an entry for each sample", name,
          schema.fields[0].name, size, field.name, layout.shape[0]);
    }
  }
  return Source(std::make_shared<StoredArrayReader>(SampleReader::Description{name, format, size},
                                                    std::move(ordered), std::move(schema)));
}

}  // namespace covey::data
