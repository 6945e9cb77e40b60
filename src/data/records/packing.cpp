#include "data/records/packing.h"

#include <algorithm>

#include "base/fail.h"
#include "data/records/image_sizes.h"
#include "data/records/manifest.h"
#include "formats/caffe.h"
#include "formats/example.h"
#include "formats/image.h"
#include "formats/storage.h"

namespace covey::data {
namespace {

/// The cell with its elements, and with its file if it is to be stored as one.
Cell prepared(const Cell& cell, const Field& field) {
  const Tensor elements = elements_of(cell, field);
  if (field.shape.is_known() || field.dtype != DType::u8 || !is_grey_or_colour(field.shape))
    return {elements};
  const bool keeps_file = !cell.encoded.empty() && cell.decoding == formats::Decoding();
  return {elements, keeps_file ? cell.encoded : formats::encode_png(elements)};
}

void add_feature(formats::ExampleWriter& writer, const Field& field, const Cell& cell) {
  if (!cell.encoded.empty()) return writer.add_bytes(field.name, cell.encoded);
  const Tensor& values = cell.tensor;
  if (field.dtype == DType::u8) {
    writer.add_bytes(field.name, bytes_of(values));
  } else if (field.dtype == DType::f32) {
    writer.add_floats(field.name, values.values<float>());
  } else {
    writer.add_integers(field.name, values.to(DType::i64).values<std::int64_t>());
  }
  if (field.shape.rank() > 1 || !field.shape.is_known())
    writer.add_integers(shape_feature_of(field.name),
                        {values.shape().begin(), values.shape().end()});
}

}  // namespace

void require_fit_for_datums(const std::vector<Field>& fields) {
  const auto refuse = [&](std::string_view rule) {
    fail<ArgumentError>("a Caffe Datum {}, but the fields are {}; pack to .tfrecord instead", rule,
                        describe_fields(fields));
  };
  if (fields[0].name != kInputField || fields.size() > 2 ||
      (fields.size() == 2 && fields[1].name != kTargetField)) {
    refuse("holds only an input x and a label y");
  }
  if (fields.size() == 2 && (fields[1].dtype != DType::i32 || fields[1].shape.size() != 1))
    refuse("has one integer label");
  const Field& input = fields[0];
  if (input.dtype != DType::u8 && input.dtype != DType::f32) refuse("holds bytes or floats");
  if (input.shape.size() == 0) refuse("cannot be empty");
  if (!input.shape.is_known() && input.shape.rank() != 3) refuse("has sizes for three axes");
}

void require_fit_for_examples(const std::vector<Field>& fields) {
  const std::vector<std::string> names = names_of(fields);
  for (const std::string& name : names) {
    const std::string taken = name == kManifestFeature ? name : shape_feature_of(name);
    if (std::ranges::find(names, taken) != names.end())
      fail<ArgumentError>("the feature \"{}\" is Covey's own; give that field another name", taken);
  }
}

std::string pack_datum(const std::vector<Field>& fields, const Sample& sample,
                       std::string_view manifest) {
  Cell input = prepared(sample[0], fields[0]);
  if (input.tensor.size() == 0) fail<DataError>("\"x\" is empty, which a Datum cannot be");
  // Caffe takes a vector as channels, but three of those would be stored in reverse.
  if (input.tensor.shape().rank() != 3)
    input.tensor = input.tensor.reshape({1, input.tensor.size(), 1});
  std::optional<std::int32_t> label;
  if (fields.size() > 1) label = elements_of(sample[1], fields[1]).values<std::int32_t>()[0];
  return formats::encode_datum(input.tensor, input.encoded, label, manifest);
}

std::string pack_example(const std::vector<Field>& fields, const Sample& sample,
                         std::string_view manifest) {
  formats::ExampleWriter writer;
  for (std::size_t i = 0; i < fields.size(); ++i)
    add_feature(writer, fields[i], prepared(sample[i], fields[i]));
  if (!manifest.empty()) writer.add_bytes(kManifestFeature, manifest);
  return writer.finish();
}

}  // namespace covey::data
