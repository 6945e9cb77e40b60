#include "data/feed.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/memory.h"
#include "base/random.h"
#include "data/sample_reader.h"

namespace covey::data {
namespace {

/// Large enough that a trial runs for long with its weights in cache before it needs the others to
/// catch up, and small beside the data.
constexpr std::int64_t kWindowBytes = std::int64_t{8} << 20;
constexpr std::int64_t kChunksInWindow = 16;

/// Of samples that are decoded, so that all workers share even a small set.
constexpr std::int64_t kCostlyChunk = 32;

}  // namespace

std::vector<std::int64_t> Dataset::order(std::int64_t epoch) const {
  std::vector<std::int64_t> indices(train.size());
  std::iota(indices.begin(), indices.end(), 0);
  if (shuffle) covey::shuffle(indices, derive_key(derive_key(seed, "order"), epoch));
  return indices;
}

Visit Dataset::visit(std::int64_t epoch, std::int64_t index) const {
  if (!train.reader().schema().is_random) return {index};
  return {index, derive_key(derive_key(derive_key(seed, "augment"), epoch), index)};
}

Feed::Feed(Dataset dataset, std::int64_t epochs, std::int64_t largest_batch)
    : dataset_(std::move(dataset)), end_(epochs * dataset_.epoch_length()) {
  std::int64_t sample_bytes = 0;
  for (const Field& field : dataset_.train.fields())
    sample_bytes += static_cast<std::int64_t>(byte_size(field));
  const std::int64_t window = std::max<std::int64_t>(kWindowBytes / sample_bytes, kChunksInWindow);
  chunk_size_ = window / kChunksInWindow;
  if (!dataset_.train.reader().schema().is_cheap) chunk_size_ = std::min(chunk_size_, kCostlyChunk);
  overhang_ = std::min(largest_batch, dataset_.epoch_length());
  capacity_ = std::min(end_, std::max(window, 2 * (overhang_ + chunk_size_)));
  if (capacity_ == end_) overhang_ = 0;
  for (const Field& field : dataset_.train.fields()) {
    rings_.push_back({byte_size(field), allocate((capacity_ + overhang_) * byte_size(field))});
  }
}

std::optional<Feed::Chunk> Feed::claim(std::int64_t oldest_needed) {
  if (oldest_needed > claimed_) {
    // Not while chunks are being filled, whose slots may be the ones that it skips to.
    if (ready_ < claimed_) return std::nullopt;
    claimed_ = ready_ = oldest_needed;
    order_ = nullptr;
  }
  const std::int64_t within_epoch = claimed_ % dataset_.epoch_length();
  const std::int64_t count = std::min(chunk_size_, dataset_.epoch_length() - within_epoch);
  if (claimed_ == end_ || claimed_ + count > std::min(oldest_needed, ready_) + capacity_)
    return std::nullopt;
  if (within_epoch == 0 || !order_) {
    order_ = std::make_shared<const std::vector<std::int64_t>>(
        dataset_.order(claimed_ / dataset_.epoch_length()));
  }
  claimed_ += count;
  return Chunk{claimed_ - count, count, order_};
}

bool Feed::fill(const Chunk& chunk, const std::stop_token& stop) {
  std::vector<std::byte*> destinations(rings_.size());
  const std::int64_t train_size = dataset_.train.size();
  for (std::int64_t position = chunk.first; position < chunk.first + chunk.count; ++position) {
    if (stop.stop_requested()) return false;
    const std::int64_t slot = position % capacity_;
    std::ranges::transform(rings_, destinations.begin(),
                           [&](const Ring& ring) { return ring.at(slot); });
    const std::int64_t place = position % dataset_.epoch_length();
    if (place < train_size) {
      dataset_.train.reader().read(
          dataset_.visit(position / dataset_.epoch_length(), (*chunk.order)[place]), destinations);
    } else {
      dataset_.validation->reader().read({place - train_size}, destinations);
    }
    if (slot >= overhang_) continue;
    for (const Ring& ring : rings_)
      std::memcpy(ring.at(capacity_ + slot), ring.at(slot), ring.sample_bytes);
  }
  return true;
}

void Feed::complete(const Chunk& chunk) {
  completed_[chunk.first] = chunk.first + chunk.count;
  while (const auto next = completed_.extract(ready_)) ready_ = next.mapped();
}

void Feed::view(std::int64_t position, std::span<const std::byte*> fields) const {
  std::ranges::transform(rings_, fields.begin(),
                         [&](const Ring& ring) { return ring.at(position % capacity_); });
}

}  // namespace covey::data
