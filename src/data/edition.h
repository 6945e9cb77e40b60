#pragma once

#include <cstdint>

namespace covey::data {

/// The rules by which data becomes batches. A run keeps those that it began with, so that it ends
/// as it would have. The numbers are the formats of "run.json".
enum class Edition : std::uint8_t {
  /// A table's ids are told by its first 10,000 words; flags, codes, clocks, measures and pictures
  /// are no kinds of column; only JPEG and PNG are read, without transparency; `start_from` brings
  /// no preprocessing; an epoch's last batch may be of any size; all of an ONNX file's arrays of
  /// floats are trained; a config's transforms leave masks where they are; graphs have no fused
  /// ops.
  first = 1,
  second,
  latest = second,
};

}  // namespace covey::data
