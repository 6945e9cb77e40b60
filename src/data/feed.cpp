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

/// Of samples that are decoded, so that all workers share even a small set.
constexpr std::int64_t kCostlyChunk = 32;

class ReadingStage final : public Stage {
 public:
  explicit ReadingStage(const Source& train) : is_cheap_(train.reader().schema().is_cheap) {
    std::ranges::transform(train.fields(), std::back_inserter(bytes_), byte_size);
  }

  std::vector<std::size_t> column_bytes() const override { return bytes_; }
  std::int64_t slots_at_once() const override { return 1; }

  std::int64_t window_size() const override {
    const auto sample_bytes = static_cast<std::int64_t>(std::reduce(bytes_.begin(), bytes_.end()));
    return std::max(kWindowBytes / sample_bytes, kChunksInWindow);
  }

  std::int64_t chunk_size() const override {
    const std::int64_t share = window_size() / kChunksInWindow;
    return is_cheap_ ? share : std::min(share, kCostlyChunk);
  }

  bool fill(std::span<const Slot> slots, const std::stop_token&) override {
    for (const Slot& slot : slots) slot.source->reader().read(slot.visit, slot.columns);
    return true;
  }

 private:
  bool is_cheap_;
  std::vector<std::size_t> bytes_;
};

}  // namespace

std::unique_ptr<Stage> reading_stage(const Source& train) {
  return std::make_unique<ReadingStage>(train);
}

IndexList Dataset::order(std::int64_t epoch, std::int64_t count, IndexList spent) const {
  IndexList indices = IndexList::counting(count, std::move(spent));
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
      end_(epochs * dataset_.epoch_length()),
      chunk_size_(stage_->chunk_size()) {
  overhang_ = std::min(largest_batch, dataset_.epoch_length());
  capacity_ = std::min(end_, std::max(stage_->window_size(), 2 * (overhang_ + chunk_size_)));
  // Costly samples must not hold up the first step, nor be read for a trial that stops early.
  first_reach_ = std::max(chunk_size_ * Stage::kChunksInWindow, 2 * (overhang_ + chunk_size_));
  if (capacity_ == end_) overhang_ = 0;
  for (const std::size_t bytes : stage_->column_bytes())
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
  std::vector<Stage::Slot> slots(std::min(stage_->slots_at_once(), chunk.count));
  for (std::int64_t done = 0; done < chunk.count;) {
    if (stop.stop_requested()) return false;
    std::size_t count = 0;
    for (; count < slots.size() && done < chunk.count; ++done) {
      if (!needed_ || needed_(chunk.first + done)) aim(slots[count++], chunk, chunk.first + done);
    }
    if (count > 0 && !stage_->fill(std::span(slots).first(count), stop)) return false;
  }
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
