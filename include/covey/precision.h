#pragma once

#include <cstdint>

namespace covey {

/// What matrix products, convolutions, attention and recurrent layers multiply in. Their sums,
/// all other ops, the weights and the optimizer's state are `f32` either way.
enum class Precision : std::uint8_t {
  f32,
  /// With the range of `f32`, and 8 bits of its 24. The CPU alone has it.
  bf16,
};

}  // namespace covey
