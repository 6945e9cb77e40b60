// Prints the GFLOP/s of one core's fused multiply-adds. It is built for the machine that runs it.

#include <algorithm>
#include <chrono>
#include <cstdio>

#ifdef __AVX512F__
constexpr int kLanes = 16;
#elif defined(__AVX2__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif

using Vector [[gnu::vector_size(kLanes * sizeof(float))]] = float;

int main(int count, char**) {
  constexpr int kChains = 12;
  constexpr int kRounds = 4'000'000;
  const Vector factor = Vector{} + 0.5F / static_cast<float>(count);
  Vector sums[kChains];
  for (int chain = 0; chain < kChains; ++chain) sums[chain] = factor * static_cast<float>(chain);
  double best = 0;
  for (int attempt = 0; attempt < 30; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    for (int round = 0; round < kRounds; ++round) {
#pragma GCC unroll 12
      for (Vector& sum : sums) sum = sum * factor + factor;
    }
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    best = std::max(best, 2e-9 * kLanes * kChains * kRounds / taken.count());
  }
  float total = 0;
  for (const Vector& sum : sums) total += sum[0];
  std::printf("%f\n", best);
  return total > 0 ? 0 : 1;
}
