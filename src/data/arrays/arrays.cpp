#include <algorithm>
#include <cstring>

#include "base/fail.h"
#include "data/arrays/arrays.h"
#include "data/sample_reader.h"
#include "graph/ops/rules.h"

namespace covey::data {
namespace {

class ArrayReader final : public SampleReader {
 public:
  ArrayReader(Description described, std::vector<Field> fields, std::vector<Tensor> arrays)
      : SampleReader(std::move(described)), fields_(std::move(fields)), arrays_(std::move(arrays)) {
    for (const Field& field : fields_) sample_bytes_.push_back(byte_size(field));
  }

  void read(const Visit& visit, std::span<std::byte* const> destinations) const override {
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      if (destinations[i] == nullptr) continue;
      std::memcpy(destinations[i], arrays_[i].bytes() + visit.index * sample_bytes_[i],
                  sample_bytes_[i]);
    }
  }

 private:
  Schema make_schema() const override { return {.fields = fields_, .is_cheap = true}; }

  std::vector<Field> fields_;
  std::vector<Tensor> arrays_;
  std::vector<std::size_t> sample_bytes_;
};

}  // namespace

Tensor normalized(std::string_view name, const Tensor& array) {
  const Shape& shape = array.shape();
  if (shape.rank() == 0) fail<DataError>("it is one number, not an entry for each sample");
  if (shape.size() == 0) fail<DataError>("it is empty: its shape is {}", shape);
  if (array.dtype() != DType::u8) return array.to(graph_dtype(array.dtype()));
  const bool is_flags = name == kTargetField && std::ranges::max(array.values<std::uint8_t>()) <= 1;
  if (is_flags || shape.slice(1).size() == 1) return array.to(DType::i32);
  return shape.rank() == 3 ? array.reshape(shape.joined({1})) : array;
}

Source make_array_source(const NamedTensors& arrays, const std::string& name,
                         const Format& format) {
  if (arrays.empty()) fail<DataError>("{}: there are none", name);
  SampleReader::Description description{.name = name, .format = format};
  std::vector<Field> fields;
  std::vector<Tensor> stored;
  for (const auto& entry : arrays) {
    const Tensor array = at_place(fmt::format("{}: \"{}\"", name, entry.first),
                                  [&] { return normalized(entry.first, entry.second); });
    if (!stored.empty() && array.shape()[0] != description.size) {
      fail<DataError>(
          "{}: \"{}\" has {} samples, but \"{}\" has {}; all need an entry for each sample", name,
          fields[0].name, description.size, entry.first, array.shape()[0]);
    }
    description.size = array.shape()[0];
    fields.push_back({entry.first, array.dtype(), array.shape().slice(1)});
    stored.push_back(array);
  }
  return Source(
      std::make_shared<ArrayReader>(std::move(description), std::move(fields), std::move(stored)));
}

Source from_arrays(const NamedTensors& arrays) {
  return make_array_source(arrays, "the arrays", kArraysFormat);
}

Source from_arrays(const Tensor& x, const Tensor& y) { return from_arrays({{"x", x}, {"y", y}}); }

}  // namespace covey::data
