#include "backend/cuda/kernels/kernels.h"

#include "backend/cuda/epilogue.h"
#include "base/fail.h"

namespace covey::cuda {
namespace {

struct Kernel {
  /// Null for elementwise ops, which are all epilogue.
  void (*build)(KernelBuilder& builder) = nullptr;
  bool takes_epilogue = true;
};

Kernel kernel_of(Op op) {
  switch (op) {
    case Op::matmul: return {build_matmul};
    case Op::conv2d:
    case Op::conv2d_transpose:
    case Op::conv2d_input_gradient:
    case Op::conv2d_weight_gradient: return {build_convolution};
    case Op::max_pool:
    case Op::average_pool:
    case Op::max_pool_gradient:
    case Op::average_pool_gradient: return {build_pooling};
    case Op::sum:
    case Op::max:
    case Op::min: return {build_reduction};
    case Op::moments: return {.build = build_moments, .takes_epilogue = false};
    case Op::normalization_sums:
      return {.build = build_normalization_sums, .takes_epilogue = false};
    case Op::argmax: return {build_argmax};
    case Op::softmax:
    case Op::log_softmax: return {build_softmax};
    case Op::transpose: return {build_transpose};
    case Op::slice: return {build_slice};
    case Op::slice_gradient: return {build_slice_gradient};
    case Op::concat: return {.build = build_concat, .takes_epilogue = false};
    case Op::pad: return {build_pad};
    case Op::positions: return {build_positions};
    case Op::gather: return {build_gather};
    case Op::gather_gradient: return {build_gather_gradient};
    case Op::put_rows: return {build_put_rows};
    case Op::take_along: return {build_take_along};
    case Op::take_along_gradient: return {build_take_along_gradient};
    case Op::require_32_bits: return {build_require_32_bits};
    case Op::cumsum: return {.build = build_cumsum, .takes_epilogue = false};
    case Op::argsort: return {.build = build_argsort, .takes_epilogue = false};
    case Op::one_hot: return {build_one_hot};
    case Op::sort_keys: return {build_sort_keys};
    case Op::find_keys: return {build_find_keys};
    case Op::custom:
    case Op::custom_gradient: return {build_custom};
    case Op::sequence_mask: return {build_sequence_mask};
    case Op::recurrent: return {build_recurrent};
    case Op::recurrent_gradient: return {build_recurrent_gradient};
    default: return {};
  }
}

}  // namespace

KernelTraits traits_of(Op op) {
  const Kernel kernel = kernel_of(op);
  // An epilogue might change a variable before another thread has met a fault.
  return {kernel.build == nullptr, kernel.takes_epilogue && !can_fail(op)};
}

void KernelBuilder::build() {
  if (group().lead != nullptr)
    return at_place(instruction().label, [&] { kernel_of(op()).build(*this); });
  KernelSource kernel;
  add_each(kernel, "0.0F");
}

void KernelBuilder::add_command(Command command) {
  command.label = label();
  command.layer = instruction().label;
  command.ops = fused_ops();
  commands_.push_back(std::move(command));
}

void KernelBuilder::add(const KernelSource& kernel) {
  if (kernel.blocks() > 0) add_command({std::make_shared<KernelSource>(kernel)});
  cost_ += kernel.cost;
}

void KernelBuilder::add_on_host(std::function<void(const HostFrame&)> function) {
  add_command({.on_host = std::move(function)});
}

void KernelBuilder::declare_epilogue(KernelSource& kernel, int width,
                                     const std::optional<ArrayView>& to) const {
  if (!to) return write_epilogue(*this, width, kernel);
  kernel.add("const auto epilogue = store_in<{}>({});", width, kernel.array(*to));
}

void KernelBuilder::add_each(KernelSource& kernel, const std::string& value,
                             const std::optional<ArrayView>& to) {
  // Small arrays are done sooner with a thread for each element.
  constexpr std::int64_t kLeastForPacks = 1024;
  const ArrayView array = to.value_or(output_array());
  const bool is_aligned = array.place.offset % (4 * sizeof(float)) == 0;
  const int width = is_aligned && array.size >= kLeastForPacks ? width_for(array.size) : 1;
  declare_epilogue(kernel, width, to);
  kernel.add("emit_each<{}, {}, {}>(block, [&](Index i) {{ return {}; }}, epilogue);",
             group().lead != nullptr ? array.element : "float", array.size, width, value);
  kernel.use_threads(array.size / width);
  add(kernel);
}

void KernelBuilder::repeat(std::int64_t count, const std::function<void()>& add_round) {
  if (count == 0) return;
  const std::size_t first = commands_.size();
  const double cost_before = cost_;
  add_round();
  cost_ += (cost_ - cost_before) * static_cast<double>(count - 1);
  const std::size_t end = commands_.size();
  for (int round = 1; round < count; ++round) {
    for (std::size_t index = first; index < end; ++index) {
      Command again = commands_[index];
      again.round = round;
      commands_.push_back(std::move(again));
    }
  }
}

}  // namespace covey::cuda
