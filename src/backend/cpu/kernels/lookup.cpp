#include "graph/ops/lookup.h"

#include <algorithm>

#include "backend/cpu/kernels/kernels.h"
#include "backend/refusals.h"

namespace covey::cpu {

void build_sort_keys(KernelBuilder& builder) {
  const auto count = static_cast<std::size_t>(builder.output_shape().size());
  builder.add({.run = [=, keys = builder.input(0), to = builder.output()](const Frame& frame,
                                                                          std::int64_t) {
    sort_keys({frame.data<std::int32_t>(keys), count}, {frame.data<std::int32_t>(to), count});
  }});
}

void build_find_keys(KernelBuilder& builder) {
  const std::int64_t count = builder.input_shape(0).size();
  const bool is_strict = builder.attributes().flag("strict");
  const auto run = [=, sorted = builder.input(0), wanted = builder.input(1), to = builder.output()](
                       const Frame& frame, std::int64_t first, std::int64_t end) {
    const std::int32_t* keys = frame.data<std::int32_t>(sorted);
    for (std::int64_t i = first; i < end; ++i) {
      const std::int32_t key = frame.data<std::int32_t>(wanted)[i];
      const std::int64_t place = std::lower_bound(keys, keys + count, key) - keys;
      const bool found = place < count && keys[place] == key;
      if (!found && is_strict) refuse_key(key, i);
      frame.data<std::int32_t>(to)[i] = static_cast<std::int32_t>(found ? place : count);
    }
  };
  builder.add_loop(builder.output_shape().size(), 1, 50, run);
}

}  // namespace covey::cpu
