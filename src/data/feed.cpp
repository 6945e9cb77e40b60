#include "data/feed.h"

#include <algorithm>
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

IndexList Dataset::order(std::int64_t epoch, IndexList spent) const {
  IndexList indices = IndexList::counting(train.size(), std::move(spent));
  if (shuffle) indices.shuffle(derive_key(derive_key(seed, "order"), epoch));
  return indices;
}

Visit Dataset::visit(std::int64_t epoch, std::int64_t index) const {
  if (!train.reader().schema().is_random) return {index};
  return {index, derive_key(derive_key(derive_key(seed, "augment"), epoch), index)};
}

Feed::Feed(Dataset dataset, std::int64_t epochs, std::int64_t largest_batch,
           std::unique_ptr<Stage> stage)
    : dataset_(std::move(dataset)),
      stage_(std::move(stage)),
      end_(epochs * dataset_.epoch_length()) {
  std::vector<std::size_t> columns;
  std::ranges::transform(dataset_.train.fields(), std::back_inserter(columns), byte_size);
  if (stage_) columns = stage_->column_bytes();
  const auto sample_bytes = static_cast<std::int64_t>(std::reduce(columns.begin(), columns.end()));
  std::int64_t window = std::max<std::int64_t>(kWindowBytes / sample_bytes, kChunksInWindow);
  chunk_size_ = window / kChunksInWindow;
  if (!dataset_.train.reader().schema().is_cheap) chunk_size_ = std::min(chunk_size_, kCostlyChunk);
  if (stage_) {
    // The window is filled before anything trains, and a stage may take long over small columns.
    chunk_size_ = stage_->chunk_size();
    window = chunk_size_ * kChunksInWindow;
  }
  overhang_ = std::min(largest_batch, dataset_.epoch_length());
  capacity_ = std::min(end_, std::max(window, 2 * (overhang_ + chunk_size_)));
  // Costly samples must not hold up the first step, nor be read for a trial that stops early.
  first_reach_ = std::max(chunk_size_ * kChunksInWindow, 2 * (overhang_ + chunk_size_));
  if (capacity_ == end_) overhang_ = 0;
  for (const std::size_t bytes : columns)
    rings_.push_back({bytes, bytes == 0 ? nullptr : allocate((capacity_ + overhang_) * bytes)});
}

std::optional<Feed::Chunk> Feed::claim(std::int64_t oldest_needed) {
  if (oldest_needed > claimed_) {
    // Not while chunks are being filled, whose slots may be the ones that it skips to.
    if (ready_ < claimed_) return std::nullopt;
    start_ = claimed_ = ready_ = oldest_needed;
    order_ = {};
  }
  const std::int64_t within_epoch = claimed_ % dataset_.epoch_length();
  const std::int64_t count = std::min(chunk_size_, dataset_.epoch_length() - within_epoch);
  const std::int64_t oldest = std::min(oldest_needed, ready_);
  if (claimed_ == end_ ||
      claimed_ + count > oldest + std::min(capacity_, first_reach_ + oldest - start_))
    return std::nullopt;
  if (within_epoch == 0 || order_.empty())
    order_ = dataset_.order(claimed_ / dataset_.epoch_length(), std::move(order_));
  Chunk chunk{claimed_, count, order_.slice(within_epoch, count)};
  claimed_ += count;
  return chunk;
}

void Feed::aim(Stage::Slot& slot, const Chunk& chunk, std::int64_t position) const {
  const std::int64_t place = position % dataset_.epoch_length();
  const bool trains = place < dataset_.train.size();
  slot.source = trains ? &dataset_.train : &*dataset_.validation;
  slot.number = trains ? chunk.samples[position - chunk.first] : place;
  slot.visit = trains ? dataset_.visit(position / dataset_.epoch_length(), slot.number)
                      : Visit{place - dataset_.train.size()};
  slot.columns.resize(rings_.size());
  std::ranges::transform(rings_, slot.columns.begin(),
                         [&](const Ring& ring) { return ring.at(position % capacity_); });
}

bool Feed::fill(const Chunk& chunk, const std::stop_token& stop) {
  std::vector<Stage::Slot> slots(stage_ ? chunk.count : 1);
  for (std::int64_t done = 0; done < chunk.count; ++done) {
    if (stop.stop_requested()) return false;
    Stage::Slot& slot = slots[stage_ ? done : 0];
    aim(slot, chunk, chunk.first + done);
    if (!stage_) slot.source->reader().read(slot.visit, slot.columns);
  }
  if (stage_ && !stage_->fill(slots, stop)) return false;
  for (std::int64_t position = chunk.first; position < chunk.first + chunk.count; ++position) {
    const std::int64_t slot = position % capacity_;
    if (slot >= overhang_) continue;
    for (const Ring& ring : rings_)
      std::copy_n(ring.at(slot), ring.sample_bytes, ring.at(capacity_ + slot));
  }
  return true;
}

void Feed::complete(const Chunk& chunk) {
  completed_[chunk.first] = chunk.first + chunk.count;
  while (const auto next = completed_.extract(ready_)) ready_ = next.mapped();
}

}  // namespace covey::data
