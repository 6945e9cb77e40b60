// An LMDB of Caffe's Datums as a source.

#include <algorithm>

#include "data/images/decoding.h"
#include "data/records/damage.h"
#include "data/records/image_sizes.h"
#include "data/records/manifest.h"
#include "data/records/records.h"
#include "formats/caffe.h"
#include "formats/image.h"
#include "formats/lmdb.h"

namespace covey::data {
namespace {

/// What all readings of one database share.
struct Database {
  Database(const std::filesystem::path& path, OnError on_error)
      : name(path.string()), damage(on_error), file(path, [&](const std::string& problem) {
          damage.report(problem, "what could not be reached was given up");
        }) {}

  /// Calls `use` with a record's Datum. Whatever seems wrong may be a writer's doing.
  template <class Use>
  void with_datum(std::int64_t index, const Use& use) const {
    try {
      const std::string bytes = file.read(index);
      use(formats::parse_datum(bytes), bytes);
    } catch (const DataError&) {
      file.require_unchanged();
      throw;
    }
    file.require_unchanged();
  }

  /// The same, but returns what is wrong with the record, if anything.
  template <class Use>
  std::optional<std::string> try_datum(std::int64_t index, const Use& use) const {
    try {
      with_datum(index, use);
      return std::nullopt;
    } catch (const DataError& error) {
      file.require_unchanged();
      return error.what();
    }
  }

  std::string name;
  DamageLog damage;
  formats::LmdbFile file;
  std::optional<Manifest> manifest;
};

/// Throws unless one of the first records is a Datum, and returns the manifest if that has one.
std::optional<Manifest> find_first_datum(const Database& database) {
  if (database.file.size() == 0) fail<DataError>("this LMDB holds no records");
  std::string comment;
  std::string first_problem;
  for (std::int64_t index = 0; index < std::min(database.file.size(), kMostTried); ++index) {
    const auto problem = database.try_datum(
        index, [&](const formats::Datum& datum, std::string_view) { comment = datum.comment; });
    if (!problem)
      return is_manifest(comment) ? std::optional(parse_manifest(comment)) : std::nullopt;
    if (index == 0) first_problem = *problem;
  }
  fail<DataError>(
      "this LMDB has {}, but no Caffe Datums (record 0: {}); read other values with your own code "
      "and data.from_function",
      count_of(database.file.size(), "record"), first_problem);
}

/// The fields that fit all sound Datums. The others are refused when they are read.
class DatumSurvey {
 public:
  DatumSurvey(const Database& database, std::int64_t channels) : shape_(channels) {
    for (std::int64_t index = 0; index < database.file.size(); ++index) {
      if (has_label_ && shape_.is_settled()) break;
      if (has_label_ && starts_as_the_last(database.file, index)) continue;
      const auto problem = database.try_datum(
          index, [&](const formats::Datum& datum, std::string_view bytes) { add(datum, bytes); });
      if (problem && index == 0) first_problem_ = *problem;
    }
    if (!dtype_) fail<DataError>("none of its images can be read (record 0: {})", first_problem_);
  }

  std::vector<Field> fields() const {
    std::vector<Field> fields = {{std::string(kInputField), *dtype_, shape_.shape()}};
    if (has_label_) fields.push_back({std::string(kTargetField), DType::i32, {}});
    return fields;
  }

 private:
  void add(const formats::Datum& datum, std::string_view bytes) {
    shape_.add(datum.is_encoded ? formats::image_shape(datum.data) : datum.shape);
    if (!dtype_) dtype_ = datum.data.empty() ? DType::f32 : DType::u8;
    has_label_ = has_label_ || datum.label;
    // The three sizes come first, and take at least two bytes each.
    const bool is_raw = !datum.is_encoded && !datum.data.empty();
    sizes_ = is_raw ? bytes.substr(0, datum.data.data() - bytes.data()) : "";
    if (!sizes_.starts_with('\x08') || sizes_.size() < 8) sizes_.clear();
  }

  /// Spares reading all pixels of a large database only to learn their sizes.
  bool starts_as_the_last(const formats::LmdbFile& file, std::int64_t index) const {
    try {
      return !sizes_.empty() && file.read(index, std::ssize(sizes_)) == sizes_;
    } catch (const DataError&) {
      return false;
    }
  }

  CommonShape shape_;
  std::optional<DType> dtype_;
  bool has_label_ = false;
  /// What came before the pixels of the last Datum.
  std::string sizes_;
  std::string first_problem_;
};

class DatumReader final : public PictureReader {
 public:
  DatumReader(std::shared_ptr<const Database> database, std::int64_t channels)
      : PictureReader({database->name, kLmdbFormat, database->file.size()}),
        database_(std::move(database)),
        channels_(channels) {}

  Sample fetch(const Visit& visit, const Wanted& wanted) const override {
    const std::vector<Field>& fields = schema().fields;
    Sample sample(fields.size());
    at_sample(*this, visit.index, [&] {
      database_->with_datum(visit.index, [&](const formats::Datum& datum, std::string_view) {
        if (wanted[0]) sample[0] = input_of(datum, fields[0]);
        // Some writers leave out a label of 0.
        if (fields.size() > 1 && wanted[1])
          sample[1].tensor = Tensor(fields[1].shape, {datum.label.value_or(0)});
      });
    });
    return sample;
  }

  std::string place_of(std::int64_t index) const override {
    return fmt::format("{}: record {} at byte {}", description().name, index,
                       database_->file.offset_of(index));
  }

  Source reinterpreted(const Preprocessing& preprocessing) const override {
    const std::int64_t channels = channels_in(preprocessing);
    const bool fits = channels == 0 || channels == channels_;
    return with_background_of(
        preprocessing, Source(fits ? shared_from_this()
                                   : std::make_shared<const DatumReader>(database_, channels)));
  }

 private:
  static Cell input_of(const formats::Datum& datum, const Field& field) {
    if (datum.is_encoded) {
      if (field.dtype != DType::u8 || !is_grey_or_colour(field.shape))
        fail<DataError>("it holds an image file, but others hold {} {}", field.dtype, field.shape);
      return {.encoded = std::string(datum.data)};
    }
    Tensor pixels = in_channels_of(field, formats::datum_pixels(datum));
    if (field.shape.rank() != 3 && pixels.size() == field.shape.size())
      pixels = pixels.reshape(field.shape);
    return {elements_of({pixels}, field)};
  }

  Schema make_schema() const override {
    Schema schema;
    schema.warn(database_->damage.warnings());
    if (database_->manifest) {
      schema.fields = database_->manifest->fields;
      schema.preprocessing = database_->manifest->preprocessing;
    } else {
      schema.fields =
          at_place(description().name, [&] { return DatumSurvey(*database_, channels_).fields(); });
      if (schema.fields.size() == 1) schema.notes.emplace_back("no Datum has a label");
    }
    Field& input = schema.fields[0];
    input.shape = with_channels(input.shape, channels_);
    if (is_grey_or_colour(input.shape))
      schema.preprocessing.edit<PictureDecoding>().channels = input.shape[2];
    schema.is_finite = input.dtype == DType::u8;
    return schema;
  }

  std::shared_ptr<const Database> database_;
  std::int64_t channels_;
};

bool fits_datums(const std::vector<Field>& fields) {
  if (fields[0].name != kInputField || fields.size() > 2) return false;
  return fields.size() == 1 || (fields[1].dtype == DType::i32 && fields[1].shape.size() == 1);
}

}  // namespace

bool is_lmdb(const std::filesystem::path& path) {
  if (is_folder(path)) return is_present(formats::lmdb_data_file(path));
  return is_present(path) && formats::is_lmdb(InputFile(path).head(formats::kLmdbMagicBytes));
}

Source open_lmdb(const std::filesystem::path& path, const OpenOptions& options) {
  std::shared_ptr<Database> database;
  try {
    database = std::make_shared<Database>(path, options.on_error);
    database->manifest = find_first_datum(*database);
    if (database->manifest && !fits_datums(database->manifest->fields))
      fail<DataError>("the description of its fields is damaged");
  } catch (DataError& error) {
    error.add_context(path.string());
    throw;
  }
  return Source(std::make_shared<DatumReader>(std::move(database), options.channels));
}

std::optional<Source> try_lmdb(const Location& location) {
  if (location.kind == Location::Kind::pattern || !is_lmdb(location.path)) return std::nullopt;
  return open_lmdb(location.path, location.options);
}

}  // namespace covey::data
