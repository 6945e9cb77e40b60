#include "data/records/shards.h"

#include <algorithm>
#include <limits>

namespace covey::data {

Shards::Shards(const std::vector<std::filesystem::path>& paths, OnError on_error)
    : damage_(on_error) {
  // A process may hold hundreds of sources, and often only 1,024 files.
  constexpr std::size_t kMostKeptOpen = 4;
  for (const std::filesystem::path& path : paths) add(path, paths.size() <= kMostKeptOpen);
}

void Shards::add(const std::filesystem::path& path, bool keeps_open) {
  using formats::Compression;
  Shard& shard = shards_.emplace_back(Shard{.name = path.string(),
                                            .path = std::filesystem::absolute(path),
                                            .storage = std::make_shared<formats::FileStorage>(path),
                                            .first_record = size(),
                                            .stamp = InputFile(path).stamp()});
  const std::optional<Compression> detected = formats::tfrecord_compression(path);
  const Compression compression =
      detected ? *detected : formats::compression_of(shard.storage->read_string(0, 2));
  if (compression != Compression::none) {
    shard.storage = spool_;
    shard.begin = spool_->size();
    inflate(path, compression);
  }
  shard.end = shard.storage->size();
  formats::find_frames(*shard.storage, shard.begin, [&](const auto& frame, std::int64_t end) {
    frames_.add(frame);
    if (frame.state == formats::Frame::State::sound) return;
    const bool is_doubtful = !detected && frame.offset == shard.begin;
    damage_.report(fmt::format("{} {}{}", place_of(size() - 1), problem_of(frame),
                               is_doubtful ? ", or this is not a TFRecord file" : ""),
                   fmt::format("gave up {} from there on", count_of(end - frame.offset, "byte")));
  });
  if (compression == Compression::none && !keeps_open) shard.storage = nullptr;
}

void Shards::inflate(const std::filesystem::path& path, formats::Compression compression) {
  const std::unique_ptr<formats::ByteStream> stream = formats::open_stream(path, compression);
  try {
    spool_->append(*stream, std::numeric_limits<std::int64_t>::max());
  } catch (const DataError& error) {
    const std::string_view message = error.what();
    damage_.report(
        fmt::format("{}: after {} unpacked, {}", path.string(),
                    count_of(stream->position(), "byte"), message.substr(0, message.find(';'))),
        "gave up whatever follows");
  }
}

std::vector<std::int64_t> Shards::firsts() const {
  std::vector<std::int64_t> indices;
  for (const Shard& shard : shards_) {
    if (shard.end > shard.begin) indices.push_back(shard.first_record);
  }
  return indices;
}

const Shards::Shard& Shards::shard_of(std::int64_t index) const {
  return *std::prev(std::ranges::upper_bound(shards_, index, {}, &Shard::first_record));
}

std::string Shards::place_of(std::int64_t index) const {
  const Shard& shard = shard_of(index);
  return fmt::format("{}: record {} at byte {}", shard.name, index - shard.first_record,
                     frames_.offset(index) - shard.begin);
}

std::string Shards::read(std::int64_t index) const {
  const Shard& shard = shard_of(index);
  std::optional<formats::FileStorage> reopened;
  if (!shard.storage && reopened.emplace(shard.path).stamp() != shard.stamp)
    fail<DataError>("{} has changed since the file was opened; open it again", place_of(index));
  const bool is_last = index + 1 == size() || &shard_of(index + 1) != &shard;
  const formats::Frame frame =
      frames_.frame(index, is_last ? shard.end : frames_.offset(index + 1));
  try {
    return formats::read_record(reopened ? *reopened : *shard.storage, frame);
  } catch (const DataError& error) {
    fail_at_damage(fmt::format("{} {}", place_of(index), error.what()));
  }
}

void Shards::with_example(std::int64_t index, const Use& use) const {
  const std::string bytes = read(index);
  try {
    use(formats::parse_example(bytes));
  } catch (Error& error) {
    error.add_context(place_of(index));
    throw;
  }
}

std::string Shards::try_example(std::int64_t index, const Use& use) const {
  try {
    with_example(index, use);
    return {};
  } catch (const DataError& error) {
    return error.what();
  }
}

}  // namespace covey::data
