#pragma once

#include <cstdint>

#include "covey/value.h"

namespace covey {

/// Scaled dot-product attention on [batch, time, width], whose heads lie side by side in the width.
struct Attention {
  Value queries;
  Value keys;
  Value values;
  /// Of the queries, whose results are zero past them, and of the keys. Either may be empty.
  Value lengths;
  Value key_lengths;
  std::int64_t heads;
  bool causal = false;
  /// The share of the weights that is dropped, by a draw from this stream.
  double dropout = 0;
  std::int64_t stream = 0;
};

/// The places of the op's inputs. Lengths that are absent are a scalar, and only the gradient's op
/// has the last.
enum AttentionInput : std::uint8_t {
  kQueries,
  kKeys,
  kValues,
  kQueryLengths,
  kKeyLengths,
  kDropoutRate,
  kResultGradient,
};

/// The values, mixed for each query. A query that sees no key gives zeros.
Value attend(const Attention& attention);

/// By what they are mixed: [batch, heads, queries, keys], which `attend` never holds.
Value attention_weights(const Attention& attention);

}  // namespace covey
