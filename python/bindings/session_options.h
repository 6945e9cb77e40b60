#pragma once

#include "keywords.h"

namespace covey::python {

/// Python gives `wait` as two keywords, and a connection as a pair.
struct SessionKeywords : SessionOptions {
  std::vector<std::pair<NamedValues, data::Iterator>> given_connections;
  Timeout timeout;
  Stop stop;

  SessionOptions options() const;
};

constexpr auto options_of(Of<SessionKeywords>) {
  using Kind = SessionKeywords;
  return std::tuple(Option{"seed", &Kind::seed}, Option{"threads", &Kind::threads},
                    Option{"pool", &Kind::pool}, Option{"memory_limit", &Kind::memory_limit},
                    Option{"device", &Kind::device}, Option{"on_warning", &Kind::on_warning},
                    Option{"start_from", &Kind::start_from},
                    Option{"connections", &Kind::given_connections},
                    Option{"timeout", &Kind::timeout}, Option{"stop", &Kind::stop},
                    Option{"memory_share", &Kind::memory_share}, Option{"target", &Kind::target},
                    Option{"shards", &Kind::shards}, Option{"precision", &Kind::precision});
}

/// `options`, with warnings going to Python's own unless they have a sink.
SessionOptions warning_in_python(SessionOptions options);

}  // namespace covey::python
