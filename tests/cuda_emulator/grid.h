#pragma once

#include <string>

#include "cuda_emulator/kernel_interface.h"

namespace emulator {

/// Runs all threads of a launch, and returns what went wrong, if anything did. Blocks run one after
/// another, and a block's threads as fibers that change over at barriers: both in an order that
/// varies with each call, from the seed in COVEY_EMULATOR_SEED. For one caller at a time.
std::string run_grid(const KernelEntry& kernel, ThreadState& state, Dimensions grid,
                     Dimensions block, const void* parameter);

}  // namespace emulator
