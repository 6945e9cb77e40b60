#include "backend/cpu/simd/uniform.h"

#include <algorithm>
#include <array>

#include "base/random.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/uniform.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::cpu::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kCounters = kUniformGroup / 4;

#if HWY_TARGET == HWY_SCALAR

void draw_group(std::uint64_t key, std::uint64_t draw, std::uint64_t first_counter, float* to) {
  for (std::int64_t lane = 0; lane < kCounters; ++lane) {
    const PhiloxBlock bits = philox(first_counter + lane, draw, key);
    for (int word = 0; word < 4; ++word)
      to[word * kCounters + lane] = static_cast<float>(bits[word] >> 8U) * 0x1p-24F;
  }
}

#else

using Words = hn::RebindToUnsigned<Floats>;
using Pairs = hn::RepartitionToWide<Words>;
using PairVector = hn::Vec<Pairs>;

/// `philox`, with each word in the low half of a 64-bit lane, where a product of two fits.
HWY_INLINE std::array<PairVector, 4> philox_lanes(PairVector counters, std::uint64_t draw,
                                                  std::uint64_t key) {
  const auto product = [](PairVector x, std::uint32_t factor) HWY_ATTR {
    return hn::MulEven(hn::BitCast(Words(), x), hn::Set(Words(), factor));
  };
  std::array x = {counters, hn::ShiftRight<32>(counters), hn::Set(Pairs(), draw),
                  hn::Set(Pairs(), draw >> 32U)};
#pragma GCC unroll 10
  for (std::uint64_t round = 0; round < kPhiloxRounds; ++round) {
    const PairVector first = product(x[0], kPhiloxFactors[0]);
    const PairVector second = product(x[2], kPhiloxFactors[1]);
    x = {
        hn::Xor3(hn::ShiftRight<32>(second), x[1], hn::Set(Pairs(), key + round * kPhiloxBumps[0])),
        second,
        hn::Xor3(hn::ShiftRight<32>(first), x[3],
                 hn::Set(Pairs(), (key >> 32U) + round * kPhiloxBumps[1])),
        first};
  }
  return x;
}

HWY_INLINE void draw_group(std::uint64_t key, std::uint64_t draw, std::uint64_t first_counter,
                           float* to) {
  for (std::int64_t lane = 0; lane < kCounters; lane += kLanes) {
    const PairVector counters =
        hn::Add(hn::Set(Pairs(), first_counter + lane), hn::ShiftLeft<1>(hn::Iota(Pairs(), 0)));
    const auto even = philox_lanes(counters, draw, key);
    const auto odd = philox_lanes(hn::Add(counters, hn::Set(Pairs(), 1)), draw, key);
#pragma GCC unroll 4
    for (int word = 0; word < 4; ++word) {
      const auto bits = hn::OddEven(hn::BitCast(Words(), hn::ShiftLeft<32>(odd[word])),
                                    hn::BitCast(Words(), even[word]));
      const FloatVector whole =
          hn::ConvertTo(Floats(), hn::BitCast(Integers(), hn::ShiftRight<8>(bits)));
      store(hn::Mul(whole, splat(0x1p-24F)), to + word * kCounters + lane);
    }
  }
}

#endif

void draw_all(std::uint64_t key, std::uint64_t draw, std::int64_t first, std::int64_t count,
              float* to) {
  for (std::int64_t done = 0; done < count;) {
    const std::int64_t skipped = (first + done) % kUniformGroup;
    const std::int64_t length = std::min(kUniformGroup - skipped, count - done);
    std::array<float, kUniformGroup> part;
    draw_group(key, draw, (first + done - skipped) / 4,
               length == kUniformGroup ? to + done : part.data());
    if (length < kUniformGroup) std::copy_n(part.data() + skipped, length, to + done);
    done += length;
  }
}

}  // namespace
}  // namespace covey::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::cpu {

HWY_EXPORT(draw_all);

void draw_uniform(std::uint64_t key, std::uint64_t draw, std::int64_t first, std::int64_t count,
                  float* to) {
  HWY_DYNAMIC_DISPATCH(draw_all)(key, draw, first, count, to);
}

}  // namespace covey::cpu
#endif
