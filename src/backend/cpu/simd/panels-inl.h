// The inner loops of matrix products: rows of `a` times a panel of `b`, which stays in the L1
// cache. Included once for each instruction set.

#if defined(COVEY_PANELS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef COVEY_PANELS_INL_H
#undef COVEY_PANELS_INL_H
#else
#define COVEY_PANELS_INL_H
#endif

#include <array>
#include <utility>

#include "backend/cpu/simd/bf16-inl.h"
#include "backend/cpu/simd/gemm.h"
#include "base/integers.h"

HWY_BEFORE_NAMESPACE();
namespace covey::cpu::HWY_NAMESPACE {

/// With 32 vector registers, 24 hold sums. With 16, 12 do.
inline constexpr int kVectors = kRegisters / 8;
inline constexpr std::int64_t kPanelWidth = kVectors * kLanes;

inline constexpr std::int64_t kLine = 16;

/// The cache lines to fetch at each step through the depth: as many as a row of a panel has, or
/// two.
inline constexpr std::int64_t kFetchWidth = kPanelWidth > kLine ? 2 * kLine : kLine;

inline constexpr std::int64_t kFetchBytes = kFetchWidth * sizeof(float);

/// Deals out what is to be fetched, a block's worth at a time: first the next panel of `b`, and
/// then what comes after the product.
class Fetcher {
 public:
  explicit Fetcher(const Upcoming& upcoming) : upcoming_(upcoming) {}

  /// Each step through the depth takes `terms` of its rows.
  void expect_panel(Elements panel, std::int64_t stride, std::int64_t terms = 1) {
    panel_ = static_cast<const char*>(panel.first);
    row_bytes_ = stride * panel.bytes_each();
    terms_ = terms;
    pieces_ = 0;
    all_pieces_ = terms * divide_up(kPanelWidth * panel.bytes_each(), kFetchBytes);
  }

  /// For a panel without gaps.
  void expect_packed(const float* panel, std::int64_t elements) {
    panel_ = reinterpret_cast<const char*>(panel);
    fetched_bytes_ = 0;
    packed_bytes_ = elements * std::int64_t{sizeof(float)};
  }

  HWY_INLINE Fetch next(std::int64_t depth) {
    if (fetched_bytes_ < packed_bytes_) {
      const Fetch fetch{panel_ + fetched_bytes_, kFetchBytes};
      fetched_bytes_ += depth * kFetchBytes;
      return fetch;
    }
    if (pieces_ < all_pieces_) {
      const std::int64_t piece = pieces_++;
      const std::int64_t offset =
          terms_ == 1 ? piece * kFetchBytes : piece / 2 * kFetchBytes + piece % 2 * row_bytes_;
      return {panel_ + offset, terms_ * row_bytes_};
    }
    return upcoming_.take(depth, kFetchBytes);
  }

 private:
  Upcoming upcoming_;
  const char* panel_ = nullptr;
  std::int64_t row_bytes_ = 0;
  std::int64_t terms_ = 1;
  std::int64_t pieces_ = 0;
  std::int64_t all_pieces_ = 0;
  std::int64_t fetched_bytes_ = 0;
  std::int64_t packed_bytes_ = 0;
};

/// Copies `b`, which lies by rows, without gaps, and with each row filled up to whole vectors.
inline void pack_with_zeros(const MatrixView& b, float* packed) {
  for (std::int64_t row = 0; row < b.rows; ++row) {
    for (std::int64_t column = 0; column < b.columns; column += kLanes, packed += kLanes)
      store(load_first(b.first + row * b.row_stride + column, b.columns - column), packed);
  }
}

/// Calls `pack(part, place, width)` with each panel of `b`, its place in the copy at `to`, and its
/// width there, which is that of whole vectors.
template <std::int64_t Width = kPanelWidth, class Pack>
HWY_INLINE void for_each_panel(const MatrixView& b, float* to, const Pack& pack) {
  for (std::int64_t first = 0; first < b.columns; first += Width) {
    MatrixView part = b;
    part.first += first * b.column_stride;
    part.columns = std::min(Width, b.columns - first);
    pack(part, to + first * b.rows, round_up(part.columns, kLanes));
  }
}

/// Some rows of `a` times a panel of `b`.
struct Strip {
  Gemm part;
  /// A copy of the panel without gaps.
  float* packed;
};

template <int Rows, int Vectors>
using Sums = FloatVector[Rows][Vectors];  // GCC would keep parts of a std::array in memory.

template <class In, int Rows, int Vectors, bool Packs>
HWY_INLINE void multiply_block(const Gemm& part, float* packed, Fetch fetch,
                               Sums<Rows, Vectors>& sums) {
  const float* a = part.a;
  const float* b = part.b;
  COVEY_UNROLLED for (int row = 0; row < Rows; ++row) {
    COVEY_UNROLLED for (int v = 0; v < Vectors; ++v) sums[row][v] = hn::Zero(Floats());
  }
#pragma GCC unroll 2
  for (std::int64_t left = part.depth; left > 0; --left) {
    FloatVector panel[Vectors];
    COVEY_UNROLLED for (int v = 0; v < Vectors; ++v) {
      panel[v] = load((Packs ? b : packed) + v * kLanes);
      if constexpr (Packs) store(panel[v], packed + v * kLanes);
    }
    COVEY_UNROLLED for (int line = 0; line < kFetchWidth; line += kLine) {
      if constexpr (!Packs) __builtin_prefetch(fetch.first + line * sizeof(float), 0, 2);
    }
    COVEY_UNROLLED for (int row = 0; row < Rows; ++row) {
      const FloatVector factor = splat(a[row * part.a_row_stride]);
      COVEY_UNROLLED for (int v = 0; v < Vectors; ++v) sums[row][v] =
          In::multiply_add(factor, panel[v], sums[row][v]);
    }
    a += part.a_depth_stride;
    b += part.b_stride;
    packed += Vectors * kLanes;
    fetch.first += fetch.stride;
  }
}

template <int Rows, int Vectors>
HWY_INLINE void fetch_block(const float* c, std::int64_t stride) {
  COVEY_UNROLLED for (int row = 0; row < Rows; ++row, c += stride) {
    COVEY_UNROLLED for (int line = 0; line < Vectors * kLanes; line += kLine)
        __builtin_prefetch(c + line);
  }
}

template <int Rows, int Vectors>
HWY_INLINE void write_sums(const Sums<Rows, Vectors>& sums, float* c, std::int64_t stride,
                           std::int64_t last_lanes, bool adds) {
  COVEY_UNROLLED for (int row = 0; row < Rows; ++row, c += stride) {
    COVEY_UNROLLED for (int v = 0; v < Vectors; ++v) {
      const std::int64_t lanes = v == Vectors - 1 ? last_lanes : kLanes;
      float* place = c + v * kLanes;
      // Adding 0 leaves no -0, whose sign would show whether `sparse_gemm` has skipped terms.
      store_first(hn::Add(sums[row][v], adds ? load_first(place, lanes) : splat(0)), lanes, place);
    }
  }
}

/// The usual cases get code of their own, without a branch for each vector.
template <int Rows, int Vectors>
HWY_INLINE void write_block(const Sums<Rows, Vectors>& sums, float* c, std::int64_t stride,
                            std::int64_t last_lanes, bool adds) {
  if (last_lanes < kLanes) {
    write_sums<Rows, Vectors>(sums, c, stride, last_lanes, adds);
  } else if (adds) {
    write_sums<Rows, Vectors>(sums, c, stride, kLanes, true);
  } else {
    write_sums<Rows, Vectors>(sums, c, stride, kLanes, false);
  }
}

/// Goes through the strip `Rows` at a time. One that `Packs` has no more rows than that.
template <class In, int Rows, int Vectors, bool Packs>
void multiply_strip(const Strip& strip, Fetcher& fetcher) {
  Gemm part = strip.part;
  const std::int64_t last_lanes = part.columns - (Vectors - 1) * kLanes;
  for (; part.rows > 0; part.rows -= Rows) {
    Sums<Rows, Vectors> sums;
    if (part.adds_to_c) fetch_block<Rows, Vectors>(part.c, part.c_stride);
    multiply_block<In, Rows, Vectors, Packs>(part, strip.packed,
                                             Packs ? Fetch{} : fetcher.next(part.depth), sums);
    write_block<Rows, Vectors>(sums, part.c, part.c_stride, last_lanes, part.adds_to_c);
    part.a += Rows * part.a_row_stride;
    part.c += Rows * part.c_stride;
  }
}

/// Indexed by rows, then vectors.
template <class In, bool Packs, std::size_t... Index>
constexpr auto strip_functions(std::index_sequence<Index...>) {
  return std::array{multiply_strip<In, (Index / kVectors + 1), (Index % kVectors + 1), Packs>...};
}

template <class In, bool Packs>
inline constexpr auto kStripFunctions =
    strip_functions<In, Packs>(std::make_index_sequence<kGemmRows * kVectors>());

/// If it `Packs`, the first block of rows packs a panel of whole vectors as it reads it, and the
/// others read the packed copy. Blocks differ in height by one at most: two middling ones are
/// faster than a full one and a sliver.
template <class In, bool Packs>
void multiply_panel(Strip strip, Fetcher& fetcher) {
  const std::int64_t vectors = divide_up(strip.part.columns, kLanes);
  const std::int64_t blocks = divide_up(strip.part.rows, kGemmRows);
  const std::int64_t tall = divide_up(strip.part.rows, blocks);
  const std::int64_t short_blocks = blocks * tall - strip.part.rows;
  const auto multiply_blocks = [&](const auto& functions, std::int64_t count, std::int64_t height) {
    if (count == 0) return;
    strip.part.rows = count * height;
    functions[(height - 1) * kVectors + vectors - 1](strip, fetcher);
    strip.part.a += strip.part.rows * strip.part.a_row_stride;
    strip.part.c += strip.part.rows * strip.part.c_stride;
  };
  if constexpr (Packs) multiply_blocks(kStripFunctions<In, true>, 1, tall);
  multiply_blocks(kStripFunctions<In, false>, blocks - short_blocks - (Packs ? 1 : 0), tall);
  multiply_blocks(kStripFunctions<In, false>, short_blocks, tall - 1);
}

}  // namespace covey::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
