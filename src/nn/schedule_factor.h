#pragma once

#include "covey/nn/schedules.h"
#include "covey/value.h"

namespace covey::nn {

/// `schedule` with its length in steps, for training of `epochs` times `steps_per_epoch` steps.
Schedule in_steps(Schedule schedule, std::int64_t steps_per_epoch, std::int64_t epochs);

/// The factor of the learning rate after `step` steps, an `f32` scalar.
Value schedule_factor(const Schedule& schedule, const Value& step);

}  // namespace covey::nn
