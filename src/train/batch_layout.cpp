#include "train/batch_layout.h"

#include <algorithm>

#include "data/sequences.h"

namespace covey {

void StepInputs::clear() {
  addresses_.clear();
  used_copies_ = 0;
}

std::byte* StepInputs::add_copy(std::size_t bytes) {
  if (used_copies_ == copies_.size()) copies_.emplace_back();
  std::vector<std::byte>& copy = copies_[used_copies_++];
  copy.resize(bytes);
  add(copy.data());
  return copy.data();
}

BatchLayout::BatchLayout(const BuiltTrial& trial, std::int64_t train_size,
                         std::int64_t epoch_length)
    : data_(trial.data.get()),
      batch_size_(trial.graph.batch_size),
      train_size_(train_size),
      epoch_length_(epoch_length) {
  // The statistics of a few rows are noise, and batch norm's averages would end each epoch on them.
  constexpr std::int64_t kEnoughRows = 16;
  const std::int64_t last = train_size_ % batch_size_;
  if (trial.graph.has_batch_statistics && data_->dataset().edition != data::Edition::first &&
      last > 0 && last < kEnoughRows * trial.graph.shards && 2 * last < batch_size_)
    halving_place_ = std::max<std::int64_t>(train_size_ - last - batch_size_, -1);
}

std::int64_t BatchLayout::phase_end(std::int64_t position) const {
  return position - position % epoch_length_ + (trains_at(position) ? train_size_ : epoch_length_);
}

std::int64_t BatchLayout::batch_end(std::int64_t position) const {
  if (position % epoch_length_ == halving_place_)
    return position + (train_size_ - halving_place_ + 1) / 2;
  return std::min(position + batch_size_, phase_end(position));
}

std::int64_t BatchLayout::batch_start(std::int64_t position) const {
  const std::int64_t epoch = position - position % epoch_length_;
  const std::int64_t phase = trains_at(position) ? epoch : epoch + train_size_;
  if (phase != epoch || halving_place_ < 0 || position < epoch + halving_place_)
    return position - (position - phase) % batch_size_;
  const std::int64_t last = batch_end(epoch + halving_place_);
  return position < last ? epoch + halving_place_ : last;
}

BatchSize BatchLayout::size_of(const data::Feed& feed, std::int64_t first,
                               std::int64_t rows) const {
  if (data_->most_steps() == 0 || rows == 0) return {rows};
  const auto* lengths = reinterpret_cast<const std::int64_t*>(
      feed.view(first, data_->dataset().train.fields().size()));
  return {rows, data::padded_length(*std::max_element(lengths, lengths + rows))};
}

void BatchLayout::add_inputs(const data::Feed& feed, std::int64_t position, BatchSize size,
                             StepInputs& inputs) const {
  const std::int64_t most_steps = data_->most_steps();
  const std::vector<data::Field>& fields = data_->dataset().train.fields();
  for (const std::size_t column : columns_) {
    const std::byte* whole = feed.view(position, column);
    if (most_steps == 0 || column >= fields.size() || !data::is_sequence(fields[column])) {
      inputs.add(whole);
      continue;
    }
    const data::Field& field = fields[column];
    const std::size_t step_bytes = field.shape.slice(1).size() * covey::size_of(field.dtype);
    const std::size_t row_bytes = size.steps * step_bytes;
    std::byte* trimmed = inputs.add_copy(size.rows * row_bytes);
    for (std::int64_t row = 0; row < size.rows; ++row)
      std::copy_n(whole + row * most_steps * step_bytes, row_bytes, trimmed + row * row_bytes);
  }
}

}  // namespace covey
