#pragma once

#include <cstdint>

#include "graph/op.h"

namespace covey {

/// The values are stored in models.
enum class CellKind : std::uint8_t { tanh, relu, lstm, gru };

/// How many times its units each part of a cell is wide.
struct CellWidths {
  /// The columns of both weights: input, forget, candidate and output for an LSTM; reset, update
  /// and candidate for a GRU.
  std::int64_t gates;
  /// A GRU has a fourth, which the candidate's recurrent product gets before the reset gate.
  std::int64_t biases;
  /// An LSTM's is its output and then its cell.
  std::int64_t state;
};

constexpr CellWidths widths_of(CellKind cell) {
  if (cell == CellKind::lstm) return {4, 4, 2};
  return cell == CellKind::gru ? CellWidths{3, 4, 1} : CellWidths{1, 1, 1};
}

/// The floats that a back end may leave between the rows of what it keeps for the gradient.
inline constexpr std::int64_t kKeptRowSpace = 16;

/// Of a `recurrent` node or its gradient.
CellKind cell_of(const Attributes& attributes);

/// One direction of one layer.
struct RecurrentOperands {
  Value x;                 ///< [batch, time, in]
  Value weight;            ///< [in, gates × units]
  Value recurrent_weight;  ///< [units, gates × units]
  Value bias;              ///< [biases × units]
  Value lengths = {};      ///< `i32` [batch]; or empty, for all of the time axis.
  Value state = {};        ///< [batch, state, units]; or empty, for zeros.
};

struct RecurrentOutputs {
  Value steps;  ///< [batch, time, units]
  Value state;
};

RecurrentOutputs recurrent(CellKind cell, const RecurrentOperands& operands, bool reverse);

}  // namespace covey
