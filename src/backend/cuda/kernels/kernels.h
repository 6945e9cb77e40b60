#pragma once

#include <bit>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "backend/cuda/command.h"

namespace covey::cuda {

/// Turns one group into commands.
class KernelBuilder : public KernelRequest {
 public:
  KernelBuilder(const KernelRequest& request, std::int64_t trials)
      : KernelRequest(request), trials_(trials) {}

  /// About as many as will share a launch. It may decide how work is cut into blocks, but never the
  /// order of a sum or the size of a temporary.
  std::int64_t trials() const { return trials_; }

  void build();
  std::vector<Command>& commands() { return commands_; }
  double cost() const { return cost_; }

  const TensorType& input_type(std::size_t index) const {
    return program().values[instruction().inputs[index]];
  }
  ArrayView input_array(std::size_t index) const {
    return ArrayView::of(input(index), input_type(index));
  }
  ArrayView output_array(std::size_t index = 0) const {
    return ArrayView::of(output(index), program().values[output(index)]);
  }
  ArrayView temporary_floats(std::int64_t count) {
    return {{temporary(count * sizeof(float))}, "float", count};
  }

  /// Adds a command, unless the kernel has no threads.
  void add(const KernelSource& kernel);

  /// Adds a kernel whose threads emit `value`, an expression of `i`, for each element of an array:
  /// into `to`, or without that through the group's epilogue.
  void add_each(KernelSource& kernel, const std::string& value,
                const std::optional<ArrayView>& to = std::nullopt);

  void add_on_host(std::function<void(const HostFrame&)> function);

  /// Has the commands that `add_round` adds run `count` times in turn, with their round counting
  /// up.
  void repeat(std::int64_t count, const std::function<void()>& add_round);

  /// Declares an `epilogue` of that `width` which stores in `to`, or without that the group's own.
  void declare_epilogue(KernelSource& kernel, int width, const std::optional<ArrayView>& to) const;

 private:
  void add_command(Command command);

  std::int64_t trials_;
  std::vector<Command> commands_;
  double cost_ = 0;
};

inline std::int64_t power_of_two_from(std::int64_t count) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(count)));
}

/// How many neighbouring elements a thread emits at once, in rows of that `length`.
inline int width_for(std::int64_t length) { return length % 4 == 0 ? 4 : 1; }

KernelTraits traits_of(Op op);

void build_matmul(KernelBuilder& builder);
void build_convolution(KernelBuilder& builder);
void build_pooling(KernelBuilder& builder);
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
void build_find_keys(KernelBuilder& builder);
void build_sort_keys(KernelBuilder& builder);
void build_custom(KernelBuilder& builder);
void build_positions(KernelBuilder& builder);
void build_sequence_mask(KernelBuilder& builder);
void build_recurrent(KernelBuilder& builder);
void build_recurrent_gradient(KernelBuilder& builder);

/// One operand of a product, as the kernel's `Factor` has it.
struct Factor {
  ArrayView array;
  /// Declares what it needs, and returns an element's place as an expression of `batch`, `k`, and
  /// `i`, which is the row of the first operand and the column of the second.
  std::function<std::string(KernelSource& kernel)> offset;
  /// Whether its elements are neighbours in memory along `k`, rather than along `i`.
  bool is_along_depth;
  /// Divides the start and the length of each run of such neighbours.
  std::int64_t run;

  /// The one whose element is `array[offset + i * stride + k * depth_stride]`. The offset is a sum
  /// of multiples of the larger stride, and of the length of a run.
  static Factor strided(const ArrayView& array, std::int64_t stride, std::int64_t depth_stride,
                        const std::string& offset = "0");
};

struct Product {
  std::int64_t batches = 1;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth;
  Factor a;
  Factor b;
  /// Whether the results are [rows, batches, columns], as a convolution's groups are.
  bool interleaves_batches = false;
  /// Whether the depth may be summed in parts. That is for a weight's gradient: anywhere else, a
  /// row's bits would depend on the size of its batch.
  bool may_split = false;
};

/// Adds kernels that compute it: into `to`, or without that through the group's epilogue.
void add_product(KernelBuilder& builder, const Product& product,
                 const std::optional<ArrayView>& to = std::nullopt);

/// A reduction of [outer, length, inner] along its middle axis.
struct Reduction {
  Shape shape;
  /// Declares what it needs, and returns an element as an expression of its index, `i`.
  std::function<std::string(KernelSource& kernel)> element;
  /// Declares an `epilogue` of width 1, if the results need one of their own.
  std::function<void(KernelSource& kernel)> declare_epilogue = nullptr;
  /// As the kernel spells them.
  std::string_view type = "float";
  std::string_view neutral = "0.0F";
  std::string_view combine = "plus";
};

/// As `add_product` does.
void add_reduction(KernelBuilder& builder, const Reduction& reduction,
                   const std::optional<ArrayView>& to = std::nullopt);

}  // namespace covey::cuda
