#pragma once

#include "backend/cuda/kernel_source.h"

namespace covey::cuda {

/// Declares `epilogue` in `kernel`. Its `emit` takes `width` neighbouring elements of the lead's
/// output, puts them through the group's elementwise instructions, and stores what the group
/// writes. Without a lead it takes floats, and ignores them.
void write_epilogue(const KernelRequest& request, int width, KernelSource& kernel);

}  // namespace covey::cuda
