#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace covey::cpu {

/// While it lives, this thread rounds to nearest, traps nothing, and treats denormals as zero,
/// whatever its owner chose. Denormals are a hundred times slower, and optimizers breed them.
class FloatMode {
 public:
  /// The user's own functions expect denormals, and get them.
  enum class Denormals : std::uint8_t { zero, kept };

  explicit FloatMode(Denormals denormals = Denormals::zero) : saved_(read()) {
    write(denormals == Denormals::zero ? kOurs : kStandard);
  }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;
  ~FloatMode() { write(saved_); }

 private:
#if defined(__x86_64__)
  static constexpr std::uint64_t kStandard = 0x1F80;
  static constexpr std::uint64_t kOurs = 0x9FC0;  // Flush to zero, all masks, denormals are zero.
  static std::uint64_t read() { return _mm_getcsr(); }
  static void write(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t kStandard = 0;
  static constexpr std::uint64_t kOurs = 1U << 24U;  // FZ, which covers inputs and outputs.
  static std::uint64_t read() {
    std::uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
#error "Covey runs on x86-64 and AArch64"
#endif

  std::uint64_t saved_;
};

}  // namespace covey::cpu
