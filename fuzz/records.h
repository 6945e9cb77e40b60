#pragma once

#include <algorithm>
#include <cstdint>

#include "data/sample_reader.h"

namespace covey::fuzz {

/// Opens a source and fetches its first samples, going on past damaged ones. Image files are left
/// encoded, since they have targets of their own.
template <class Open>
void fetch_some(const Open& open) {
  try {
    const data::Source source = open();
    const data::Wanted all(source.fields().size(), true);
    for (std::int64_t index = 0; index < std::min<std::int64_t>(source.size(), 50); ++index) {
      try {
        source.reader().fetch({index}, all);
      } catch (const Error&) {
        continue;
      }
    }
  } catch (const Error&) {
    return;
  }
}

}  // namespace covey::fuzz
