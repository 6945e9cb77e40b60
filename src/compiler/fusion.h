#pragma once

#include <set>
#include <vector>

#include "compiler/lowering.h"

namespace covey {

/// Instructions that run as one kernel: a lead, elementwise ones over equally many elements, or a
/// lead whose output those take a tile at a time, before it reaches memory.
struct FusedGroup {
  const Instruction* lead = nullptr;
  std::vector<const Instruction*> elementwise;
  /// What it takes from outside, and what it must leave in memory.
  std::set<Buffer> reads;
  std::set<Buffer> writes;
};

/// Puts every instruction of `program`, which must outlive them, in one group. The groups depend on
/// each other without cycles, and come roughly in the program's order.
std::vector<FusedGroup> form_groups(const LoweredProgram& program, const Target& target, bool fuse);

}  // namespace covey
