// Loads and stores that let one kernel, computing in floats, serve `u8` and `f32` images. Included
// once for each instruction set.

#if defined(COVEY_PIXELS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef COVEY_PIXELS_INL_H
#undef COVEY_PIXELS_INL_H
#else
#define COVEY_PIXELS_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <type_traits>

HWY_BEFORE_NAMESPACE();
namespace covey::data::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using OneFloat = hn::CappedTag<float, 1>;
/// Enough for the channels of most pixels.
using FewFloats = hn::CappedTag<float, 4>;

inline constexpr auto kLanes = static_cast<std::int64_t>(hn::MaxLanes(Floats()));
inline constexpr auto kFewLanes = static_cast<std::int64_t>(hn::MaxLanes(FewFloats()));

template <class Tag, class Vector>
HWY_INLINE hn::Vec<Tag> widened(Tag tag, Vector values) {
  if constexpr (std::is_same_v<Vector, hn::Vec<Tag>>) {
    return values;
  } else {
    return hn::ConvertTo(tag, hn::PromoteTo(hn::RebindToSigned<Tag>(), values));
  }
}

/// Bytes are rounded, and held to 0..255.
template <class Element, class Tag>
HWY_INLINE auto narrowed(Tag, hn::Vec<Tag> values) {
  if constexpr (std::is_same_v<Element, float>) {
    return values;
  } else {
    // Adding 2^23 rounds, and leaves the result in the lowest byte.
    const auto held = hn::Clamp(values, hn::Zero(Tag()), hn::Set(Tag(), 255));
    const auto bits = hn::BitCast(hn::RebindToUnsigned<Tag>(), held + hn::Set(Tag(), 0x1p23F));
    return hn::TruncateTo(hn::Rebind<Element, Tag>(), bits);
  }
}

template <class Tag, class Element>
HWY_INLINE hn::Vec<Tag> load(Tag tag, const Element* from) {
  return widened(tag, hn::LoadU(hn::Rebind<Element, Tag>(), from));
}

template <class Tag, class Element>
HWY_INLINE void store(Tag tag, hn::Vec<Tag> values, Element* to) {
  hn::StoreU(narrowed<Element>(tag, values), hn::Rebind<Element, Tag>(), to);
}

/// Calls `step(tag, index)` for whole vectors, and then for single lanes, up to `count`.
template <class Step>
HWY_INLINE void for_each_vector(std::int64_t count, const Step& step) {
  std::int64_t index = 0;
  for (; index + kLanes <= count; index += kLanes) step(Floats(), index);
  for (; index < count; ++index) step(OneFloat(), index);
}

template <class From, class To>
HWY_INLINE void convert(const From* from, std::int64_t count, To* to) {
  for_each_vector(
      count, [&](auto tag, std::int64_t i) HWY_ATTR { store(tag, load(tag, from + i), to + i); });
}

}  // namespace covey::data::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
