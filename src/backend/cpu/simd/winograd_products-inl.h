// The matrix products of winograd.h, one for each point. Included once for each instruction set.

#if defined(COVEY_WINOGRAD_PRODUCTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef COVEY_WINOGRAD_PRODUCTS_INL_H
#undef COVEY_WINOGRAD_PRODUCTS_INL_H
#else
#define COVEY_WINOGRAD_PRODUCTS_INL_H
#endif

#include <utility>

#include "backend/cpu/simd/vector_math-inl.h"
#include "backend/cpu/simd/winograd.h"

HWY_BEFORE_NAMESPACE();
namespace covey::cpu::HWY_NAMESPACE {

/// A turned weight lies in panels of this many output channels, so that products read it in order.
inline constexpr std::int64_t kPanel = 2 * kLanes;

/// Where one vector of a turned weight is within its point.
inline std::int64_t place_in_weight(const Winograd& shape, std::int64_t input,
                                    std::int64_t output) {
  const std::int64_t panel = output - output % kPanel;
  const std::int64_t width = std::min(kPanel, shape.output.padded_channels() - panel);
  return panel * shape.input.padded_channels() + input * width + output % kPanel;
}

/// Where a channel is among the blocks of a group.
constexpr std::int64_t place_in_group(std::int64_t channel) {
  return channel / kMaxLanes * kBlockSize + channel % kMaxLanes;
}

/// With 32 vector registers, 16 hold sums. With 16, 8 do.
inline constexpr int kRows = kRegisters / 4;

/// Spreads the fetching of some memory evenly over a number of `rounds`.
class EvenFetcher {
 public:
  static constexpr std::int64_t kLinesInRound = 8;

  EvenFetcher(const Upcoming& upcoming, std::int64_t rounds) : upcoming_(upcoming) {
    std::int64_t bytes = 0;
    for (const Upcoming::Array& each : upcoming.arrays()) bytes += each.bytes;
    stride_ = std::min(divide_up(bytes, rounds * kLinesInRound), kLineBytes);
  }

  HWY_INLINE Fetch take(std::int64_t rounds) {
    return upcoming_.take(rounds * kLinesInRound, stride_);
  }

 private:
  Upcoming upcoming_;
  std::int64_t stride_;
};

/// Some patches times a panel of the weight; or, for a `Gradient`, some input channels times some
/// output channels, which is added to that panel. These products are too small for `gemm`'s packing
/// and planning to pay. A round takes 8 channels, or for a gradient a group of patches.
struct PointProduct {
  std::int64_t rounds;
  const float* inputs;
  float* weight;
  float* outputs;
  std::int64_t input_group = 0;
  std::int64_t output_group = 0;
  /// The part of the next panel to fetch.
  const float* next_weight = nullptr;
};

template <int Vectors, bool Gradient>
HWY_INLINE void multiply_round(const float* a, const float* b, const char*& fetch,
                               std::int64_t fetch_stride, const float* next_weight,
                               FloatVector (&sums)[kRows][Vectors]) {
  COVEY_UNROLLED for (int k = 0; k < 8; ++k) {
    FloatVector panel[Vectors];
    COVEY_UNROLLED for (int v = 0; v < Vectors; ++v) panel[v] = load(
        b + (Gradient ? k * kMaxLanes + place_in_group(v * kLanes) : (k * Vectors + v) * kLanes));
    __builtin_prefetch(fetch += fetch_stride, 0, 2);
    if (Vectors > 1 && !Gradient && k * kMaxLanes < 4 * kPanel)
      __builtin_prefetch(next_weight + k * kMaxLanes, 0, 2);
    COVEY_UNROLLED for (int row = 0; row < kRows; ++row) {
      const FloatVector factor = splat(a[Gradient ? k * kMaxLanes + row : row * kMaxLanes + k]);
      COVEY_UNROLLED for (int v = 0; v < Vectors; ++v) sums[row][v] =
          hn::MulAdd(factor, panel[v], sums[row][v]);
    }
  }
}

template <int Vectors, bool Gradient>
HWY_INLINE void multiply_rows(const PointProduct& product, EvenFetcher& fetcher) {
  FloatVector sums[kRows][Vectors];
  COVEY_UNROLLED for (auto& row : sums) {
    COVEY_UNROLLED for (FloatVector& sum : row) sum = splat(0);
  }
  auto [fetch, fetch_stride] = fetcher.take(product.rounds);
  const float* a = product.inputs;
  const float* b = Gradient ? product.outputs : product.weight;
  for (std::int64_t round = 0; round < product.rounds; ++round) {
    multiply_round<Vectors, Gradient>(a, b, fetch, fetch_stride,
                                      product.next_weight + round * 4 * kPanel, sums);
    a += Gradient ? product.input_group : (round % 2 == 0 ? 8 : kBlockSize - 8);
    b += Gradient ? product.output_group : 8 * Vectors * kLanes;
  }
  COVEY_UNROLLED for (int row = 0; row < kRows; ++row) {
    COVEY_UNROLLED for (int v = 0; v < Vectors; ++v) {
      float* c = Gradient ? product.weight + (row * Vectors + v) * kLanes
                          : product.outputs + row * kMaxLanes + place_in_group(v * kLanes);
      store(Gradient ? hn::Add(sums[row][v], load(c)) : sums[row][v], c);
    }
  }
}

/// One panel of the weight, at one point, with all `groups` of patches.
template <int Vectors, bool Gradient>
void multiply_panel(const Winograd& shape, std::int64_t groups, PointProduct product,
                    EvenFetcher& fetcher) {
  const PointProduct first = product;
  if constexpr (Gradient) {
    for (std::int64_t input = 0; input < shape.input.channels; input += kRows) {
      product.inputs = first.inputs + place_in_group(input);
      product.weight = first.weight + input * Vectors * kLanes;
      multiply_rows<Vectors, true>(product, fetcher);
    }
  } else {
    const std::int64_t half = shape.input.padded_channels() * kPanel / 2;
    for (std::int64_t patch = 0; patch < groups * kGroupPatches; patch += kRows) {
      const std::int64_t within = patch % kGroupPatches * kMaxLanes;
      product.inputs = first.inputs + patch / kGroupPatches * first.input_group + within;
      product.outputs = first.outputs + patch / kGroupPatches * first.output_group + within;
      product.next_weight = first.weight + (patch == 0 ? 2 : 3) * half;
      multiply_rows<Vectors, false>(product, fetcher);
    }
  }
}

template <bool Gradient>
void multiply_points(const Winograd& shape, std::int64_t groups, const float* inputs, float* weight,
                     float* outputs, const Upcoming& upcoming) {
  const std::int64_t columns = shape.output.padded_channels();
  const std::int64_t eighths = divide_up(shape.input.channels, std::int64_t{8});
  EvenFetcher fetcher(upcoming,
                      kPoints * divide_up(columns, kPanel) * groups * eighths * (8 / kRows));
  for (std::int64_t point = 0; point < kPoints; ++point) {
    for (std::int64_t panel = 0; panel < columns; panel += kPanel) {
      const PointProduct product{
          Gradient ? groups : eighths,
          inputs + point * kPointStride,
          weight + point * shape.weight_stride() + panel * shape.input.padded_channels(),
          outputs + point * kPointStride + place_in_group(panel),
          shape.input.group_size(),
          shape.output.group_size()};
      (columns - panel < kPanel ? multiply_panel<1, Gradient>
                                : multiply_panel<2, Gradient>)(shape, groups, product, fetcher);
    }
  }
}

}  // namespace covey::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
