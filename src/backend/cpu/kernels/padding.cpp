// What tells the real steps of sequences from their padding.

#include <algorithm>
#include <numeric>

#include "backend/cpu/kernels/kernels.h"
#include "backend/refusals.h"

namespace covey::cpu {

void build_zero_padding(KernelBuilder& builder) {
  const Shape& shape = builder.output_shape();
  const std::int64_t time = shape[1];
  const std::int64_t width = shape.slice(2).size();
  const auto run = [=, x = builder.input(0), lengths = builder.input(1), to = builder.output()](
                       const Frame& frame, std::int64_t first, std::int64_t end) {
    for (std::int64_t row = first / time; row * time < end; ++row) {
      const std::int64_t length = frame.data<std::int32_t>(lengths)[row];
      if (length < 0 || length > time) refuse_length(length, row, time);
      const std::int64_t start = std::max(first, row * time);
      const std::int64_t stop = std::min(end, (row + 1) * time);
      const std::int64_t real = std::clamp(row * time + length, start, stop);
      std::copy(frame.data(x) + start * width, frame.data(x) + real * width,
                frame.data(to) + start * width);
      std::fill(frame.data(to) + real * width, frame.data(to) + stop * width, 0.0F);
    }
  };
  builder.add_loop(shape[0] * time, width, 1, run);
}

// Whoever chose the plan has checked the lengths.
void build_real_steps(KernelBuilder& builder) {
  const std::int64_t time = builder.attributes().integer("steps");
  const auto run = [=, rows = builder.input_shape(0)[0], count = builder.output_shape()[0],
                    from = builder.input(0), places = builder.output(0),
                    total = builder.output(1)](const Frame& frame, std::int64_t) {
    const std::int32_t* lengths = frame.data<std::int32_t>(from);
    auto* to = frame.data<std::int32_t>(places);
    std::int64_t done = 0;
    const auto add = [&](std::int64_t first, std::int64_t length) {
      length = std::min(length, count - done);
      std::iota(to + done, to + done + length, static_cast<std::int32_t>(first));
      done += length;
    };
    for (std::int64_t row = 0; row < rows; ++row) add(row * time, lengths[row]);
    *frame.data<std::int32_t>(total) = static_cast<std::int32_t>(done);
    for (std::int64_t row = 0; row < rows; ++row)
      add(row * time + lengths[row], time - lengths[row]);
  };
  builder.add({.run = run});
}

}  // namespace covey::cpu
