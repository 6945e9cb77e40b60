#pragma once

// In bf16, products round their operands, and convolutions their results too. That is all that it
// means. Keeping a value in two bytes is then the compiler's choice, and changes no bit.

#include <span>
#include <vector>

#include "base/names.h"
#include "base/options.h"
#include "compiler/fusion.h"
#include "covey/precision.h"

namespace covey {

inline constexpr Names<Precision, 2> kPrecisions = {
    {{"f32", Precision::f32}, {"bf16", Precision::bf16}}};
constexpr auto choices_of(Of<Precision>) { return kPrecisions; }

/// Notes `precision` in the attributes of an op that multiplies. Other ops are left as they are.
void mark_precision(Op op, Precision precision, Attributes& attributes);
Precision precision_of(const Attributes& attributes);

/// By buffer, whether it can be kept in bf16: an elementwise op writes it, and every kernel that
/// reads it would round it anyway, or finds it rounded.
std::vector<bool> find_narrow_buffers(const LoweredProgram& program,
                                      std::span<const FusedGroup> groups);

}  // namespace covey
