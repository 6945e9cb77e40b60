#include "covey/pack.h"

#include <algorithm>
#include <chrono>

#include "base/fail.h"
#include "base/wording.h"
#include "base/workers.h"
#include "data/records/image_sizes.h"
#include "data/records/manifest.h"
#include "data/sample_keys.h"
#include "data/tables/coding.h"
#include "formats/caffe.h"
#include "formats/example.h"
#include "formats/image.h"
#include "formats/lmdb.h"
#include "formats/npy.h"
#include "formats/npz.h"
#include "formats/tfrecord.h"

namespace covey::data {
namespace {

/// One pass over a source, in rounds: its samples are encoded in parallel and written in order.
class Pass {
 public:
  /// `manifest` is empty but for the first record.
  using Encode = std::function<std::string(const Sample& sample, std::string_view manifest)>;
  using Write = std::function<void(std::string bytes)>;

  Pass(const Source& source, const ReadOptions& options, const WaitOptions& wait)
      : source_(source),
        manifest_(encode_manifest(source)),
        pool_(resolve_pool(options.pool, "threads", options.threads)),
        wait_(wait) {}

  const Source& source() const { return source_; }
  const std::string& manifest() const { return manifest_; }

  void run(const Encode& encode, const Write& write) const {
    const Wanted all(source_.fields().size(), true);
    const SampleReader& reader = source_.reader();
    std::vector<std::string> round(pool_.workers());
    for (std::int64_t first = 0; first < source_.size();) {
      check_limits();
      const Clock::time_point start = Clock::now();
      const std::int64_t count = std::min(std::ssize(round), source_.size() - first);
      pool_.state().for_each_tile(count, [&](std::int64_t tile, int) {
        const std::int64_t index = first + tile;
        const Sample sample = reader.fetch({index}, all);
        round[tile] = at_sample(reader, index, [&] {
          return encode(sample, index == 0 ? std::string_view(manifest_) : "");
        });
      });
      for (std::int64_t i = 0; i < count; ++i) write(std::move(round[i]));
      first += count;
      // Rounds grow only while they are short, so that a stop is soon noticed.
      const bool was_short = Clock::now() - start < std::chrono::milliseconds(100);
      round.assign(std::min(was_short ? 2 * count : count, longest_round()), {});
    }
    check_limits();
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::int64_t longest_round() const {
    constexpr std::int64_t kRoundBytes = std::int64_t{16} << 20;
    constexpr std::int64_t kPhotoBytes = std::int64_t{1} << 20;
    std::int64_t bytes = 256;
    for (const Field& field : source_.fields())
      bytes += field.shape.is_known() ? static_cast<std::int64_t>(byte_size(field)) : kPhotoBytes;
    return std::max<std::int64_t>(kRoundBytes / bytes, pool_.workers());
  }

  void check_limits() const {
    if (wait_.stop.stop_requested()) fail<StoppedError>("a stop was requested while packing");
    const std::chrono::duration<double> taken = Clock::now() - began_;
    if (wait_.timeout && taken.count() > *wait_.timeout)
      fail<TimeoutError>("the timeout of {} s passed while packing", *wait_.timeout);
    if (wait_.on_waiting) wait_.on_waiting();
  }

  Source source_;
  std::string manifest_;
  Pool pool_;
  WaitOptions wait_;
  Clock::time_point began_ = Clock::now();
};

std::string within_limit(std::string record) {
  if (std::ssize(record) <= formats::kLongestRecord) return record;
  fail<DataError>("its record would have {} bytes, over the limit of 1 GiB",
                  with_commas(std::ssize(record)));
}

/// The cell with its elements, and with its file if it is to be stored as one, as images whose
/// sizes differ are. Image files are decoded all the same, so that a damaged one is found now.
Cell as_stored(const Cell& cell, const Field& field) {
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

/// This and the next throw an `ArgumentError` that says what the format cannot hold.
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
  Cell input = as_stored(sample[0], fields[0]);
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
    add_feature(writer, fields[i], as_stored(sample[i], fields[i]));
  if (!manifest.empty()) writer.add_bytes(kManifestFeature, manifest);
  return writer.finish();
}

void pack_lmdb(const Pass& pass, const std::filesystem::path& path) {
  const std::vector<Field>& fields = pass.source().fields();
  at_place(path.string(), [&] { require_fit_for_datums(fields); });
  formats::LmdbWriter writer(path, pass.source().size());
  pass.run(
      [&](const Sample& sample, std::string_view manifest) {
        return within_limit(pack_datum(fields, sample, manifest));
      },
      [&](std::string record) { writer.append(std::move(record)); });
  writer.commit();
}

void pack_tfrecord(const Pass& pass, const std::filesystem::path& path) {
  const std::vector<Field>& fields = pass.source().fields();
  at_place(path.string(), [&] { require_fit_for_examples(fields); });
  formats::TfRecordWriter writer(path, path.extension() == ".gz");
  pass.run(
      [&](const Sample& sample, std::string_view manifest) {
        return formats::frame_record(within_limit(pack_example(fields, sample, manifest)));
      },
      [&](const std::string& record) { writer.append(record); });
  writer.commit();
}

/// An archive has one array after another, so each is spooled: the source is read only once.
void pack_npz(const Pass& pass, const std::filesystem::path& path) {
  const Source& source = pass.source();
  const std::vector<Field>& fields = source.fields();
  require_known_sizes(source);
  // So that a path which cannot be written is refused before all the work.
  {
    const OutputFile trial(path);
  }
  std::vector<std::unique_ptr<formats::Spool>> spools;
  std::map<std::string, const formats::Storage*> arrays;
  for (const Field& field : fields) {
    constexpr std::int64_t kMemory = std::int64_t{1} << 20;
    const auto& spool = spools.emplace_back(
        std::make_unique<formats::Spool>(kMemory, std::filesystem::absolute(path).parent_path()));
    spool->append(
        formats::encode_npy_header(field.dtype, Shape{source.size()}.joined(field.shape)));
    arrays[field.name] = spool.get();
  }
  pass.run(
      [&](const Sample& sample, std::string_view) {
        std::string bytes;
        for (std::size_t i = 0; i < fields.size(); ++i)
          bytes += bytes_of(elements_of(sample[i], fields[i]));
        return bytes;
      },
      [&](std::string_view bytes) {
        for (std::size_t i = 0; i < fields.size(); ++i) {
          spools[i]->append(bytes.substr(0, byte_size(fields[i])));
          bytes.remove_prefix(byte_size(fields[i]));
        }
      });
  formats::write_npz(path, arrays, pass.manifest());
}

}  // namespace

void pack(const Source& source, const std::filesystem::path& path, const ReadOptions& options,
          const WaitOptions& wait) {
  if (const std::optional<SampleGroups> groups = groups_of(source)) {
    fail<ArgumentError>("{}: a pack has no place for the groups of {}; train from the table itself",
                        name_of(source), in_quotes(groups->column));
  }
  if (const auto table = preprocessing_of(source).find<TableCoding>();
      table && (table->has_features_aside() || table->series)) {
    fail<ArgumentError>(
        "{}: a table with text, pictures or windows cannot be packed, since its coding comes from "
        "the training split; train on it as it is",
        name_of(source));
  }
  const std::filesystem::path target = path.has_filename() ? path : path.parent_path();
  const std::filesystem::path ending =
      target.extension() == ".gz" ? target.stem().extension() += ".gz" : target.extension();
  if (ending == ".lmdb") return pack_lmdb(Pass(source, options, wait), target);
  if (ending != ".npz" && ending != ".tfrecord" && ending != ".tfrecord.gz" &&
      ending != ".tfrecords" && ending != ".tfrecords.gz") {
    fail<ArgumentError>("{}: the name must end in .lmdb, .tfrecord, .tfrecord.gz or .npz",
                        path.string());
  }
  if (is_folder(target)) fail_to_write(target, EISDIR);
  (ending == ".npz" ? pack_npz : pack_tfrecord)(Pass(source, options, wait), target);
}

}  // namespace covey::data
