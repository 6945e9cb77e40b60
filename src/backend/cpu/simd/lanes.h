#pragma once

// The files in this folder are compiled once for each instruction set, and Highway picks the best
// that the processor has when one of their functions is first called.

#include <cstddef>
#include <cstdint>

#include "graph/op.h"

namespace covey::cpu {

/// The bits of one element in a register: an `f32`, or an `i32`, `u8` or `boolean` as an integer.
using Lane [[gnu::may_alias]] = std::uint32_t;

/// The lanes of the widest vector.
inline constexpr std::int64_t kMaxLanes = 16;

using Register = std::uint8_t;

/// What a register points at. Lane i is at `i & mask`, so a mask of 0 repeats the first vector.
struct Lanes {
  void* data;
  std::int64_t mask;

  template <class T = float>
  T* at(std::int64_t i) const {
    return static_cast<T*>(data) + (i & mask);
  }
};

/// Applies an op to `count` lanes of the registers that `operands` lists, inputs first. It may read
/// and write up to the next multiple of `kMaxLanes`, and an output may be the memory of an input.
using LaneFunction = void (*)(const Lanes* registers, const Register* operands, std::int64_t count);

/// The function of an elementwise op, given the types of its last input and of its result.
LaneFunction lane_function(Op op, DType operand, DType result);

void widen_bytes(const std::byte* from, std::int64_t count, Lane* to);
void narrow_to_bytes(const Lane* from, std::int64_t count, std::byte* to);

/// Copies the first lane to `count` lanes, and to at most `kMaxLanes` more.
void repeat_first_lane(Lane* lanes, std::int64_t count);

}  // namespace covey::cpu
