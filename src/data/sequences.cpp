#include "data/sequences.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/fail.h"
#include "base/integers.h"
#include "base/workers.h"

namespace covey::data {
namespace {

/// The wanted fields of a sample, checked.
struct RaggedSample {
  std::vector<Tensor> tensors;
  std::int64_t length = 0;
};

RaggedSample read_ragged(const Source& source, const Visit& visit, const Wanted& wanted) {
  const Sample cells = source.reader().fetch(visit, wanted);
  RaggedSample sample{std::vector<Tensor>(wanted.size())};
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (!wanted[i]) continue;
    const Field& field = source.fields()[i];
    sample.tensors[i] =
        at_sample(source.reader(), visit.index, [&] { return elements_of(cells[i], field); });
    if (is_sequence(field)) sample.length = std::max(sample.length, sample.tensors[i].shape()[0]);
  }
  return sample;
}

Field with_steps(Field field, std::int64_t steps) {
  if (is_sequence(field)) field.shape = field.shape.with(0, steps);
  return field;
}

void write_padded(const Tensor& tensor, std::byte* to, std::size_t bytes) {
  std::fill(std::copy_n(tensor.bytes(), tensor.byte_size(), to), to + bytes, std::byte{0});
}

template <class Function>
void for_each_number(std::int64_t count, const Pool* pool, const Function& function) {
  if (pool != nullptr)
    return pool->state().for_each_tile(count, [&](std::int64_t number, int) { function(number); });
  for (std::int64_t number = 0; number < count; ++number) function(number);
}

class PaddingStage final : public Stage {
 public:
  PaddingStage(std::vector<Field> fields, std::int64_t steps) : steps_(steps) {
    for (Field& field : fields) bytes_.push_back(byte_size(with_steps(std::move(field), steps)));
    bytes_.push_back(sizeof(std::int64_t));
  }

  std::vector<std::size_t> column_bytes() const override { return bytes_; }

  std::int64_t chunk_size() const override {
    constexpr std::size_t kBytesOfChunk = 1 << 19;
    return std::clamp<std::int64_t>(kBytesOfChunk / std::reduce(bytes_.begin(), bytes_.end()), 1,
                                    128);
  }

  bool fill(std::span<const Slot> slots, const std::stop_token& stop) override {
    const Wanted all(bytes_.size() - 1, true);
    for (const Slot& slot : slots) {
      if (stop.stop_requested()) return false;
      const RaggedSample sample = read_ragged(*slot.source, slot.visit, all);
      if (sample.length > steps_) {
        fail<DataError>("{}: it has {} steps, more than any sample had when it was first read",
                        slot.source->reader().place_of(slot.visit.index), sample.length);
      }
      for (std::size_t i = 0; i < all.size(); ++i)
        write_padded(sample.tensors[i], slot.columns[i], bytes_[i]);
      *reinterpret_cast<std::int64_t*>(slot.columns[all.size()]) = sample.length;
    }
    return true;
  }

 private:
  std::int64_t steps_;
  std::vector<std::size_t> bytes_;
};

}  // namespace

bool has_sequences(const Source& source) {
  return std::ranges::any_of(source.fields(), is_sequence);
}

std::int64_t padded_length(std::int64_t length) {
  constexpr std::int64_t kLeastStep = 8;
  const auto half = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(length) / 2);
  return round_up(std::max<std::int64_t>(length, 1), std::max(half, kLeastStep));
}

Indices lengths_of(const Source& source, const Pool* pool) {
  Wanted wanted;
  for (const Field& field : source.fields()) wanted.push_back(is_sequence(field));
  Indices lengths(source.size());
  for_each_number(source.size(), pool, [&](std::int64_t index) {
    lengths[index] = read_ragged(source, {index}, wanted).length;
  });
  return lengths;
}

NamedTensors read_padded_samples(const Source& source, std::span<const Visit> visits,
                                 const std::vector<std::string>& names, const Pool* pool) {
  Wanted wanted;
  for (const Field& field : source.fields())
    wanted.push_back(std::ranges::count(names, field.name) > 0);
  std::vector<RaggedSample> samples(visits.size());
  for_each_number(std::ssize(visits), pool, [&](std::int64_t row) {
    samples[row] = read_ragged(source, visits[row], wanted);
  });
  std::int64_t longest = 0;
  for (const RaggedSample& sample : samples) longest = std::max(longest, sample.length);
  NamedTensors batch;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (!wanted[i]) continue;
    const Field field = with_steps(source.fields()[i], padded_length(longest));
    Tensor& rows = batch[field.name] =
        Tensor::uninitialized(field.dtype, Shape{std::ssize(visits)}.joined(field.shape));
    const std::size_t bytes = byte_size(field);
    for (std::size_t row = 0; row < samples.size(); ++row)
      write_padded(samples[row].tensors[i], rows.mutable_bytes() + row * bytes, bytes);
  }
  return batch;
}

std::unique_ptr<Stage> padding_stage(std::vector<Field> fields, std::int64_t steps) {
  return std::make_unique<PaddingStage>(std::move(fields), steps);
}

}  // namespace covey::data
