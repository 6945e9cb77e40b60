#include "backend/cuda/kernel_source.h"

#include <algorithm>

#include "backend/cuda/device_library.h"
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
  return fmt::format("trial.array<{}>(launch.operands[{}], {})", view.element, operands_.size() - 1,
                     view.size);
}

void KernelSource::use_blocks(std::int64_t blocks, int threads) {
  blocks_ = blocks;
  threads_ = threads;
}

void KernelSource::use_threads(std::int64_t count) {
  constexpr std::int64_t kWarp = 32;
  const std::int64_t threads = std::clamp(round_up(count, kWarp), kWarp, 8 * kWarp);
  use_blocks(divide_up(count, threads), static_cast<int>(threads));
}

Command ModuleSource::add(const KernelSource& kernel) {
  if (kernel.blocks_ == 0) return {};
  const std::string rest = fmt::format(
      "(const Launch<{}> launch) {{\n"
      "  const Trial trial(launch.header);\n"
      "  if (trial.has_failed()) return;\n"
      "{}}}\n\n",
      kernel.operands_.size(), kernel.body_);
  const std::string start =
      fmt::format("extern \"C\" __global__ void __launch_bounds__({}) ", kernel.threads_);
  const auto [found, is_new] = numbers_.try_emplace(start + rest, kernel_count());
  if (is_new) kernels_ += start + name_of(found->second) + rest;
  largest_array_ = std::max(largest_array_, kernel.largest_array_);
  return {.kernel = found->second,
          .operands = kernel.operands_,
          .blocks = kernel.blocks_,
          .threads = kernel.threads_,
          .explain = kernel.explain};
}

std::string ModuleSource::text() const {
  // With room to spare, for the threads and tiles that reach past an array's end.
  constexpr std::int64_t kMostForInt = std::int64_t{1} << 30;
  return fmt::format("using Index = {};\n\n{}\nusing namespace covey::cuda;\n\n{}",
                     largest_array_ <= kMostForInt ? "int" : "long long", kDeviceLibrary, kernels_);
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
