#pragma once

#include <map>
#include <vector>

#include "compiler/fusion.h"

namespace covey {

struct Schedule {
  /// In the order in which they run.
  std::vector<FusedGroup> groups;
  /// Buffers that are computed straight into the argument that they are assigned to. All other
  /// readers of that argument, and all kernels that can fail, have run by then.
  std::map<Buffer, Buffer> in_place;
};

Schedule make_schedule(const LoweredProgram& program, std::vector<FusedGroup> groups,
                       bool write_in_place);

}  // namespace covey
