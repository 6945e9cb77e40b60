#pragma once

#include <string>
#include <vector>

#include "graph/op.h"

namespace covey {

/// An index into `Program::values`.
using ValueId = int;

/// An op on values. Inputs that lend only their shapes are left out.
struct Instruction {
  Op op;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  Attributes attributes = {};
  std::string label = {};
  /// Of a custom op, whose attribute "function" is its place among an invocation's.
  std::string custom_name = {};

  std::string op_name() const;
};

/// The part of a graph that one run needs, with every size known. It holds no data: inputs,
/// variables and constants alike are arguments, so one plan serves every seed, rate and weight.
struct Program {
  struct Assignment {
    ValueId argument;
    ValueId value;
  };

  TensorTypes values;
  std::vector<ValueId> arguments;
  /// What messages call each. Constants have no name.
  std::vector<std::string> argument_names;
  /// Each comes after those that compute its inputs.
  std::vector<Instruction> instructions;
  std::vector<ValueId> results;
  std::vector<Assignment> assignments;

  ValueId add_value(const TensorType& type);
};

/// Bytes that are equal for two programs exactly when the programs are.
std::string fingerprint(const Program& program);

}  // namespace covey
