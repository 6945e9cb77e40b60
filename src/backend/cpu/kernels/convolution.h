#pragma once

// Covey's own ways to convolve. Each adds its steps and returns true where it is faster than
// oneDNN, which depends on shapes alone.

#include "backend/cpu/kernels/kernels.h"
#include "backend/cpu/simd/winograd.h"
#include "graph/ops/window.h"

namespace covey::cpu {

/// A convolution with one group, as it runs forwards.
struct PlainConvolution {
  Window window;
  std::int64_t batch;
  std::int64_t inputs;
  std::int64_t outputs;

  std::int64_t positions() const { return batch * window.rows.output * window.columns.output; }
  std::int64_t cells() const { return window.rows.kernel * window.columns.kernel; }
};

/// The outputs, or else the gradient of the images.
bool add_winograd_convolution(KernelBuilder& builder, const PlainConvolution& convolution,
                              bool forward);
bool add_winograd_weight_gradient(KernelBuilder& builder, const PlainConvolution& convolution);

/// Copies each window into a row, and multiplies those by the weight where it lies.
bool add_product_convolution(KernelBuilder& builder, const PlainConvolution& convolution);

/// The scratch that `convolve_by_product` needs for so many positions.
std::size_t product_scratch_bytes(const PlainConvolution& convolution, std::int64_t positions);

/// Writes `region` of the outputs, as a matrix with a row for each position, to `to`.
void convolve_by_product(const PlainConvolution& convolution, const float* images,
                         const float* weight, const Region& region, float* to,
                         std::int64_t to_stride, std::byte* scratch);

}  // namespace covey::cpu
