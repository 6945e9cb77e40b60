#pragma once

// What a recurrent layer's kernel and that of its gradient share.

#include <algorithm>

#include "backend/cpu/kernels/packed_steps.h"
#include "backend/cpu/simd/cells.h"
#include "base/integers.h"

namespace covey::cpu {

/// A matrix within a buffer, with a row for each place or rank.
struct BufferRows {
  Buffer buffer;
  std::int64_t width;
  std::int64_t stride = width;
  std::int64_t offset = 0;

  /// Rows that are a power of two apart would all compete for the same cache sets.
  static BufferRows spaced(Buffer buffer, std::int64_t width, std::int64_t offset = 0) {
    return {buffer, width, width + kKeptRowSpace, offset};
  }

  std::int64_t end(std::int64_t rows) const { return offset + rows * stride; }
  float* at(const Frame& frame, std::int64_t row) const { return frame.data(buffer) + end(row); }
};

inline BufferRows temporary_rows(KernelBuilder& builder, std::int64_t rows, std::int64_t width) {
  return BufferRows::spaced(builder.temporary(rows * (width + kKeptRowSpace) * sizeof(float)),
                            width);
}

/// A weight that is packed once for all the products of a run.
class PackedWeight {
 public:
  PackedWeight(KernelBuilder& builder, std::size_t input, bool transposed)
      : precision_(builder.precision()),
        depth_(builder.input_shape(input)[transposed ? 1 : 0]),
        columns_(builder.input_shape(input)[transposed ? 0 : 1]),
        buffer_(builder.temporary(depth_ * round_up(columns_, kMaxLanes) * sizeof(float))) {
    const Pieces pieces{columns_, kGemmColumns};
    const auto run = [=, *this, from = builder.input(input)](const Frame& frame,
                                                             std::int64_t tile) {
      const std::int64_t column_stride = transposed ? depth_ : 1;
      pack_columns({frame.data(from) + pieces.first(tile) * column_stride, depth_,
                    pieces.length(tile), transposed ? 1 : columns_, column_stride},
                   frame.data(buffer_) + pieces.first(tile) * depth_, precision_);
    };
    builder.add({.tiles = pieces.count(), .cycles = static_cast<double>(size()), .run = run});
  }

  std::int64_t size() const { return depth_ * columns_; }

  /// Multiplies `rows` rows of `a`, from `first` on, by the weight.
  void multiply(const Frame& frame, const BufferRows& a, std::int64_t first, std::int64_t rows,
                float* c, std::int64_t c_stride, bool adds = false) const {
    gemm({rows, columns_, depth_, a.at(frame, first), a.stride, 1, frame.data(buffer_), 0, c,
          c_stride, adds, true},
         {}, reinterpret_cast<float*>(frame.scratch), precision_);
  }

 private:
  Precision precision_;
  std::int64_t depth_;
  std::int64_t columns_;
  Buffer buffer_;
};

/// A layer's sizes, and what it keeps of each place for the gradient.
struct Recurrence {
  Recurrence(const KernelBuilder& builder, const Shape& x, Buffer kept)
      : cell(cell_of(builder.attributes())),
        units(builder.input_shape(2)[0]),
        state_width(widths_of(cell).state * units),
        places(x[0] * x[1]),
        gates(BufferRows::spaced(kept, widths_of(cell).gates * units)),
        before(BufferRows::spaced(kept, units, gates.end(places))),
        extra{kept, units, units, before.end(places)},
        inputs(BufferRows::spaced(kept, x[2], extra.end(places))) {}

  bool is_gru() const { return cell == CellKind::gru; }

  CellKind cell;
  std::int64_t units;
  std::int64_t state_width;
  std::int64_t places;
  BufferRows gates;
  /// The output of the step before.
  BufferRows before;
  BufferRows extra;
  BufferRows inputs;
};

inline void copy_state(const Frame& frame, std::optional<Buffer> from, std::int64_t row,
                       std::int64_t width, float* to) {
  if (from) {
    std::copy_n(frame.data(*from) + row * width, width, to);
  } else {
    std::fill_n(to, width, 0.0F);
  }
}

}  // namespace covey::cpu
