#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/bounds.h"
#include "base/fail.h"
#include "base/integers.h"
#include "covey/graph.h"
#include "covey/ops.h"
#include "graph/ops/internal_ops.h"
#include "nn/options.h"
#include "nn/schedule_factor.h"

namespace covey::nn {
namespace {

template <class Kind>
void set_length(Kind& schedule, std::int64_t steps_per_epoch, std::int64_t default_steps) {
  kCountOrZero.check("the schedule's epochs", schedule.epochs);
  if (schedule.steps != 0 && schedule.epochs != 0)
    fail<ArgumentError>("give a schedule steps or epochs, not both");
  if (schedule.steps == 0)
    schedule.steps = schedule.epochs > 0 ? schedule.epochs * steps_per_epoch : default_steps;
  schedule.epochs = 0;
}

template <class Kind>
double length_of(const Kind& schedule) {
  if (schedule.epochs != 0)
    fail<ArgumentError>("only a trial has epochs; give this schedule its steps");
  kCount.check("the schedule's steps", schedule.steps);
  return static_cast<double>(schedule.steps);
}

Value warmed_up(const Value& factor, const Value& step, std::int64_t warmup_steps) {
  return warmup_steps == 0 ? factor
                           : factor * minimum((step + 1) / static_cast<double>(warmup_steps), 1);
}

Value factor_of(const ConstantSchedule&, const Value& step) { return step.graph().constant(1); }

Value factor_of(const WarmupSchedule& schedule, const Value& step) {
  length_of(schedule);
  return warmed_up(step.graph().constant(1), step, schedule.steps);
}

Value factor_of(const StepSchedule& schedule, const Value& step) {
  return warmed_up(pow(schedule.factor, floor(step / length_of(schedule))), step,
                   schedule.warmup_steps);
}

Value factor_of(const CosineSchedule& schedule, const Value& step) {
  const auto warmup = static_cast<double>(schedule.warmup_steps);
  const Value progress = clip((step - warmup) / std::max(length_of(schedule) - warmup, 1.0), 0, 1);
  const Value height = (1 + cos(std::numbers::pi * progress)) / 2;
  return warmed_up(schedule.final_factor + (1 - schedule.final_factor) * height, step,
                   schedule.warmup_steps);
}

Value factor_of(const OneCycleSchedule& schedule, const Value& step) {
  const auto along_cosine = [&](double from, double to, double first_step, double last_step) {
    const Value progress = clip((step - first_step) / std::max(last_step - first_step, 1e-9), 0, 1);
    return to + (from - to) * (1 + cos(std::numbers::pi * progress)) / 2;
  };
  const double peak = schedule.warmup_share * length_of(schedule) - 1;
  const Value rising = along_cosine(schedule.first_factor, 1, 0, peak);
  return select(step < peak, rising,
                along_cosine(1, schedule.final_factor, peak, length_of(schedule) - 1));
}

Value factor_of(const FunctionSchedule& schedule, const Value& step) {
  if (!schedule.function) fail<ArgumentError>("the schedule has no function");
  if (schedule.steps == 0 && schedule.epochs == 0)
    fail<ArgumentError>("outside a trial, a FunctionSchedule needs its number of steps");
  // Steps are counted in a float.
  Bounds{1, 0x1p24}.check("the steps of a schedule's function", length_of(schedule));
  std::vector<double> factors(schedule.steps);
  for (std::int64_t each = 0; each < schedule.steps; ++each) {
    factors[each] = schedule.function(each);
    if (factors[each] < 0 || !std::isfinite(static_cast<float>(factors[each])))
      fail<ArgumentError>("the schedule gives the factor {} for step {}", factors[each], each);
  }
  return gather_in_range(step.graph().constant(Tensor({schedule.steps}, factors)),
                         clip(cast(step, DType::i32), 0, Size(schedule.steps - 1)), 0);
}

}  // namespace

Schedule in_steps(Schedule schedule, std::int64_t steps_per_epoch, std::int64_t epochs) {
  const std::int64_t total = steps_per_epoch * epochs;
  if (auto* step = std::get_if<StepSchedule>(&schedule))
    set_length(*step, steps_per_epoch, divide_up(total, 3));
  if (auto* cosine = std::get_if<CosineSchedule>(&schedule))
    set_length(*cosine, steps_per_epoch, total);
  if (auto* warmup = std::get_if<WarmupSchedule>(&schedule))
    set_length(*warmup, steps_per_epoch, divide_up(total, 10));
  if (auto* cycle = std::get_if<OneCycleSchedule>(&schedule))
    set_length(*cycle, steps_per_epoch, total);
  if (auto* own = std::get_if<FunctionSchedule>(&schedule))
    set_length(*own, steps_per_epoch, total);
  return schedule;
}

Value schedule_factor(const Schedule& schedule, const Value& step) {
  return std::visit(
      [&](const auto& kind) {
        check_bounds(kind);
        return factor_of(kind, step);
      },
      schedule);
}

}  // namespace covey::nn
