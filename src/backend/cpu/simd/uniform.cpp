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

/// A plain loop, which the compiler turns into this instruction set's vectors.
void draw_group(std::uint64_t key, std::uint64_t draw, std::uint64_t first_counter,
                float* HWY_RESTRICT to) {
  for (std::int64_t lane = 0; lane < kCounters; ++lane) {
    const PhiloxBlock bits = philox(first_counter + lane, draw, key);
#pragma GCC unroll 4
    for (int word = 0; word < 4; ++word) {
      to[word * kCounters + lane] =
          static_cast<float>(static_cast<std::int32_t>(bits[word] >> 8U)) * 0x1p-24F;
    }
  }
}

void draw_all(std::uint64_t key, std::uint64_t draw, std::int64_t first, std::int64_t count,
              float* to) {
  std::int64_t done = 0;
  for (; done + kUniformGroup <= count; done += kUniformGroup)
    draw_group(key, draw, (first + done) / 4, to + done);
  if (done == count) return;
  std::array<float, kUniformGroup> last;
  draw_group(key, draw, (first + done) / 4, last.data());
  std::copy_n(last.data(), count - done, to + done);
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
