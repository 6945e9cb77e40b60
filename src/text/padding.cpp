// Sequences of ids, made into batches.

#include <algorithm>

#include "base/bounds.h"
#include "base/fail.h"
#include "covey/text.h"

namespace covey::text {
namespace {

/// Empty sequences fit any others, since an empty list has no type or shape to speak of.
const Tensor& first_with_steps(const std::vector<Tensor>& sequences) {
  const auto has_steps = [](const Tensor& each) {
    return each.shape().rank() == 0 || each.shape()[0] > 0;
  };
  const auto found = std::ranges::find_if(sequences, has_steps);
  const Tensor& first = found == sequences.end() ? sequences.front() : *found;
  for (const Tensor& each : sequences) {
    const auto number = &each - sequences.data();
    if (each.shape().rank() == 0) fail<ShapeError>("sequence {} is a single number", number);
    if (has_steps(each) &&
        (each.dtype() != first.dtype() || each.shape().slice(1) != first.shape().slice(1))) {
      fail<ShapeError>(
          "sequence {} is {} {}, but sequence {} is {} {}; only their lengths may differ", number,
          each.dtype(), each.shape(), &first - sequences.data(), first.dtype(), first.shape());
    }
  }
  return first;
}

Tensor filled(DType dtype, const Shape& shape, double value) {
  const Tensor element = at_place("value", [&] { return Tensor::scalar(value).to(dtype); });
  Tensor result = Tensor::uninitialized(dtype, shape);
  for (std::size_t byte = 0; byte < result.byte_size(); byte += element.byte_size())
    std::copy_n(element.bytes(), element.byte_size(), result.mutable_bytes() + byte);
  return result;
}

}  // namespace

Tensor pad_sequences(const std::vector<Tensor>& sequences, const PadOptions& options) {
  return at_place("pad_sequences", [&] {
    if (options.max_length) kCountOrZero.check("max_length", *options.max_length);
    if (sequences.empty()) return Tensor(DType::i32, {0, options.max_length.value_or(0)});
    const Tensor& first = first_with_steps(sequences);
    std::int64_t longest = 0;
    for (const Tensor& each : sequences) longest = std::max(longest, each.shape()[0]);
    const std::int64_t time = options.max_length.value_or(longest);
    const Shape step = first.shape().slice(1);
    const std::size_t step_bytes = step.size() * size_of(first.dtype());
    Tensor result =
        filled(first.dtype(), Shape{std::ssize(sequences), time}.joined(step), options.value);
    std::byte* row = result.mutable_bytes();
    for (const Tensor& each : sequences) {
      const std::int64_t kept = std::min(each.shape()[0], time);
      const std::int64_t from = options.truncating == Side::pre ? each.shape()[0] - kept : 0;
      const std::int64_t to = options.padding == Side::pre ? time - kept : 0;
      std::copy_n(each.bytes() + from * step_bytes, kept * step_bytes, row + to * step_bytes);
      row += time * step_bytes;
    }
    return result;
  });
}

Tensor pad_sequences(const std::vector<Ids>& sequences, const PadOptions& options) {
  std::vector<Tensor> tensors;
  tensors.reserve(sequences.size());
  for (const Ids& ids : sequences)
    tensors.push_back(Tensor::borrow(DType::i32, {std::ssize(ids)}, ids.data()));
  return pad_sequences(tensors, options);
}

Tensor padding_mask(const Tensor& padded, double value) {
  const Shape& shape = padded.shape();
  if (shape.rank() < 2)
    fail<ShapeError>("padding_mask: takes [count, time, ...], but was given shape {}", shape);
  const Tensor numbers = padded.to(DType::f64);
  if (padded.dtype() == DType::f32) value = static_cast<float>(value);
  const std::int64_t width = shape.slice(2).size();
  Tensor mask(DType::boolean, shape.slice(0, 2));
  for (std::int64_t row = 0; row < shape[0]; ++row) {
    const auto values = numbers.values<double>().subspan(row * shape[1] * width);
    std::int64_t end = shape[1] * width;
    while (end > 0 && values[end - 1] == value) --end;
    if (end > 0)
      std::fill_n(&mask.mutable_values<bool>()[row * shape[1]], (end - 1) / width + 1, true);
  }
  return mask;
}

std::vector<Ids> add_start_id(std::vector<Ids> sequences, std::int32_t id) {
  for (Ids& ids : sequences) ids.insert(ids.begin(), id);
  return sequences;
}

std::vector<Ids> add_end_id(std::vector<Ids> sequences, std::int32_t id) {
  for (Ids& ids : sequences) ids.push_back(id);
  return sequences;
}

std::vector<NamedTensors> language_model_batches(std::span<const std::int32_t> ids,
                                                 std::int64_t batch_size, std::int64_t steps) {
  kCount.check("batch_size", batch_size);
  kCount.check("steps", steps);
  const std::int64_t length = std::ssize(ids) / batch_size;
  if (length <= steps) {
    fail<ArgumentError>("{} ids are too few for a batch of {} rows and {} steps, which takes {}",
                        ids.size(), batch_size, steps, batch_size * (steps + 1));
  }
  const auto batch_at = [&](std::int64_t first) {
    Tensor batch = Tensor::uninitialized(DType::i32, {batch_size, steps});
    for (std::int64_t row = 0; row < batch_size; ++row)
      std::copy_n(&ids[row * length + first], steps,
                  &batch.mutable_values<std::int32_t>()[row * steps]);
    return batch;
  };
  std::vector<NamedTensors> batches;
  for (std::int64_t first = 0; first + steps < length; first += steps)
    batches.push_back({{"x", batch_at(first)}, {"y", batch_at(first + 1)}});
  return batches;
}

}  // namespace covey::text
