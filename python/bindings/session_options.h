#pragma once

#include "conversions.h"

namespace covey::python {

using OnWarning = std::function<void(const std::string&)>;
using ConnectionList = std::vector<std::pair<NamedValues, data::Iterator>>;

/// `options`, with warnings going to Python's own unless they have a sink.
SessionOptions warning_in_python(SessionOptions options);

/// Defines `name` in `scope` as `function(leading..., options)`, with the options as keywords.
template <class... Leading, class Scope, class Function, class... Names>
void define_with_session_options(Scope& scope, const char* name, const char* doc, Function function,
                                 const Names&... leading_names) {
  scope.def(
      name,
      [=](Leading... leading, std::optional<std::int64_t> seed, int threads,
          const std::optional<Pool>& pool, std::int64_t memory_limit,
          const std::optional<DeviceLike>& device, const OnWarning& on_warning,
          const std::optional<WeightsLike>& start_from, const ConnectionList& connections,
          const Timeout& timeout, const Stop& stop, double memory_share) {
        SessionOptions options{seed,
                               threads,
                               pool,
                               memory_limit,
                               to_device(device),
                               on_warning,
                               to_weights(start_from),
                               {},
                               to_wait(timeout, stop),
                               memory_share};
        for (const auto& [inputs, iterator] : connections)
          options.connections.push_back({inputs, iterator});
        return without_gil([&] { return function(leading..., options); });
      },
      leading_names..., nb::kw_only(), "seed"_a = nb::none(), "threads"_a = 0,
      "pool"_a = nb::none(), "memory_limit"_a = 0, "device"_a = nb::none(),
      "on_warning"_a = nb::none(), "start_from"_a = nb::none(), "connections"_a = nb::tuple(),
      "timeout"_a = nb::none(), "stop"_a = nb::none(), "memory_share"_a = 0.0, doc);
}

}  // namespace covey::python
