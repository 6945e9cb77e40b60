#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "backend/cpu/expression.h"
#include "backend/cpu/step.h"
#include "compiler/precision.h"

namespace covey::cpu {

/// Where a lead's tiles go: through the elementwise instructions fused behind it, if there are any.
/// A tile that only they use never leaves the scratch.
class Epilogue {
 public:
  Epilogue(std::shared_ptr<const Expression> expression, Buffer output, bool stored)
      : expression_(std::move(expression)), home_(stored ? std::optional(output) : std::nullopt) {}

  /// The same, but tiles go where the instructions' result will be, if they can. A lead that writes
  /// a large tile slowly then brings that memory into the cache as it goes.
  Epilogue in_place() const {
    Epilogue other = *this;
    if (!home_) other.home_ = expression_->room_for_lead();
    return other;
  }

  std::size_t scratch_bytes(std::int64_t tile_elements) const;
  double cycles(std::int64_t elements) const;

  Upcoming upcoming(const Frame& frame, const Region& region) const {
    return expression_ ? expression_->upcoming(frame, region) : Upcoming();
  }

  /// Adds `region` of the lead's own output, if that reaches memory.
  void expect_output(const Frame& frame, const Region& region, Upcoming& upcoming) const {
    if (home_) upcoming.add(frame.data(*home_) + region.first, region.columns * 4);
  }

  /// Calls `compute(destination, row_stride)` for `region` of the lead's output, and then runs the
  /// instructions on it.
  template <class Compute>
  void produce(const Frame& frame, std::byte* scratch, const Region& region,
               const Compute& compute) const {
    float* tile = home_ ? frame.data(*home_) + region.first
                        : reinterpret_cast<float*>(scratch + expression_->scratch_bytes());
    const std::int64_t stride = home_ ? region.stride : region.columns;
    compute(tile, stride);
    if (expression_) expression_->run(frame, scratch, region, tile, stride);
  }

 private:
  std::shared_ptr<const Expression> expression_;
  /// Where tiles are written, if not to the scratch.
  std::optional<Buffer> home_;
};

/// An input that may be kept in bf16.
struct FloatInput {
  Buffer buffer;
  bool is_narrow;

  Elements in(const Frame& frame) const { return {frame.data(buffer), is_narrow}; }
};

/// Turns one group into steps. Kernels read their instruction from it, and add their steps to it.
class KernelBuilder : public KernelRequest {
 public:
  explicit KernelBuilder(const KernelRequest& request);

  void build();
  std::vector<Step>& steps() { return steps_; }

  Epilogue epilogue() const { return {expression_, output(), group().writes.contains(output())}; }

  Precision precision() const { return precision_of(attributes()); }
  FloatInput float_input(std::size_t index) const {
    return {input(index), program().narrow[input(index)]};
  }

  void add(Step step);

  /// A step that calls `run(frame, first, end)` on ranges that cover `units` things, each of which
  /// has `elements` elements that take `cycles` each.
  void add_loop(std::int64_t units, std::int64_t elements, double cycles,
                std::function<void(const Frame&, std::int64_t first, std::int64_t end)> run);

 private:
  std::shared_ptr<const Expression> expression_;
  std::vector<Step> steps_;
};

struct Kernel {
  /// Null for elementwise ops, which have a lane function instead.
  void (*build)(KernelBuilder& builder) = nullptr;
  /// Whether it sends its output through `KernelBuilder::epilogue`.
  bool takes_epilogue = false;
};

Kernel kernel_of(Op op);

void build_matmul(KernelBuilder& builder);
void build_convolution(KernelBuilder& builder);
void build_weight_gradient(KernelBuilder& builder);
void build_pooling(KernelBuilder& builder);
void build_pooling_gradient(KernelBuilder& builder);
void build_reduction(KernelBuilder& builder);
void build_moments(KernelBuilder& builder);
void build_normalization_sums(KernelBuilder& builder);
void build_argmax(KernelBuilder& builder);
void build_softmax(KernelBuilder& builder);
void build_transpose(KernelBuilder& builder);
void build_slice(KernelBuilder& builder);
void build_slice_gradient(KernelBuilder& builder);
void build_concat(KernelBuilder& builder);
void build_pad(KernelBuilder& builder);
void build_gather(KernelBuilder& builder);
void build_gather_gradient(KernelBuilder& builder);
void build_put_rows(KernelBuilder& builder);
void build_take_along(KernelBuilder& builder);
void build_take_along_gradient(KernelBuilder& builder);
void build_one_hot(KernelBuilder& builder);
void build_require_32_bits(KernelBuilder& builder);
void build_cumsum(KernelBuilder& builder);
void build_argsort(KernelBuilder& builder);
void build_random_uniform(KernelBuilder& builder);
void build_sort_keys(KernelBuilder& builder);
void build_find_keys(KernelBuilder& builder);
void build_custom(KernelBuilder& builder);
void build_positions(KernelBuilder& builder);
void build_sequence_mask(KernelBuilder& builder);
void build_zero_padding(KernelBuilder& builder);
void build_real_steps(KernelBuilder& builder);
void build_standardize(KernelBuilder& builder);
void build_label_loss(KernelBuilder& builder);
void build_attention(KernelBuilder& builder);
void build_recurrent(KernelBuilder& builder);
void build_recurrent_gradient(KernelBuilder& builder);

/// Adds steps that reduce `from`, of shape [outer, length, inner], along its middle axis into `to`.
void add_reduction(KernelBuilder& builder, Op op, const TensorType& type, Buffer from, Buffer to);

}  // namespace covey::cpu
