// Matrix products, of operands that are functions: `a(batch, row, k)` and `b(batch, column, k)`.
// Each result is a chain of fused multiply-adds in the order of k, however the work is tiled.

namespace covey::cuda {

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
    for (Index k = start(part); k < end(part); ++k)
      sum = fmaf(a(batch, row, k), b(batch, place % Columns, k), sum);
    return sum;
  }
};

/// A slice of one operand in shared memory. The padding spreads a column over the banks.
template <int Extent, int Depth>
struct Slice {
  Pack<float, 4> packs[Depth][Extent / 4 + 1];

  float& at(int k, int place) { return packs[k][place / 4].at[place % 4]; }
};

/// One thread's share of a slice on its way there. Neighbouring threads take elements that are
/// neighbours in the operand's memory: `AlongDepth`, or across it.
template <int Extent, int Depth, int Threads, bool AlongDepth>
class SliceShare {
 public:
  template <class Operand>
  void fetch(Operand operand, Index batch, Index first, Index count, Index first_k, Index end_k) {
    UNROLLED for (int i = 0; i < kCount; ++i) {
      const Index place = first + place_of(i);
      const Index k = first_k + k_of(i);
      values_[i] = place < count && k < end_k ? operand(batch, place, k) : 0.0F;
    }
  }

  void put(Slice<Extent, Depth>& slice) const {
    UNROLLED for (int i = 0; i < kCount; ++i) slice.at(k_of(i), place_of(i)) = values_[i];
  }

 private:
  static constexpr int kCount = Extent * Depth / Threads;
  static_assert(kCount * Threads == Extent * Depth);

  static unsigned element(int i) { return threadIdx.x + i * Threads; }
  static int place_of(int i) { return AlongDepth ? element(i) / Depth : element(i) % Extent; }
  static int k_of(int i) { return AlongDepth ? element(i) % Depth : element(i) / Extent; }

  float values_[kCount];
};

/// A block computes `Rows` × `Columns` results, and each of its threads `4 Side` × `4 Side` of
/// them, in squares of 4 × 4 that are spread over the tile.
template <int Rows, int Columns, int Depth, int Side>
struct Tile {
  static constexpr int kAcross = Columns / (4 * Side);
  static constexpr int kDown = Rows / (4 * Side);
  static constexpr int kThreads = kAcross * kDown;

  struct Shared {
    Slice<Rows, Depth> a;
    Slice<Columns, Depth> b;
  };

  using Sums = float[4 * Side][4 * Side];

  /// Where in the tile this thread's `i`th row and `j`th column are.
  static int row(int i) { return (i / 4 * kDown + threadIdx.x / kAcross) * 4 + i % 4; }
  static int column(int j) { return (j / 4 * kAcross + threadIdx.x % kAcross) * 4 + j % 4; }

  static void accumulate(const Shared& shared, Sums& sums) {
    UNROLLED for (int k = 0; k < Depth; ++k) {
      Pack<float, 4> a[Side];
      Pack<float, 4> b[Side];
      UNROLLED for (int side = 0; side < Side; ++side) {
        a[side] = shared.a.packs[k][row(4 * side) / 4];
        b[side] = shared.b.packs[k][column(4 * side) / 4];
      }
      UNROLLED for (int i = 0; i < 4 * Side; ++i) {
        UNROLLED for (int side = 0; side < Side; ++side) {
          UNROLLED for (int j = 0; j < 4; ++j) {
            float& sum = sums[i][4 * side + j];
            sum = fmaf(a[i / 4].at[i % 4], b[side].at[j], sum);
          }
        }
      }
    }
  }

  /// `Width` divides the product's columns.
  template <class Product, bool AlongDepthA, bool AlongDepthB, int Width, class A, class B,
            class Epilogue>
  static void multiply(Shared& shared, A a, B b, Epilogue epilogue) {
    constexpr Index kColumnTiles = (Product::kColumns + Columns - 1) / Columns;
    constexpr Index kRowTiles = (Product::kRows + Rows - 1) / Rows;
    const Index block = blockIdx.x;
    const Index left = block % kColumnTiles * Columns;
    const Index top = block / kColumnTiles % kRowTiles * Rows;
    const Index batch = block / (kColumnTiles * kRowTiles) % Product::kBatches;
    const Index part = block / (kColumnTiles * kRowTiles * Product::kBatches);
    const Index end = Product::end(part);

    // The next slices are fetched into registers while those in shared memory are multiplied.
    SliceShare<Rows, Depth, kThreads, AlongDepthA> next_a;
    SliceShare<Columns, Depth, kThreads, AlongDepthB> next_b;
    Sums sums = {};
    for (Index k = Product::start(part);; k += Depth) {
      next_a.fetch(a, batch, top, Product::kRows, k, end);
      next_b.fetch(b, batch, left, Product::kColumns, k, end);
      if (k > Product::start(part)) accumulate(shared, sums);
      if (k >= end) break;
      __syncthreads();
      next_a.put(shared.a);
      next_b.put(shared.b);
      __syncthreads();
    }

    const auto emit = epilogue();
    UNROLLED for (int i = 0; i < 4 * Side; ++i) {
      UNROLLED for (int j = 0; j < 4 * Side; j += Width) {
        if (top + row(i) >= Product::kRows || left + column(j) >= Product::kColumns) continue;
        Pack<float, Width> values;
        UNROLLED for (int lane = 0; lane < Width; ++lane) values.at[lane] = sums[i][j + lane];
        emit(Product::place(part, batch, top + row(i), left + column(j)), values);
      }
    }
  }
};

}  // namespace covey::cuda
