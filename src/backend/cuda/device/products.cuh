// Matrix products. Each result is a chain of fused multiply-adds in the order of k, however the
// work is tiled.

namespace covey::cuda {

/// An operand, whose element for a row or a column `i` is at `offset(batch, i, k)`, or is zero if
/// that is negative. Elements are neighbours in memory `AlongDepth`, or else along `i`. If it
/// `IsPacked`, four of them from a multiple of four on are one aligned pack, or are all zero.
template <bool AlongDepth, bool IsPacked, class Offset>
struct Factor {
  static constexpr bool kAlongDepth = AlongDepth;

  Array<float> array;
  Offset offset;

  float at(Index batch, Index i, Index k) const {
    __builtin_assume(i >= 0 && k >= 0);
    const Index place = offset(batch, i, k);
    return place < 0 ? 0.0F : array[place];
  }

  /// Four neighbours, with `beyond` for those that are not below `count` and `end`.
  Pack<float, 4> four(Index batch, Index i, Index count, Index k, Index end, float beyond) const {
    __builtin_assume(i >= 0 && k >= 0);
    Pack<float, 4> values = {{beyond, beyond, beyond, beyond}};
    if constexpr (IsPacked) {
      if (i >= count || k >= end) return values;
      const Index place = offset(batch, i, k);
      return place < 0 ? Pack<float, 4>{} : array.template pack<4>(place);
    } else {
      UNROLLED for (int lane = 0; lane < 4; ++lane, ++(AlongDepth ? k : i)) {
        if (i < count && k < end) values.at[lane] = at(batch, i, k);
      }
      return values;
    }
  }
};

template <bool AlongDepth, bool IsPacked, class Offset>
Factor<AlongDepth, IsPacked, Offset> factor(Array<float> array, Offset offset) {
  return {array, offset};
}

/// The depth is cut into parts of `PartDepth`, and each part has a whole array of results, in which
/// one is at `batch * BatchStride + row * RowStride + column`.
template <Index Batches, Index Rows, Index Columns, Index Depth, Index PartDepth, Index BatchStride,
          Index RowStride>
struct Product {
  static constexpr Index kBatches = Batches;
  static constexpr Index kRows = Rows;
  static constexpr Index kColumns = Columns;
  static constexpr Index kResults = Batches * Rows * Columns;

  static Index start(Index part) { return part * PartDepth; }
  static Index end(Index part) { return smaller(start(part) + PartDepth, Depth); }

  static Index place(Index part, Index batch, Index row, Index column) {
    return part * kResults + batch * BatchStride + row * RowStride + column;
  }

  /// The result at `place`, by one thread: for products too thin to fill a tile.
  template <class A, class B>
  static float at(Index place, A a, B b) {
    const Index part = place / kResults;
    const Index batch = place / BatchStride % Batches;
    const Index row = place / RowStride % Rows;
    float sum = 0;
    PARTLY_UNROLLED for (Index k = start(part); k < end(part); ++k) {
      sum = fmaf(a.at(batch, row, k), b.at(batch, place % Columns, k), sum);
    }
    return sum;
  }
};

}  // namespace covey::cuda
