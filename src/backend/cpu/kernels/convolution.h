#pragma once

// Ways to convolve that suit only some shapes. Each adds its steps and returns true where it is the
// fastest, which depends on shapes alone.

#include "backend/cpu/kernels/kernels.h"
#include "backend/cpu/simd/winograd.h"
#include "graph/ops/window.h"

namespace covey::cpu {

/// A convolution as it runs forwards.
struct ConvolutionShape {
  Window window;
  std::int64_t batch;
  std::int64_t inputs;
  std::int64_t outputs;
  std::int64_t groups = 1;

  bool is_depthwise() const { return groups > 1 && groups == inputs && groups == outputs; }
  std::int64_t positions() const { return batch * window.rows.output * window.columns.output; }
  std::int64_t cells() const { return window.rows.kernel * window.columns.kernel; }
};

/// The outputs, or else the gradient of the images.
bool add_winograd_convolution(KernelBuilder& builder, const ConvolutionShape& convolution,
                              bool forward);
bool add_winograd_weight_gradient(KernelBuilder& builder, const ConvolutionShape& convolution);

/// Copies each window into a row, and multiplies those by the weight where it lies.
bool add_product_convolution(KernelBuilder& builder, const ConvolutionShape& convolution);

/// The scratch that `convolve_by_product` needs for so many positions.
std::size_t product_scratch_bytes(const ConvolutionShape& convolution, std::int64_t positions);

/// Writes `region` of the outputs, as a matrix with a row for each position, to `to`.
void convolve_by_product(const ConvolutionShape& convolution, const float* images,
                         const float* weight, const Region& region, float* to,
                         std::int64_t to_stride, std::byte* scratch);

}  // namespace covey::cpu
