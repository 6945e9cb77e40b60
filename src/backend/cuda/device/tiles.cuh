// A product in tiles, each of which one block computes from slices of its operands in shared
// memory.

namespace covey::cuda {

/// `Extent` rows or columns of an operand, for `Depth` values of k.
template <int Extent, int Depth>
struct alignas(16) Slice {
  /// Threads that each store four values of k are spread over the banks by the gap.
  struct FourLines {
    float at[4][Extent];
    float gap[Depth >= 32 ? 4 : 128 / Depth];
  };

  FourLines lines[Depth / 4];

  template <int Width>
  Pack<float, Width>& pack(int k, int first) {
    return reinterpret_cast<Pack<float, Width>&>(lines[k / 4].at[k % 4][first]);
  }
};

/// One thread's share of a slice on its way there. Neighbouring threads take elements that are
/// neighbours in the operand's memory.
template <int Extent, int Depth, int Threads, class Factor>
class SliceShare {
 public:
  void fetch(Factor factor, Index batch, Index first, Index count, Index first_k, Index end_k,
             float beyond) {
    UNROLLED for (int i = 0; i < kCount; ++i) {
      if (exists(i))
        packs_[i] =
            factor.four(batch, first + place_of(i), count, first_k + k_of(i), end_k, beyond);
    }
  }

  void put(Slice<Extent, Depth>& slice) const {
    UNROLLED for (int i = 0; i < kCount; ++i) {
      if (!exists(i)) continue;
      if constexpr (Factor::kAlongDepth) {
        UNROLLED for (int lane = 0; lane < 4; ++lane) {
          slice.lines[k_of(i) / 4].at[lane][place_of(i)] = packs_[i].at[lane];
        }
      } else {
        slice.template pack<4>(k_of(i), place_of(i)) = packs_[i];
      }
    }
  }

 private:
  static constexpr int kCount = (Extent * Depth / 4 + Threads - 1) / Threads;

  static unsigned element(int i) { return 4 * (threadIdx.x % Threads + i * Threads); }
  static bool exists(int i) { return element(i) < Extent * Depth; }
  static int place_of(int i) {
    return Factor::kAlongDepth ? element(i) / Depth : element(i) % Extent;
  }
  static int k_of(int i) { return Factor::kAlongDepth ? element(i) % Depth : element(i) / Extent; }

  Pack<float, 4> packs_[kCount];
};

/// A thread's `Count` rows or columns of a tile's `Extent`: packs that are spread over it.
template <int Extent, int Count>
struct TileSide {
  static constexpr int kThreads = Extent / Count;
  static constexpr int kWidth = Count < 4 ? Count : 4;

  /// Which of `kThreads` this one is.
  int thread;

  int place(int i) const { return (i / kWidth * kThreads + thread) * kWidth + i % kWidth; }

  template <class Slice>
  void read(Slice& slice, int k, float (&values)[Count]) const {
    UNROLLED for (int i = 0; i < Count; i += kWidth) {
      const Pack<float, kWidth> pack = slice.template pack<kWidth>(k, place(i));
      UNROLLED for (int lane = 0; lane < kWidth; ++lane) values[i + lane] = pack.at[lane];
    }
  }
};

/// A block computes `Rows` × `Columns` results, and each of its threads `Side` × `Side` of them.
/// With two `Buffers`, the next slices are stored while others still read the last.
template <int Rows, int Columns, int Depth, int Side, int Buffers>
class Tile {
 public:
  struct Shared {
    Slice<Rows, Depth> a[Buffers];
    Slice<Columns, Depth> b[Buffers];
  };

  /// `Width` divides the product's columns and `Side`. Threads that a block has beyond the tile's
  /// only pass the barriers.
  template <class Product, int Width, int BlockThreads, class A, class B, class Epilogue>
  static void multiply(Index block, Shared& shared, A a, B b, Epilogue epilogue) {
    constexpr Index kColumnTiles = (Product::kColumns + Columns - 1) / Columns;
    constexpr Index kRowTiles = (Product::kRows + Rows - 1) / Rows;
    const Index left = block % kColumnTiles * Columns;
    const Index top = block / kColumnTiles % kRowTiles * Rows;
    const Index batch = block / (kColumnTiles * kRowTiles) % Product::kBatches;
    const Index part = block / (kColumnTiles * kRowTiles * Product::kBatches);
    const Index end = Product::end(part);
    const bool works = BlockThreads == kThreads || threadIdx.x < kThreads;

    SliceShare<Rows, Depth, kThreads, A> next_a;
    SliceShare<Columns, Depth, kThreads, B> next_b;
    // Past the end, the terms are -0, which alone leaves every sum as it is, even one that is -0.
    const auto fetch = [&](Index k) {
      next_a.fetch(a, batch, top, Product::kRows, k, end, -0.0F);
      next_b.fetch(b, batch, left, Product::kColumns, k, end, 0.0F);
    };
    if (works) fetch(Product::start(part));

    float sums[Side][Side] = {};
    int buffer = 0;
    NOT_UNROLLED for (Index k = Product::start(part); k < end; k += Depth) {
      if (works) {
        next_a.put(shared.a[buffer]);
        next_b.put(shared.b[buffer]);
      }
      __syncthreads();
      if (works) {
        if (Buffers > 1 && k + Depth < end) fetch(k + Depth);
        accumulate(shared.a[buffer], shared.b[buffer], sums);
      }
      if (Buffers == 1) break;  // Then one slice is the whole depth.
      buffer ^= 1;
    }

    if (!works) return;
    const auto emit = epilogue();
    UNROLLED for (int i = 0; i < Side; ++i) {
      UNROLLED for (int j = 0; j < Side; j += Width) {
        const Index row = top + rows().place(i);
        const Index column = left + columns().place(j);
        if (row >= Product::kRows || column >= Product::kColumns) continue;
        Pack<float, Width> values;
        UNROLLED for (int lane = 0; lane < Width; ++lane) values.at[lane] = sums[i][j + lane];
        emit(Product::place(part, batch, row, column), values);
      }
    }
  }

 private:
  using RowSide = TileSide<Rows, Side>;
  using ColumnSide = TileSide<Columns, Side>;

  static constexpr int kThreads = RowSide::kThreads * ColumnSide::kThreads;
  static constexpr unsigned kWarpAcross = ColumnSide::kThreads < 8 ? ColumnSide::kThreads : 8;
  static constexpr unsigned kWarpsAcross = ColumnSide::kThreads / kWarpAcross;
  static_assert(kWarpAcross >= 2 && kThreads % 32 == 0);

  // A warp is a patch of the tile in which each four lanes are a square. Shared memory serves a
  // pack to two lanes of such a square for the price of one.
  static RowSide rows() {
    const unsigned square = threadIdx.x % 32 / 4;
    return {static_cast<int>(threadIdx.x / 32 / kWarpsAcross * (32 / kWarpAcross) +
                             square / (kWarpAcross / 2) * 2 + threadIdx.x / 2 % 2)};
  }

  static ColumnSide columns() {
    const unsigned square = threadIdx.x % 32 / 4;
    return {static_cast<int>(threadIdx.x / 32 % kWarpsAcross * kWarpAcross +
                             square % (kWarpAcross / 2) * 2 + threadIdx.x % 2)};
  }

  static void accumulate(Slice<Rows, Depth>& slice_a, Slice<Columns, Depth>& slice_b,
                         float (&sums)[Side][Side]) {
    PARTLY_UNROLLED for (int k = 0; k < Depth; ++k) {
      float a[Side];
      float b[Side];
      rows().read(slice_a, k, a);
      columns().read(slice_b, k, b);
      UNROLLED for (int i = 0; i < Side; ++i) {
        UNROLLED for (int j = 0; j < Side; ++j) sums[i][j] = fmaf(a[i], b[j], sums[i][j]);
      }
    }
  }
};

}  // namespace covey::cuda
