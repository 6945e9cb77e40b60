#pragma once

// A schedule gives the factor of the learning rate at step t, counted from 0. Its length is in
// `steps`. In a trial it may be in `epochs` instead, or be left out for the default.

#include <cstdint>
#include <functional>
#include <variant>

namespace covey::nn {

struct ConstantSchedule {};

/// factor ^ floor(t / steps). By default the length is a third of training.
struct StepSchedule {
  std::int64_t steps = 0;
  std::int64_t epochs = 0;
  double factor = 0.1;
  /// The factor is also multiplied by that of a `WarmupSchedule` of this length.
  std::int64_t warmup_steps = 0;
};

/// Half a cosine from 1, when the warm-up ends, to `final_factor` at `steps` and after. By default
/// the length is all of training.
struct CosineSchedule {
  std::int64_t steps = 0;
  std::int64_t epochs = 0;
  double final_factor = 0;
  std::int64_t warmup_steps = 0;
};

/// min(1, (t + 1) / steps). By default the length is a tenth of training.
struct WarmupSchedule {
  std::int64_t steps = 0;
  std::int64_t epochs = 0;
};

/// Half a cosine up from `first_factor` to 1, and another down to `final_factor`: the rates of
/// PyTorch's `OneCycleLR`. By default the length is all of training.
struct OneCycleSchedule {
  std::int64_t steps = 0;
  std::int64_t epochs = 0;
  /// The share of its length that it rises for.
  double warmup_share = 0.3;
  double first_factor = 0.04;
  double final_factor = 4e-6;
};

/// The factors that a function of yours gives. It is called for each step of the length while the
/// graph is built, and later steps keep the last factor. By default the length is all of training.
struct FunctionSchedule {
  std::function<double(std::int64_t step)> function = nullptr;
  std::int64_t steps = 0;
  std::int64_t epochs = 0;
};

using Schedule = std::variant<ConstantSchedule, StepSchedule, CosineSchedule, WarmupSchedule,
                              OneCycleSchedule, FunctionSchedule>;

}  // namespace covey::nn
