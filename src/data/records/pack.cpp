#include "covey/pack.h"

#include <algorithm>
#include <chrono>

#include "base/fail.h"
#include "base/wording.h"
#include "base/workers.h"
#include "data/records/manifest.h"
#include "data/records/packing.h"
#include "data/tables/coding.h"
#include "formats/lmdb.h"
#include "formats/npy.h"
#include "formats/npz.h"
#include "formats/tfrecord.h"

namespace covey::data {
namespace {

/// One pass over a source, in rounds: its samples are encoded in parallel and written in order.
class Pass {
 public:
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
