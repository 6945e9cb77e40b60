// Embeddings, and convolution and pooling along time.

#include <limits>

#include "data/sample_reader.h"
#include "graph/graph_state.h"
#include "graph/ops/internal_ops.h"
#include "nn/weighted.h"

namespace covey::nn {
namespace {

/// The steps that are added before and after.
std::pair<std::int64_t, std::int64_t> added_steps(const Conv1dOptions& options) {
  check_bounds(options);
  name_of(kPaddings1d, options.padding);
  const std::int64_t all = (options.kernel - 1) * options.dilation;
  if (options.padding == Padding1d::valid) return {0, 0};
  const std::int64_t before = options.padding == Padding1d::causal ? all : all / 2;
  return {before, all - before};
}

}  // namespace

Value embedding(const Scope& scope, const Value& ids, const EmbeddingOptions& options) {
  return layer(scope, "embedding", [&] {
    kCount.check("size", options.size);
    kCount.check("units", options.units);
    if (ids.dtype() != DType::i32)
      fail<ShapeError>("takes i32 ids, but was given {} {}", ids.dtype(), ids.shape());
    return gather(
        scope.variable("weight", {options.size, options.units}, options.weight_initializer), ids);
  });
}

Value embed_categories(const Scope& scope, const Value& x, std::int64_t size,
                       const CategoryOptions& options) {
  return layer(scope, "embed_categories", [&] {
    check_bounds(options);
    kCountOrZero.check("size", size);
    if (size == 0) return x;
    const Value weight = scope.variable("weight", {size, options.units}, uniform());
    return concat({x, covey::flatten(gather(weight, scope.field(data::kCategoriesField)))}, 1);
  });
}

Value tied_dense(const Scope& scope, const Value& x, const Scope& embedding) {
  return layer(scope, "tied_dense", [&] {
    const Node* table = embedding.graph().state().find_variable((embedding / "weight").path());
    if (table == nullptr || table->outputs[0].shape.rank() != 2)
      fail<ArgumentError>("there is no embedding at \"{}\" to tie it to", embedding.path());
    const Shape& shape = table->outputs[0].shape;
    if (width_of(x) != shape[1]) {
      fail<ShapeError>("it is given {} features, but needs the {} units of the embedding \"{}\"",
                       width_of(x), shape[1], embedding.path());
    }
    const Value weight = embedding.reusing().variable("weight", shape, nullptr);
    return matmul(x, weight, {.transpose_b = true}) + scope.variable("bias", {shape[0]}, zeros());
  });
}

Value conv1d_lengths(const Conv1dOptions& options) {
  return at_place("conv1d_lengths", [&] {
    const auto [before, after] = added_steps(options);
    const auto lost = static_cast<double>((options.kernel - 1) * options.dilation - before - after);
    Value starts = maximum(options.lengths - lost, 0);
    if (options.stride == 1) return starts;
    const auto stride = static_cast<double>(options.stride);
    return cast((cast(starts, DType::f32) + (stride - 0.5)) / stride, DType::i32);
  });
}

Value conv1d(const Scope& scope, const Value& x, const Conv1dOptions& options) {
  return layer(scope, "conv1d", [&] {
    const auto [before, after] = added_steps(options);
    step_width_of(x);
    const Value weight =
        weight_of(scope, {options.kernel, channels_in_group(x, options.groups), options.filters},
                  "filters", options);
    const Value rows = covey::conv2d(
        expand_dims(fill_padding(x, options.lengths), 1), expand_dims(weight, 0),
        {{1, options.stride}, {0, 0, before, after}, {1, options.dilation}, options.groups});
    const Value y = with_bias_and_activation(scope, squeeze(rows, 1), options);
    return options.lengths.empty() ? y : fill_padding(y, conv1d_lengths(options));
  });
}

Value masked_average_pool(const Scope& scope, const Value& x, const Value& lengths) {
  return layer(scope, "masked_average_pool", [&] {
    step_width_of(x);
    const Value total = sum(fill_padding(x, lengths), {1});
    const Value count =
        lengths.empty() ? element_count(x, {1}) : expand_dims(cast(lengths, DType::f32), 1);
    return total / maximum(count, 1);
  });
}

Value masked_max_pool(const Scope& scope, const Value& x, const Value& lengths) {
  return layer(scope, "masked_max_pool", [&] {
    constexpr double kLowest = -std::numeric_limits<double>::infinity();
    step_width_of(x);
    if (lengths.empty()) return max(x, {1});
    // The added step stands in where the time axis is empty.
    const Value steps = pad(fill_padding(x, lengths, kLowest), {{0, 0}, {0, 1}, {0, 0}}, kLowest);
    return select(expand_dims(lengths, 1) > 0, max(steps, {1}), 0);
  });
}

}  // namespace covey::nn
