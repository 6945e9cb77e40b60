// Sources whose samples come from, or pass through, a user's function.

#include <algorithm>
#include <set>

#include "base/bounds.h"
#include "base/fail.h"
#include "base/wording.h"
#include "data/lineage.h"
#include "graph/ops/rules.h"

namespace covey::data {
namespace {

std::vector<Field> fields_of(const NamedTensors& sample) {
  if (sample.empty()) fail<DataError>("it has no fields");
  std::vector<Field> fields;
  for (const auto& entry : sample) {
    const Tensor batch = at_place(fmt::format("\"{}\"", entry.first), [&] {
      return normalized(entry.first, entry.second.reshape(Shape{1}.joined(entry.second.shape())));
    });
    fields.push_back({entry.first, batch.dtype(), batch.shape().slice(1)});
  }
  return fields;
}

/// In the types of `fields`, and with the channel axis that they may have. Shapes are checked by
/// whoever takes the cells.
Sample as_cells(const NamedTensors& given, const std::vector<Field>& fields) {
  if (keys_of(given) != names_of(fields))
    fail<DataError>("it has the fields {}, but other samples have {}", join(keys_of(given)),
                    join(names_of(fields)));
  Sample sample;
  for (const Field& field : fields) {
    Tensor tensor = at_place(fmt::format("\"{}\"", field.name),
                             [&] { return given.at(field.name).to(field.dtype); });
    if (tensor.shape().rank() + 1 == field.shape.rank() && field.shape[-1] == 1)
      tensor = tensor.reshape(tensor.shape().joined({1}));
    sample.push_back({tensor});
  }
  return sample;
}

class FunctionReader final : public SampleReader {
 public:
  FunctionReader(std::int64_t size, SampleFunction get, std::vector<Field> fields)
      : SampleReader({"the function's samples", kFunctionFormat, size}),
        get_(std::move(get)),
        fields_(std::move(fields)) {
    if (fields_.empty()) fields_ = at_sample(*this, 0, [&] { return fields_of(get_(0)); });
    std::ranges::sort(fields_, {}, &Field::name);
    for (Field& field : fields_) field.dtype = graph_dtype(field.dtype);
  }

  Sample fetch(const Visit& visit, const Wanted&) const override {
    return at_sample(*this, visit.index, [&] { return as_cells(get_(visit.index), fields_); });
  }

 private:
  Schema make_schema() const override { return {fields_}; }

  SampleFunction get_;
  std::vector<Field> fields_;
};

bool same_elements(const Tensor& a, const Tensor& b) {
  return a.size() == b.size() &&
         std::ranges::equal(a.to(DType::f64).values<double>(), b.to(DType::f64).values<double>());
}

/// Whether `function` leaves "y" as it is in a sample of each named class, or in a few samples of
/// scaled numbers. Only then do the names and the scaling still hold.
bool keeps_targets(const Source& source, const MapFunction& function) {
  constexpr std::int64_t kNumbersTried = 8;
  const std::string name(kTargetField);
  const Field* target = find_field(source, name);
  const bool has_classes = !source.classes().empty();
  if (target == nullptr || (!has_classes && preprocessing_of(source).target_means.empty()))
    return false;
  std::set<double> tried;
  const std::size_t enough = has_classes ? source.classes().size() : kNumbersTried;
  for (std::int64_t index = 0; index < source.size() && tried.size() < enough; ++index) {
    const Tensor y = read_field(source, *target, index, 1);
    if (!tried.insert(has_classes ? y.item() : static_cast<double>(index)).second) continue;
    const NamedTensors after =
        at_sample(source.reader(), index, [&] { return function(read_sample(source, {index})); });
    if (!after.contains(name) || !same_elements(y, after.at(name))) return false;
  }
  return true;
}

class MappedReader final : public DerivedReader {
 public:
  MappedReader(const Source& source, MapFunction function, Schema schema)
      : DerivedReader(source), function_(std::move(function)), own_(std::move(schema)) {}

  /// Finds the schema by calling `function` on the first sample.
  static Source make(const Source& source, const MapFunction& function) {
    const Schema& inner = source.reader().schema();
    const NamedTensors before = read_sample(source, {0});
    const NamedTensors after =
        at_sample(source.reader(), 0, [&] { return function(read_sample(source, {0})); });
    Schema schema{.fields = at_sample(source.reader(), 0, [&] { return fields_of(after); }),
                  .notes = inner.notes,
                  .is_random = inner.is_random,
                  .transforms = inner.transforms,
                  .warnings = inner.warnings};
    // A shape that the function leaves as it is in the first sample is taken to be left so in all.
    for (Field& field : schema.fields) {
      const Field* was = find_field(source, field.name);
      if (was == nullptr || before.at(field.name).shape() != field.shape) continue;
      field.shape = was->shape;
    }
    if (keeps_targets(source, function)) schema.preprocessing = inner.preprocessing.of_targets();
    schema.preprocessing.mean_weight = inner.preprocessing.mean_weight;
    schema.preprocessing.before_map = std::make_shared<Preprocessing>(inner.preprocessing);
    return Source(std::make_shared<MappedReader>(source, function, std::move(schema)));
  }

  Sample fetch(const Visit& visit, const Wanted&) const override {
    const NamedTensors given = read_sample(inner(), visit);
    return at_sample(*this, visit.index, [&] { return as_cells(function_(given), own_.fields); });
  }

  /// Of what the function gives, which is all that can be known of it.
  std::uint32_t checksum_of(std::int64_t index) const override {
    return SampleReader::checksum_of(index);  // NOLINT(bugprone-parent-virtual-call)
  }

  Source subset(IndexList indices) const override {
    return make(inner().reader().subset(std::move(indices)), function_);
  }

  Source reinterpreted(const Preprocessing& preprocessing) const override {
    if (!preprocessing.before_map) return Source(shared_from_this());
    return make(prepared(inner(), *preprocessing.before_map), function_);
  }

 private:
  Source over(const Source& other) const override { return make(other, function_); }
  Schema make_schema() const override { return own_; }

  MapFunction function_;
  Schema own_;
};

}  // namespace

bool is_mapped(const Source& source) {
  return any_reader(source, [](const SampleReader& reader) {
    return dynamic_cast<const MappedReader*>(&reader) != nullptr;
  });
}

Source from_function(std::int64_t size, const SampleFunction& get,
                     const std::vector<Field>& fields) {
  Bounds{.low = 1}.check("size", size);
  if (!get) fail<ArgumentError>("from_function needs a function");
  return Source(std::make_shared<FunctionReader>(size, get, fields));
}

Source Source::map(const MapFunction& function) const {
  if (!function) fail<ArgumentError>("map needs a function");
  return MappedReader::make(*this, function);
}

}  // namespace covey::data
