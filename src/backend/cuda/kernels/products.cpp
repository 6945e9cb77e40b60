#include <algorithm>
#include <numeric>

#include "backend/cuda/kernels/tiles.h"

namespace covey::cuda {
namespace {

/// Parts of the depth, so that a product with few results and a long sum has enough threads.
Pieces split_depth(const Product& product) {
  constexpr std::int64_t kShortestPart = 512;
  constexpr std::int64_t kEnoughResults = std::int64_t{1} << 20;
  constexpr std::int64_t kMostParts = 256;
  const std::int64_t results = product.batches * product.rows * product.columns;
  const std::int64_t wanted = std::min(kEnoughResults / results, product.depth / kShortestPart);
  const std::int64_t parts =
      product.may_split ? std::clamp<std::int64_t>(wanted, 1, kMostParts) : 1;
  return {product.depth, std::max<std::int64_t>(round_up(divide_up(product.depth, parts), 16), 1)};
}

void declare_factor(KernelSource& kernel, std::string_view name, const Factor& factor,
                    std::int64_t extent, std::int64_t depth) {
  const bool is_packed = std::gcd(factor.run, factor.is_along_depth ? depth : extent) % 4 == 0 &&
                         factor.array.place.offset % (4 * sizeof(float)) == 0;
  const std::string offset = factor.offset(kernel);
  kernel.add(
      "const auto {} = factor<{}, {}>({}, [&](Index batch, Index i, Index k) {{ return {}; }});",
      name, factor.is_along_depth, is_packed, kernel.array(factor.array), offset);
}

void add_parts(KernelBuilder& builder, const Product& product, const Pieces& parts,
               const std::optional<ArrayView>& to) {
  const auto& [batches, rows, columns, depth, a, b, interleaves, may_split] = product;
  KernelSource kernel;
  kernel.add("using Whole = Product<{}, {}, {}, {}, {}, {}, {}>;", batches, rows, columns, depth,
             parts.size, interleaves ? columns : rows * columns,
             interleaves ? batches * columns : columns);
  declare_factor(kernel, "a", a, rows, depth);
  declare_factor(kernel, "b", b, columns, depth);
  kernel.cost = static_cast<double>(batches * rows * columns) * static_cast<double>(depth);
  const std::optional<Tile> tile = choose_tile(product, parts, builder.trials());
  if (!tile) return builder.add_each(kernel, "Whole::at(i, a, b)", to);

  const int width = std::min(width_for(columns), tile->side);
  builder.declare_epilogue(kernel, width, to);
  kernel.shared_type = tile->type() + "::Shared";
  kernel.add("{}::multiply<Whole, {}, kThreads>(block, shared, a, b, epilogue);", tile->type(),
             width);
  kernel.use_blocks(parts.count() * tile->count_in(product), tile->threads());
  builder.add(kernel);
}

/// An operand of `matmul`, whose matrices are `[i, k]` if `is_along_depth`, and else `[k, i]`.
Factor matrices(const KernelBuilder& builder, std::size_t input, bool is_along_depth) {
  const Shape& shape = builder.input_shape(input);
  const Shape batch = builder.output_shape().slice(0, builder.output_shape().rank() - 2);
  Strides strides = broadcast_strides(shape.slice(0, shape.rank() - 2), batch);
  for (std::int64_t& stride : strides) stride *= shape[-2] * shape[-1];
  return Factor::strided(builder.input_array(input), is_along_depth ? shape[-1] : 1,
                         is_along_depth ? 1 : shape[-1],
                         offset_expression("batch", batch, strides));
}

}  // namespace

Factor Factor::strided(const ArrayView& array, std::int64_t stride, std::int64_t depth_stride,
                       const std::string& offset) {
  const auto place = [=](KernelSource&) {
    return fmt::format("{} + i * {} + k * {}", offset, stride, depth_stride);
  };
  return {array, place, depth_stride == 1, std::max(stride, depth_stride)};
}

void add_product(KernelBuilder& builder, const Product& product,
                 const std::optional<ArrayView>& to) {
  const std::int64_t results = product.batches * product.rows * product.columns;
  if (results == 0) return;
  const Pieces parts = split_depth(product);
  if (parts.count() <= 1) return add_parts(builder, product, parts, to);

  const ArrayView partials = builder.temporary_floats(parts.count() * results);
  add_parts(builder, product, parts, partials);
  const auto element = [&](KernelSource& kernel) { return kernel.array(partials) + "[i]"; };
  add_reduction(builder, {{1, parts.count(), results}, element}, to);
}

void build_matmul(KernelBuilder& builder) {
  const Shape& result = builder.output_shape();
  const bool transpose_a = builder.attributes().flag("transpose_a");
  add_product(builder, {.batches = result.slice(0, result.rank() - 2).size(),
                        .rows = result[-2],
                        .columns = result[-1],
                        .depth = builder.input_shape(0)[transpose_a ? -2 : -1],
                        .a = matrices(builder, 0, !transpose_a),
                        .b = matrices(builder, 1, builder.attributes().flag("transpose_b")),
                        .may_split = transpose_a && result.rank() == 2});
}

}  // namespace covey::cuda
