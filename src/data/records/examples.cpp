// TFRecord files of Examples or SequenceExamples as a source.

#include <algorithm>

#include "data/images/decoding.h"
#include "data/records/features.h"
#include "data/records/image_sizes.h"
#include "data/records/manifest.h"
#include "data/records/records.h"

namespace covey::data {
namespace {

using formats::Example;
using Way = Reading::Way;

/// That of the files, if `pack` wrote them. Labels would be mixed up if theirs differed.
std::optional<Manifest> find_manifest(const Shards& shards) {
  std::string found;
  std::int64_t found_at = 0;
  for (const std::int64_t index : shards.firsts()) {
    std::string text;
    shards.try_example(index, [&](const Example& example) {
      if (example.features.contains(kManifestFeature))
        text = require_string(example, kManifestFeature);
    });
    if (text.empty()) continue;
    if (!found.empty() && text != found) {
      fail<DataError>(
          "{} was packed with other fields, classes or scaling than {}; pack shards of one source",
          shards.place_of(index), shards.place_of(found_at));
    }
    found = text;
    found_at = index;
  }
  if (found.empty()) return std::nullopt;
  return at_place(shards.place_of(found_at), [&] { return parse_manifest(found); });
}

/// Chooses by the first record that makes sense. One without an image has to wait for a few more,
/// since its image may only be missing.
FeatureChoice choose_by_first(const Shards& shards, const FeatureRequest& request) {
  constexpr std::size_t kEnough = 10;
  std::vector<FeatureChoice> choices;
  std::string first_problem;
  for (std::int64_t index = 0; index < std::min(shards.size(), kMostTried); ++index) {
    const std::string problem = shards.try_example(index, [&](const Example& example) {
      choices.push_back(choose_features(example, request));
    });
    if (index == 0) first_problem = problem;
    if (!problem.empty()) continue;
    const Way way = choices.back().readings[0].way;
    if (way == Way::image_file || way == Way::image) return choices.back();
    if (choices.size() == kEnough) break;
  }
  if (choices.empty()) throw DataError(first_problem);
  return choices.front();
}

std::string describe(const Reading& reading) {
  std::string_view what = "numbers";
  if (reading.way == Way::image_file) what = "an image file";
  if (reading.way == Way::image) what = "bare pixels";
  if (reading.way == Way::class_name) what = "the name of a class";
  if (reading.way == Way::padded_list || reading.way == Way::sequence) what = "padded with zeros";
  if (reading.way == Way::length) what = "its length";
  return fmt::format("{}: feature \"{}\", {}", describe_fields({reading.field}),
                     join(reading.features, "\", \""), what);
}

class ExampleReader final : public PictureReader {
 public:
  ExampleReader(const std::string& name, std::shared_ptr<const Shards> shards,
                std::optional<Manifest> manifest, FeatureRequest request)
      : PictureReader({name, kTfRecordFormat, shards->size()}),
        shards_(std::move(shards)),
        manifest_(std::move(manifest)),
        request_(std::move(request)) {}

  Sample fetch(const Visit& visit, const Wanted& wanted) const override {
    Sample sample(schema().fields.size());
    shards_->with_example(visit.index, [&](const Example& example) {
      for (std::size_t i = 0; i < sample.size(); ++i) {
        if (wanted[i]) sample[i] = read_cell(readings_[i], example);
      }
    });
    return sample;
  }

  std::string place_of(std::int64_t index) const override { return shards_->place_of(index); }

  Source reinterpreted(const Preprocessing& preprocessing) const override {
    FeatureRequest request = request_;
    request.needs_target = false;
    const auto features = preprocessing.get<RecordFeatures>();
    if (!features.target.empty()) request.target = features.target;
    if (features.shape.rank() > 0) request.shape = features.shape;
    if (const std::int64_t channels = channels_in(preprocessing)) request.channels = channels;
    return with_background_of(preprocessing, Source(std::make_shared<ExampleReader>(
                                                 description().name, shards_, manifest_, request)));
  }

 private:
  Schema make_schema() const override {
    Schema schema;
    schema.warn(shards_->warnings());
    readings_ = manifest_ ? read_as_packed(schema) : read_by_names(schema);
    for (const Reading& reading : readings_) {
      const Field& field = schema.fields.emplace_back(reading.field);
      if (field.name != kInputField) continue;
      schema.is_finite = field.dtype != DType::f32;
      if (is_grey_or_colour(field.shape))
        schema.preprocessing.edit<PictureDecoding>().channels = field.shape[2];
    }
    return schema;
  }

  std::vector<Reading> read_as_packed(Schema& schema) const {
    schema.preprocessing = manifest_->preprocessing;
    std::vector<Reading> readings;
    for (Field field : manifest_->fields) {
      if (field.name == kInputField) field.shape = with_channels(field.shape, request_.channels);
      readings.push_back({field, Way::packed, {field.name}});
    }
    return readings;
  }

  std::vector<Reading> read_by_names(Schema& schema) const {
    FeatureChoice choice = choose_by_first(*shards_, request_);
    at_place(description().name, [&] { measure_features(*shards_, request_, choice); });
    Preprocessing& preprocessing = schema.preprocessing;
    RecordFeatures& features = preprocessing.edit<RecordFeatures>();
    features.shape = request_.shape;
    for (const Reading& reading : choice.readings) {
      schema.notes.push_back(describe(reading));
      if (reading.field.name == kTargetField) {
        preprocessing.classes = reading.classes;
        features.target = reading.features;
      }
      // Other data is then padded to the length that a model was built for.
      const bool is_padded = reading.way == Way::padded_list || reading.way == Way::sequence;
      if (reading.field.name == kInputField && is_padded) features.shape = reading.field.shape;
    }
    if (!choice.left_out.empty()) schema.notes.push_back("no field: " + join(choice.left_out));
    if (features.target.empty() && request_.needs_target)
      schema.notes.emplace_back("no feature has a usual name for a label; set data.target");
    return std::move(choice.readings);
  }

  std::shared_ptr<const Shards> shards_;
  std::optional<Manifest> manifest_;
  FeatureRequest request_;
  /// One for each field. They are set with the schema, under its lock, and read only after it.
  mutable std::vector<Reading> readings_;
};

void refuse_table_options(const std::string& name, const OpenOptions& options) {
  if (options.id.empty() && options.ignore.empty() && options.categorical.empty() &&
      options.numeric.empty() && options.group.empty() && options.time.empty()) {
    return;
  }
  fail<ArgumentError>(
      "{}: id, ignore, categorical, numeric, group and time are for records whose features are "
      "all single numbers or texts, and these are not",
      name);
}

}  // namespace

bool is_tfrecord(const std::filesystem::path& path) {
  return is_present(path) && !is_folder(path) && formats::tfrecord_compression(path).has_value();
}

Source open_tfrecords(const std::string& name, const std::vector<std::filesystem::path>& paths,
                      const OpenOptions& options) {
  if (options.shape.size() <= 0)
    fail<ArgumentError>("shape is {}, but each size must be 1 or more", options.shape);
  auto shards = std::make_shared<const Shards>(paths, options.on_error);
  if (shards->size() == 0) fail<DataError>("{}: there are no records", name);
  std::optional<Manifest> manifest = find_manifest(*shards);
  if (manifest && !options.target.empty() && join(options.target) != kTargetField) {
    fail<ArgumentError>("{}: it was packed with the fields {}, so its target can only be \"y\"",
                        name, describe_fields(manifest->fields));
  }
  if (!manifest) {
    if (std::optional<Source> table = open_as_table(name, shards, options)) return *table;
  }
  refuse_table_options(name, options);
  return Source(std::make_shared<ExampleReader>(
      name, std::move(shards), std::move(manifest),
      FeatureRequest{options.target, options.shape, options.channels}));
}

}  // namespace covey::data
