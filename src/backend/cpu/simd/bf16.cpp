#include "backend/cpu/simd/bf16.h"

#include <algorithm>
#include <array>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/bf16.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/bf16-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::cpu::HWY_NAMESPACE {
namespace {

bool finds_bf16_instructions() { return has_pairs(); }

/// The vector from `at` on, with zeros from `end` on.
HWY_INLINE FloatVector load_until(const float* from, std::int64_t at, std::int64_t end) {
  return at < end ? load_first(from + at, end - at) : splat(0);
}

HWY_INLINE FloatVector load_wide(const float* from) { return load(from); }

HWY_INLINE FloatVector load_wide(const std::uint16_t* from) {
  const auto bits = hn::PromoteTo(Words(), hn::LoadU(Halves(), from));
  return hn::BitCast(Floats(), hn::ShiftLeft<16>(bits));
}

HWY_INLINE FloatVector load_until(const std::uint16_t* from, std::int64_t at, std::int64_t end) {
  if (at + kLanes <= end) return load_wide(from + at);
  std::array<std::uint16_t, kLanes> rest{};
  if (at < end) std::copy_n(from + at, end - at, rest.data());
  return load_wide(rest.data());
}

/// In elements. Long arrays are read faster than the processor fetches them by itself.
constexpr std::int64_t kAhead = 2048;

template <class T>
HWY_INLINE const T* first_of(Elements elements) {
  return static_cast<const T*>(elements.first);
}

void widen_elements(Elements from, std::int64_t count, float* to) {
  if (from.is_narrow) {
    const auto* halves = first_of<std::uint16_t>(from);
    std::int64_t i = 0;
#pragma GCC unroll 4
    for (; i + kLanes <= count; i += kLanes) {
      __builtin_prefetch(halves + i + kAhead);
      store(load_wide(halves + i), to + i);
    }
    if (i < count) store_first(load_until(halves, i, count), count - i, to + i);
    return;
  }
  for (std::int64_t i = 0; i < count; i += kLanes)
    store_first(round_to_bf16(load_until(first_of<float>(from), i, count)), count - i, to + i);
}

template <class In>
HWY_INLINE void narrow_row(Elements from, std::int64_t count, void* to) {
  if (from.is_narrow) return static_cast<void>(std::memcpy(to, from.first, count * sizeof(Bf16)));
  const auto* floats = first_of<float>(from);
  auto* halves = static_cast<std::uint16_t*>(to);
  std::int64_t i = 0;
#pragma GCC unroll 2
  for (; i + kLanes <= count; i += kLanes)
    hn::StoreU(In::narrow(load(floats + i)), Halves(), halves + i);
  if (i == count) return;
  std::array<std::uint16_t, kLanes> rest;
  hn::StoreU(In::narrow(load_first(floats + i, count - i)), Halves(), rest.data());
  std::memcpy(halves + i, rest.data(), (count - i) * sizeof(Bf16));
}

void narrow_elements(Elements from, std::int64_t count, Bf16* to) {
  has_pairs() ? narrow_row<InPairs>(from, count, to) : narrow_row<InEmulatedPairs>(from, count, to);
}

template <class In>
void pair_within(const ElementRows from, Bf16Pair* to, std::int64_t to_stride) {
  for (std::int64_t row = 0; row < from.rows; ++row, to += to_stride) {
    if (from.columns % 2 == 1) to[from.columns / 2] = 0;
    narrow_row<In>(from.elements + row * from.stride, from.columns, to);
  }
}

void pair_neighbours(const ElementRows& from, Bf16Pair* to, std::int64_t to_stride) {
  (has_pairs() ? pair_within<InPairs> : pair_within<InEmulatedPairs>)(from, to, to_stride);
}

template <class In, class T>
HWY_INLINE void pair_up(const T* first, std::int64_t first_count, const T* second,
                        std::int64_t second_count, Bf16Pair* to, std::int64_t width) {
  std::int64_t i = 0;
  for (; i + kLanes <= std::min(first_count, second_count); i += kLanes)
    store(In::pair(load_wide(first + i), load_wide(second + i)), to + i);
  for (; i < width; i += kLanes) {
    store_first(In::pair(load_until(first, i, first_count), load_until(second, i, second_count)),
                width - i, to + i);
  }
}

template <class In, class T>
void pair_across(const ElementRows from, Bf16Pair* to, std::int64_t width) {
  for (std::int64_t row = 0; row < from.rows; row += 2, to += width) {
    const T* first = first_of<T>(from.elements) + row * from.stride;
    const bool is_alone = row + 1 == from.rows;
    pair_up<In>(first, from.columns, is_alone ? first : first + from.stride,
                is_alone ? 0 : from.columns, to, width);
  }
}

void pair_lines(const ElementRows& from, Bf16Pair* to, std::int64_t width) {
  constexpr std::array kFunctions = {
      pair_across<InEmulatedPairs, float>, pair_across<InEmulatedPairs, std::uint16_t>,
      pair_across<InPairs, float>, pair_across<InPairs, std::uint16_t>};
  kFunctions[(has_pairs() ? 2 : 0) + (from.elements.is_narrow ? 1 : 0)](from, to, width);
}

template <class In, class T>
void pair_apart(Elements first, std::int64_t first_count, Elements second,
                std::int64_t second_count, Bf16Pair* to) {
  pair_up<In>(first_of<T>(first), first_count, first_of<T>(second), second_count, to,
              std::max(first_count, second_count));
}

void pair_two(Elements first, std::int64_t first_count, Elements second, std::int64_t second_count,
              Bf16Pair* to) {
  constexpr std::array kFunctions = {
      pair_apart<InEmulatedPairs, float>, pair_apart<InEmulatedPairs, std::uint16_t>,
      pair_apart<InPairs, float>, pair_apart<InPairs, std::uint16_t>};
  kFunctions[(has_pairs() ? 2 : 0) + (first.is_narrow ? 1 : 0)](first, first_count, second,
                                                                second_count, to);
}

}  // namespace
}  // namespace covey::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::cpu {

HWY_EXPORT(finds_bf16_instructions);
HWY_EXPORT(widen_elements);
HWY_EXPORT(narrow_elements);
HWY_EXPORT(pair_neighbours);
HWY_EXPORT(pair_lines);
HWY_EXPORT(pair_two);

bool has_bf16_instructions() { return HWY_DYNAMIC_DISPATCH(finds_bf16_instructions)(); }

void widen_bf16(Elements from, std::int64_t count, float* to) {
  HWY_DYNAMIC_DISPATCH(widen_elements)(from, count, to);
}

void narrow_to_bf16(Elements from, std::int64_t count, Bf16* to) {
  HWY_DYNAMIC_DISPATCH(narrow_elements)(from, count, to);
}

void pair_columns(const ElementRows& from, Bf16Pair* to, std::int64_t to_stride) {
  HWY_DYNAMIC_DISPATCH(pair_neighbours)(from, to, to_stride);
}

void pair_rows(const ElementRows& from, Bf16Pair* to, std::int64_t width) {
  HWY_DYNAMIC_DISPATCH(pair_lines)(from, to, width);
}

void pair_arrays(Elements first, std::int64_t first_count, Elements second,
                 std::int64_t second_count, Bf16Pair* to) {
  HWY_DYNAMIC_DISPATCH(pair_two)(first, first_count, second, second_count, to);
}

}  // namespace covey::cpu
#endif
