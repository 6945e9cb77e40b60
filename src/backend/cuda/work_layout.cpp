#include "backend/cuda/work_layout.h"

#include "base/integers.h"
#include "base/memory.h"

namespace covey::cuda {

WorkLayout::WorkLayout(const CudaPlan& plan, const Work& work)
    : slots_(plan.slot_types().size()),
      trials_(work.trials.size()),
      arena_bytes_(plan.arena_bytes()) {
  std::size_t end = 0;
  const auto hold = [&](std::size_t slot, std::size_t trials) {
    const std::size_t bytes = round_up(plan.slot_types()[slot].byte_size(), kAlignment);
    slots_[slot] = {end, bytes, trials > 1 ? work.steps * bytes : 0};
    end += trials * work.steps * bytes;
  };
  for (std::size_t input = 0; input < work.input_slots.size(); ++input) {
    if (work.input_slots[input] >= 0 && work.inputs[input] != nullptr)
      hold(work.input_slots[input], 1);
  }
  records_ = end;
  results_ = end = round_up(record(trials_), kAlignment);
  if (!work.keeps_results_on_device) {
    for (std::size_t slot = plan.argument_count(); slot < slots_.size(); ++slot)
      hold(slot, trials_);
  }
  arenas_ = end;
}

}  // namespace covey::cuda
