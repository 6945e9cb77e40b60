// Session creators, and the adapters that come with Covey.

#include "session_options.h"

namespace covey::python {
namespace {

/// Those of `options` that are set, as `Session` takes them.
nb::dict as_keywords(const SessionOptions& options) {
  SessionKeywords given{options, {}, options.wait.timeout, std::nullopt};
  for (const auto& [inputs, iterator] : options.connections)
    given.given_connections.emplace_back(inputs, iterator);
  nb::dict keywords;
  for_each_option(given, [&](const auto& row, const auto& value) {
    if constexpr (requires { value.empty(); }) {
      if (!value.empty()) keywords[row.name] = value;
    } else if (value) {
      keywords[row.name] = value;
    }
  });
  return keywords;
}

SessionCreator::Function from_python(nb::handle function) {
  return [shared = share(function)](const Graph& graph, const SessionOptions& defaults) {
    const WithGil gil;
    return checked_result<Session>(
        shared.get(),
        call(shared.get(), nb::make_tuple<nb::rv_policy::copy>(graph), as_keywords(defaults)));
  };
}

void bind_adapters(nb::module_& module) {
  module.def("check_numerics", check_numerics, "session"_a,
             "A handle to the same session whose runs go op by op, and raise a DivergenceError "
             "that names\n"
             "the first to yield NaN or infinity.");

  nb::class_<OpTime>(module, "OpTime",
                     "The time that one op, or one kernel of fused ops, has taken.")
      .def_ro("layer", &OpTime::layer,
              "Its path, with ' (gradient)' after it for the backward pass.")
      .def_ro("ops", &OpTime::ops, "One, or several as in 'matmul+add+relu'.")
      .def_ro("calls", &OpTime::calls, "How often it ran.")
      .def_ro("seconds", &OpTime::seconds, "In all.")
      .def("__repr__",
           [](nb::handle self) { return represent(self, {"layer", "ops", "calls", "seconds"}); });

  nb::class_<Profiler>(module, "Profiler",
                       "Times the ops of all sessions that are passed through it.")
      .def(
          "__init__",
          [](Profiler* self, bool fuse, std::int64_t trace_limit) {
            new (self) Profiler({fuse, trace_limit});
          },
          nb::kw_only(), "fuse"_a = ProfilerOptions().fuse,
          "trace_limit"_a = ProfilerOptions().trace_limit,
          "Without `fuse`, each op is run and timed alone. The trace keeps the first `trace_limit` "
          "calls.")
      .def("__call__", &Profiler::operator(), "session"_a,
           "A handle to the same session whose runs are timed.")
      .def("times", &Profiler::times, "Each op's calls and time, the slowest first.")
      .def("table", &Profiler::table, "times() for a terminal.")
      .def("save_trace", &Profiler::save_trace, "path"_a, nb::call_guard<WithoutGil>(),
           "Writes a trace that Perfetto and chrome://tracing open.")
      .def("reset", &Profiler::reset, "Forgets all calls so far.")
      .def("__repr__", &Profiler::table);
}

}  // namespace

SessionCreator to_creator(const CreatorLike& given) {
  return nb::isinstance<SessionCreator>(given) ? nb::cast<SessionCreator>(given)
                                               : SessionCreator(from_python(given));
}

void bind_creators(nb::module_& module) {
  nb::class_<SessionCreator> type(
      module, "SessionCreator",
      "Says how to get a session for a graph, to fit, to start or to code of yours.");
  type.def(
          "__init__",
          [](SessionCreator* self, const CreatorLike& function) {
            new (self) SessionCreator(to_creator(function));
          },
          "function"_a,
          "A creator of your own. `function(graph, **defaults)` is given keywords of Session, and "
          "returns one.")
      .def_prop_ro("reused", &SessionCreator::reused, nb::rv_policy::copy,
                   "The session that it hands back, if it does.")
      .def("__repr__", [](nb::handle self) { return represent(self, {"reused"}); });
  define(
      type, "__call__",
      [](const SessionCreator& creator, const Graph& graph, const SessionKeywords& keywords) {
        const SessionOptions defaults = warning_in_python(keywords.options());
        return without_gil([&] { return creator(graph, defaults); });
      },
      "A session for `graph`. The keywords are defaults, which the creator may override.",
      "graph"_a);

  define(
      module, "new_session",
      [](const SessionKeywords& keywords) { return new_session(keywords.options()); },
      "A creator that makes a new Session each time. What is given here overrides its caller's "
      "defaults.");
  module.def("reuse_session", reuse_session, "session"_a,
             "A creator that hands back `session`. fit then builds its one trial in that session's "
             "graph, on\n"
             "the variables that exist there, and trains them in place.");
  module.def(
      "adapt_session",
      [](const CreatorLike& creator, const std::variant<Profiler, SessionAdapter>& adapter) {
        return std::visit([&](const auto& own) { return adapt_session(to_creator(creator), own); },
                          adapter);
      },
      "creator"_a, "adapter"_a,
      "A creator that passes the sessions of another through `adapter`, such as "
      "check_numerics or a Profiler.");
  bind_adapters(module);
}

}  // namespace covey::python
