#include <algorithm>

#include "backend/cpu/kernels/kernels.h"
#include "backend/cpu/simd/gemm.h"
#include "backend/cpu/simd/tall_gemm.h"
#include "base/integers.h"

namespace covey::cpu {
namespace {

/// Which matrix of an operand goes with each entry of the result's batch.
struct BatchMap {
  BatchMap(const Shape& operand, const Shape& result)
      : shape(result.slice(0, result.rank() - 2)),
        strides(broadcast_strides(operand.slice(0, operand.rank() - 2), shape)),
        matrix_size(operand[-2] * operand[-1]) {}

  std::int64_t offset(std::int64_t entry) const {
    return strided_offset(entry, shape, strides) * matrix_size;
  }

  Shape shape;
  Strides strides;
  std::int64_t matrix_size;
};

/// How each matrix of the result is cut.
struct Tiling {
  Pieces rows;
  Pieces columns;
};

/// Some rows and columns of one entry of the result's batch.
struct ProductTile {
  std::int64_t entry;
  std::int64_t row;
  std::int64_t column;
  Region region;
};

/// Adds the step that calls `multiply(frame, tile, c, c_stride, upcoming)` for each tile, and then
/// runs the epilogue on it. The first `own_bytes` of the scratch are the product's.
template <class Multiply>
void add_product(KernelBuilder& builder, const Tiling& tiling, std::size_t own_bytes,
                 const Multiply& multiply) {
  const Shape& result = builder.output_shape();
  const std::int64_t column_tiles = tiling.columns.count();
  const std::int64_t tiles_each = tiling.rows.count() * column_tiles;
  const Epilogue epilogue = builder.epilogue().in_place();
  const auto run = [=](const Frame& frame, std::int64_t number) {
    const auto& [rows, columns] = tiling;
    const std::int64_t entry = number / tiles_each;
    const std::int64_t row_tile = number % tiles_each / column_tiles;
    const std::int64_t column_tile = number % column_tiles;
    const std::int64_t row = rows.first(row_tile);
    const std::int64_t column = columns.first(column_tile);
    const Region region{(entry * rows.total + row) * columns.total + column,
                        columns.length(column_tile), rows.length(row_tile), columns.total};
    epilogue.produce(frame, frame.scratch + own_bytes, region, [&](float* c, std::int64_t stride) {
      multiply(frame, {entry, row, column, region}, c, stride, epilogue.upcoming(frame, region));
    });
  };
  const double products =
      static_cast<double>(result.size()) * static_cast<double>(builder.input_shape(1)[-2]);
  builder.add(
      {.tiles = result.slice(0, result.rank() - 2).size() * tiles_each,
       .cycles = products / kProductsPerCycle + epilogue.cycles(result.size()),
       .scratch_bytes = own_bytes + epilogue.scratch_bytes(tiling.rows.size * tiling.columns.size),
       .run = run});
}

/// A short result, such as a batch of activations, is cut into columns, so that each tile reads
/// its own part of the weights once. A tall one, such as a weight's gradient, is cut into rows, so
/// that the optimizer behind it walks through memory in order. The cut does not change the bits.
/// `has_rows` says that `a` lies by rows, as activations do. Tiles that round their operands
/// have a `scale` of 2, to make up for those copies.
Tiling choose_tiles(std::int64_t rows, std::int64_t columns, std::int64_t depth, bool has_rows,
                    std::int64_t scale) {
  constexpr std::int64_t kWidest = 1024;
  constexpr std::int64_t kLeastProducts = std::int64_t{1} << 20;
  if (rows <= kGemmFewRows && columns <= kGemmWholeColumns)
    return {Pieces::even(rows, rows), Pieces::even(columns, columns)};
  if (rows <= kGemmMostRows && depth >= rows) {
    const std::int64_t wanted =
        std::max(scale * kLeastProducts / (rows * depth), scale * kGemmColumns);
    return {Pieces::even(rows, rows),
            Pieces::even(columns, std::min(wanted, kWidest), kGemmColumns)};
  }
  // A `b` that no L2 cache keeps is fetched anew by each tile, which takes more rows to make up
  // for.
  constexpr std::int64_t kLargeB = std::int64_t{1} << 17;
  constexpr std::int64_t kTall = 16 * kGemmRows;
  if (depth * columns >= kLargeB && rows >= 2 * kTall && has_rows)
    return {Pieces::even(rows, scale * kTall, kGemmRows),
            Pieces::even(columns, 6 * kGemmColumns, kGemmColumns)};
  const Pieces wide = Pieces::even(columns, kWidest, kGemmColumns);
  // Each tile packs all of its columns of b, which 8 blocks of rows make up for.
  const std::int64_t wanted = std::max(scale * 8 * kGemmRows, kTileElements / wide.size);
  return {Pieces::even(rows, wanted, kGemmRows), wide};
}

void build_tall_matmul(KernelBuilder& builder) {
  constexpr double kCyclesToCopy = 3;  // Weights come from memory.
  const std::int64_t depth = builder.input_shape(1)[0];
  const std::int64_t columns = builder.input_shape(1)[1];
  const Buffer packed = builder.temporary(depth * round_up(columns, kMaxLanes) * sizeof(float));
  builder.add_loop(
      depth, columns, kCyclesToCopy,
      [=, b = builder.input(1)](const Frame& frame, std::int64_t first, std::int64_t end) {
        pack_for_tall_gemm({frame.data(b), depth, columns, columns, 1}, first, end,
                           frame.data(packed));
      });
  const auto multiply = [=, a = builder.input(0)](const Frame& frame, const ProductTile& tile,
                                                  float* c, std::int64_t c_stride,
                                                  const Upcoming& upcoming) {
    tall_gemm({.rows = tile.region.rows,
               .columns = tile.region.columns,
               .depth = depth,
               .a = frame.data(a) + tile.row * depth,
               .a_row_stride = depth,
               .b = frame.data(packed) + tile.column * depth,
               .c = c,
               .c_stride = c_stride},
              upcoming);
  };
  add_product(builder,
              {Pieces::even(builder.output_shape()[0], 12 * kTallGemmRows, kTallGemmRows),
               Pieces::even(columns, 8 * kTallGemmColumns, kTallGemmColumns)},
              0, multiply);
}

}  // namespace

void build_matmul(KernelBuilder& builder) {
  const Shape& result = builder.output_shape();
  const std::int64_t rows = result[-2];
  const std::int64_t columns = result[-1];
  const std::int64_t depth = builder.input_shape(1)[-2];
  const bool transpose_a = builder.attributes().flag("transpose_a");
  const bool is_bf16 = builder.precision() == Precision::bf16;
  if (!is_bf16 && !transpose_a && result.rank() == 2 && is_tall(rows, columns, depth))
    return build_tall_matmul(builder);

  const BatchMap batch_of_a(builder.input_shape(0), result);
  const BatchMap batch_of_b(builder.input_shape(1), result);
  const std::int64_t row_stride = transpose_a ? 1 : depth;
  const auto multiply = [=, a = builder.float_input(0), b = builder.float_input(1)](
                            const Frame& frame, const ProductTile& tile, float* c,
                            std::int64_t c_stride, const Upcoming& upcoming) {
    const auto product = [&]<class Operand>(Operand left, Operand right) {
      return GemmOf<Operand>{.rows = tile.region.rows,
                             .columns = tile.region.columns,
                             .depth = depth,
                             .a = left + (batch_of_a.offset(tile.entry) + tile.row * row_stride),
                             .a_row_stride = row_stride,
                             .a_depth_stride = transpose_a ? rows : 1,
                             .b = right + (batch_of_b.offset(tile.entry) + tile.column),
                             .b_stride = columns,
                             .c = c,
                             .c_stride = c_stride};
    };
    auto* scratch = reinterpret_cast<float*>(frame.scratch);
    if (is_bf16) return gemm_in_bf16(product(a.in(frame), b.in(frame)), upcoming, scratch);
    gemm(product(frame.data<const float>(a.buffer), frame.data<const float>(b.buffer)), upcoming,
         scratch);
  };
  add_product(builder, choose_tiles(rows, columns, depth, !transpose_a, is_bf16 ? 2 : 1),
              gemm_scratch_bytes(builder.precision()), multiply);
}

}  // namespace covey::cpu
