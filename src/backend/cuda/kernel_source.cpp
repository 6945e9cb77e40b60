#include "backend/cuda/kernel_source.h"

#include <algorithm>

#include "base/integers.h"
#include "base/wording.h"

namespace covey::cuda {

ArrayView ArrayView::of(Buffer buffer, const TensorType& type) {
  const std::string_view whole = type.dtype == DType::f32 ? "float" : "int";
  return {{buffer}, size_of(type.dtype) == 1 ? "Byte" : whole, type.shape.size()};
}

std::string KernelSource::array(const ArrayView& view) {
  if (view.size == 0) return fmt::format("Array<{}>()", view.element);
  operands_.push_back(view.place);
  largest_array_ = std::max(largest_array_, view.size);
  return fmt::format("trial.array<{}>(operands[{}], {})", view.element, operands_.size() - 1,
                     view.size);
}

void KernelSource::use_blocks(std::int64_t blocks, int threads) {
  blocks_ = blocks;
  threads_ = threads;
}

void KernelSource::use_threads(std::int64_t count) {
  const std::int64_t threads =
      std::clamp(round_up(count, kWarp), kWarp, std::int64_t{kBlockThreads});
  use_blocks(divide_up(count, threads), static_cast<int>(threads));
}

std::string offset_expression(std::string_view index, const Shape& shape, const Strides& strides) {
  std::vector<std::string> terms;
  std::int64_t below = 1;
  for (int axis = shape.rank() - 1; axis >= 0 && shape.size() > 0;) {
    // Neighbouring axes that follow each other in memory are one.
    const std::int64_t stride = strides[axis];
    std::int64_t size = shape[axis--];
    while (size > 1 && axis >= 0 && (shape[axis] == 1 || strides[axis] == stride * size))
      size *= shape[axis--];
    if (size > 1 && stride != 0) {
      const bool is_outermost = below * size == shape.size();
      terms.push_back(fmt::format("{} / {}{} * {}", index, below,
                                  is_outermost ? "" : fmt::format(" % {}", size), stride));
    }
    below *= size;
  }
  return terms.empty() ? "0" : join(terms, " + ");
}

}  // namespace covey::cuda
