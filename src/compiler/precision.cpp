#include "compiler/precision.h"

#include <algorithm>
#include <array>

namespace covey {
namespace {

constexpr const char* kInBf16 = "bf16";

/// Whether an instruction's result is the same for that input rounded.
bool ignores_low_bits(const Instruction& instruction, std::size_t input) {
  if (instruction.op == Op::relu_gradient) return input == 1;
  if (precision_of(instruction.attributes) != Precision::bf16) return false;
  switch (instruction.op) {
    case Op::matmul:
    case Op::conv2d_weight_gradient: return true;
    case Op::conv2d:
    case Op::conv2d_transpose:
    case Op::conv2d_input_gradient: return input == 0;
    default: return false;
  }
}

/// The other leads whose kernels take an input in bf16.
bool widens(Op op, std::size_t input) {
  return op == Op::moments || (op == Op::normalization_sums && input < 2);
}

/// By buffer, whether bf16 holds all its values exactly.
std::vector<bool> find_rounded(const LoweredProgram& program) {
  std::vector<bool> rounded(program.values.size());
  for (const Instruction& each : program.instructions) {
    const bool passes_on = each.op == Op::relu || each.op == Op::relu_gradient;
    rounded[each.outputs[0]] =
        each.op == Op::round_to_bf16 || (passes_on && rounded[program.buffers[each.inputs[0]]]);
  }
  return rounded;
}

}  // namespace

void mark_precision(Op op, Precision precision, Attributes& attributes) {
  constexpr std::array kProducts = {Op::matmul,
                                    Op::conv2d,
                                    Op::conv2d_transpose,
                                    Op::conv2d_input_gradient,
                                    Op::attention,
                                    Op::recurrent,
                                    Op::attention_gradient,
                                    Op::conv2d_weight_gradient,
                                    Op::recurrent_gradient};
  if (precision == Precision::bf16 && std::ranges::count(kProducts, op) > 0)
    attributes.set(kInBf16, {1});
}

Precision precision_of(const Attributes& attributes) {
  return attributes.entries().contains(kInBf16) ? Precision::bf16 : Precision::f32;
}

std::vector<bool> find_narrow_buffers(const LoweredProgram& program,
                                      std::span<const FusedGroup> groups) {
  std::vector<bool> narrow(program.values.size());
  const auto is_in_bf16 = [](const Instruction& each) {
    return precision_of(each.attributes) == Precision::bf16;
  };
  if (std::ranges::none_of(program.instructions, is_in_bf16)) return narrow;
  for (const FusedGroup& group : groups) {
    for (const Instruction* each : group.elementwise) {
      for (const ValueId output : each->outputs)
        narrow[output] =
            group.writes.contains(output) && program.values[output].dtype == DType::f32;
    }
  }
  for (const ValueId result : program.results) narrow[program.buffers[result]] = false;
  for (const auto& assignment : program.assignments)
    narrow[program.buffers[assignment.value]] = false;

  const std::vector<bool> rounded = find_rounded(program);
  for (const FusedGroup& group : groups) {
    const auto check = [&](const Instruction& reader) {
      for (std::size_t input = 0; input < reader.inputs.size(); ++input) {
        const Buffer buffer = program.buffers[reader.inputs[input]];
        const bool can_widen = &reader != group.lead || widens(reader.op, input);
        if (group.reads.contains(buffer) && !ignores_low_bits(reader, input) &&
            !(can_widen && rounded[buffer]))
          narrow[buffer] = false;
      }
    };
    if (group.lead != nullptr) check(*group.lead);
    for (const Instruction* each : group.elementwise) check(*each);
  }
  return narrow;
}

}  // namespace covey
