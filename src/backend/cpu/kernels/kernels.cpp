#include "backend/cpu/kernels/kernels.h"

#include <algorithm>

#include "base/fail.h"
#include "base/integers.h"
#include "base/memory.h"

namespace covey::cpu {

Kernel kernel_of(Op op) {
  switch (op) {
    case Op::matmul: return {.build = build_matmul, .takes_epilogue = true};
    case Op::conv2d:
    case Op::conv2d_transpose:
    case Op::conv2d_input_gradient: return {.build = build_convolution, .takes_epilogue = true};
    case Op::conv2d_weight_gradient: return {.build = build_weight_gradient};
    case Op::max_pool:
    case Op::average_pool: return {.build = build_pooling, .takes_epilogue = true};
    case Op::max_pool_gradient:
    case Op::average_pool_gradient:
      return {.build = build_pooling_gradient, .takes_epilogue = true};
    case Op::sum:
    case Op::max:
    case Op::min: return {.build = build_reduction};
    case Op::moments: return {.build = build_moments};
    case Op::normalization_sums: return {.build = build_normalization_sums};
    case Op::argmax: return {.build = build_argmax};
    case Op::softmax:
    case Op::log_softmax: return {.build = build_softmax};
    case Op::transpose: return {.build = build_transpose};
    case Op::slice: return {.build = build_slice};
    case Op::slice_gradient: return {.build = build_slice_gradient};
    case Op::concat: return {.build = build_concat};
    case Op::pad: return {.build = build_pad};
    case Op::gather: return {build_gather};
    case Op::gather_gradient: return {build_gather_gradient};
    case Op::take_along: return {build_take_along};
    case Op::take_along_gradient: return {build_take_along_gradient};
    case Op::require_32_bits: return {build_require_32_bits};
    case Op::cumsum: return {build_cumsum};
    case Op::argsort: return {build_argsort};
    case Op::one_hot: return {build_one_hot};
    case Op::random_uniform: return {.build = build_random_uniform, .takes_epilogue = true};
    case Op::sort_keys: return {build_sort_keys};
    case Op::find_keys: return {build_find_keys};
    case Op::custom:
    case Op::custom_gradient: return {build_custom};
    case Op::positions: return {.build = build_positions};
    case Op::sequence_mask: return {build_sequence_mask};
    case Op::put_rows: return {build_put_rows};
    case Op::zero_padding: return {build_zero_padding};
    case Op::real_steps: return {build_real_steps};
    case Op::standardize:
    case Op::standardize_gradient: return {.build = build_standardize, .takes_epilogue = true};
    case Op::label_loss:
    case Op::label_loss_gradient: return {build_label_loss};
    case Op::attention:
    case Op::attention_gradient: return {build_attention};
    case Op::recurrent: return {build_recurrent};
    case Op::recurrent_gradient: return {build_recurrent_gradient};
    default: return {};
  }
}

std::size_t Epilogue::scratch_bytes(std::int64_t tile_elements) const {
  if (!expression_) return 0;
  return expression_->scratch_bytes() +
         (home_ ? 0 : round_up(tile_elements * sizeof(float), kAlignment));
}

double Epilogue::cycles(std::int64_t elements) const {
  return expression_ ? expression_->cycles_per_element() * static_cast<double>(elements) : 0;
}

KernelBuilder::KernelBuilder(const KernelRequest& request) : KernelRequest(request) {
  if (!group().elementwise.empty())
    expression_ = std::make_shared<Expression>(program(), group(), in_place());
}

void KernelBuilder::build() {
  if (group().lead != nullptr)
    return at_place(instruction().label, [&] { kernel_of(op()).build(*this); });
  const Pieces pieces = Pieces::even(output_shape().size(), kTileElements, kMaxLanes);
  add({.tiles = pieces.count(),
       .cycles = epilogue().cycles(pieces.total),
       .scratch_bytes = expression_->scratch_bytes(),
       .run = [pieces, expression = expression_](const Frame& frame, std::int64_t tile) {
         expression->run(frame, frame.scratch, {pieces.first(tile), pieces.length(tile)});
       }});
}

void KernelBuilder::add(Step step) {
  step.layer = instruction().label;
  step.label = label();
  if (step.ops.empty()) step.ops = fused_ops();
  steps_.push_back(std::move(step));
}

void KernelBuilder::add_loop(std::int64_t units, std::int64_t elements, double cycles,
                             std::function<void(const Frame&, std::int64_t, std::int64_t)> run) {
  const Pieces pieces = Pieces::even(units, kTileElements / std::max<std::int64_t>(elements, 1));
  add({.tiles = pieces.count(),
       .cycles = cycles * static_cast<double>(units * elements),
       .run = [pieces, loop = std::move(run)](const Frame& frame, std::int64_t tile) {
         loop(frame, pieces.first(tile), pieces.end(tile));
       }});
}

}  // namespace covey::cpu
