#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "covey/export.h"
#include "covey/value.h"

namespace covey {

struct LookupTableOptions {
  /// What a key that is not in the table gives. Without it, such a key is a `DataError`.
  std::optional<double> fallback = std::nullopt;
};

/// A map from `i32` keys [n], no two equal, to the rows of values [n, ...]. It has no name: copies
/// are handles to the same table, which never changes and is freed with the last handle, graph and
/// session that use it. It is not among a session's weights, but a `Model` holds it.
class COVEY_API LookupTable {
 public:
  /// A table that is filled at once, and that any number of graphs and threads may share.
  LookupTable(const Tensor& keys, const Tensor& values, const LookupTableOptions& options = {});

  /// A table of one graph, which each session fills after initialising its variables.
  LookupTable(const Value& keys, const Value& values, const LookupTableOptions& options = {});

  std::int64_t size() const;

  /// The row for each of `keys`. It has no gradient.
  Value lookup(const Value& keys) const;

 private:
  struct Contents;

  std::shared_ptr<const Contents> contents_;
};

}  // namespace covey
