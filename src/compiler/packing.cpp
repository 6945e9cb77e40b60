// Two facts carry this pass. An op that treats each step alone may be run on any subset of them.
// And a value that is known to be zero at all padding, as attention's and most gradients are, can
// be made whole from its real steps, or be summed over those alone.

#include "compiler/packing.h"

#include <algorithm>
#include <array>
#include <map>

#include "graph/ops/attention.h"

namespace covey {
namespace {

/// For each instruction, whether `value` depends on it.
std::vector<bool> instructions_behind(const Program& program, ValueId value) {
  std::vector<bool> is_needed(program.values.size());
  is_needed[value] = true;
  std::vector<bool> found(program.instructions.size());
  for (std::size_t index = found.size(); index-- > 0;) {
    const Instruction& instruction = program.instructions[index];
    found[index] = std::ranges::any_of(instruction.outputs,
                                       [&](ValueId output) -> bool { return is_needed[output]; });
    if (!found[index]) continue;
    for (const ValueId input : instruction.inputs) is_needed[input] = true;
  }
  return found;
}

class Packing {
 public:
  Packing(const Program& source, const PaddedBatch& batch, std::int64_t count, const Target& target)
      : source_(source),
        batch_(batch),
        count_(count),
        target_(target),
        facts_(source.values.size()),
        program_(source) {
    for (const Instruction& instruction : source.instructions) classify(instruction);
    decide();
    program_.instructions.clear();
    const std::vector<bool> is_early = instructions_behind(source, batch.lengths);
    for (std::size_t index = 0; index < is_early.size(); ++index) {
      if (is_early[index]) program_.instructions.push_back(source.instructions[index]);
    }
    places_ = program_.add_value({DType::i32, {count}});
    total_ = program_.add_value({DType::i32, {1}});
    program_.instructions.push_back(
        {Op::real_steps, {batch.lengths}, {places_, total_}, {{"steps", {batch.steps}}}});
    for (std::size_t index = 0; index < is_early.size(); ++index) {
      if (!is_early[index]) emit(source.instructions[index], uses_[index]);
    }
  }

  Program take() { return std::move(program_); }

 private:
  struct Facts {
    bool is_zero_at_padding = false;
    bool is_needed_padded = false;
  };

  /// How an instruction could take packed inputs.
  struct Use {
    enum class Kind : std::uint8_t { padded, step_by_step, sum_of_steps } kind = Kind::padded;
    /// The inputs that have steps. The others are the same for all steps.
    std::vector<bool> has_steps = {};
  };
  using enum Use::Kind;

  const Shape& shape(ValueId value) const { return source_.values[value].shape; }
  bool is_zero(ValueId value) const { return facts_[value].is_zero_at_padding; }

  /// How many of its first axes count the steps of the batch: 2, 1 or none.
  int step_axes(ValueId value) const {
    const Shape& own = shape(value);
    if (own.slice(0, 2) == Shape{batch_.rows, batch_.steps}) return 2;
    return own.rank() > 0 && own[0] == batch_.rows * batch_.steps ? 1 : 0;
  }

  /// Whether `value` is repeated along the steps when it is broadcast against `whole`.
  bool is_same_for_all_steps(ValueId value, ValueId whole) const {
    const int overlap = shape(value).rank() - (shape(whole).rank() - step_axes(whole));
    return overlap <= 0 || shape(value).slice(0, overlap).size() == 1;
  }

  Use use_of_elementwise(const Instruction& instruction) const {
    const ValueId output = instruction.outputs[0];
    if (step_axes(output) == 0 || instruction.outputs.size() > 1) return {};
    Use use{step_by_step};
    for (const ValueId input : instruction.inputs) {
      use.has_steps.push_back(shape(input).rank() == shape(output).rank() &&
                              step_axes(input) == step_axes(output));
      if (!use.has_steps.back() && !is_same_for_all_steps(input, output)) return {};
    }
    return use;
  }

  Use use_of_product(const Instruction& instruction) const {
    const ValueId a = instruction.inputs[0];
    const ValueId b = instruction.inputs[1];
    if (shape(b).rank() != 2 || !has_steps_and_more(a)) return {};
    if (!instruction.attributes.flag("transpose_a"))
      return has_steps_and_more(instruction.outputs[0]) ? Use{step_by_step, {true, false}} : Use();
    const bool sums_steps = shape(a).rank() == 2 && !instruction.attributes.flag("transpose_b");
    return sums_steps && (is_zero(a) || is_zero(b)) ? Use{sum_of_steps, {true, true}} : Use();
  }

  bool has_steps_and_more(ValueId value) const {
    return step_axes(value) > 0 && shape(value).rank() > step_axes(value);
  }

  bool is_view(const Instruction& instruction) const {
    constexpr auto kViews = std::array{Op::reshape,    Op::reshape_like,  Op::split_rows,
                                       Op::same_shape, Op::stop_gradient, Op::sum_like};
    return std::ranges::count(kViews, instruction.op) > 0 &&
           shape(instruction.inputs[0]).size() == shape(instruction.outputs[0]).size();
  }

  Use use_of(const Instruction& instruction) const {
    const std::vector<ValueId>& inputs = instruction.inputs;
    const ValueId output = instruction.outputs[0];
    const auto use_if = [](bool holds, Use use) { return holds ? std::move(use) : Use(); };
    const auto picks_rows = [&] {
      return instruction.attributes.integer("axis") == 0 && step_axes(inputs[1]) > 0;
    };
    const auto is_of_batch = [&](ValueId value, ValueId lengths) {
      return step_axes(value) == 2 && lengths == batch_.lengths;
    };
    if (is_view(instruction))
      return use_if(step_axes(inputs[0]) > 0 && step_axes(output) > 0, {step_by_step, {true}});
    switch (instruction.op) {
      case Op::sum_like:
        return use_if(is_zero(inputs[0]) && is_same_for_all_steps(output, inputs[0]),
                      {sum_of_steps, {true}});
      case Op::matmul: return use_of_product(instruction);
      case Op::gather: return use_if(picks_rows(), {step_by_step, {false, true}});
      case Op::gather_gradient:
        return use_if(picks_rows() && is_zero(inputs[0]), {sum_of_steps, {true, true}});
      case Op::standardize:
      case Op::standardize_gradient:
        return use_if(has_steps_and_more(output), {step_by_step, {true, false, true}});
      case Op::random_uniform: return use_if(step_axes(output) > 0, {step_by_step});
      case Op::zero_padding:
        return use_if(is_of_batch(output, inputs[1]), {step_by_step, {true, false}});
      case Op::attention:
      case Op::attention_gradient:
        return use_if(is_of_batch(inputs[kQueries], inputs[kQueryLengths]) &&
                          is_of_batch(inputs[kKeys], inputs[kKeyLengths]),
                      {step_by_step, {true, true, true, false, false, false, true}});
      // Lowering replaces these, so no target has a kernel for them.
      case Op::broadcast_to:
      case Op::broadcast_like:
      case Op::broadcast_sizes:
      case Op::concat_gradient: return {};
      default:
        return target_.traits_of(instruction.op).is_elementwise ? use_of_elementwise(instruction)
                                                                : Use();
    }
  }

  /// For one that goes step by step.
  bool keeps_zeros(const Instruction& instruction, const Use& use) const {
    const auto zero = [&](int input) {
      return use.has_steps[input] && is_zero(instruction.inputs[input]);
    };
    switch (instruction.op) {
      case Op::zero_padding:
      case Op::attention:
      case Op::attention_gradient: return true;
      case Op::add:
      case Op::subtract: return zero(0) && zero(1);
      case Op::multiply: return zero(0) || zero(1);
      case Op::divide:
      case Op::negative:
      case Op::relu_gradient:
      case Op::gelu_gradient:
      case Op::matmul: return zero(0);
      case Op::standardize_gradient: return zero(2);
      default: return is_view(instruction) && zero(0);
    }
  }

  void classify(const Instruction& instruction) {
    const Use& use = uses_.emplace_back(use_of(instruction));
    for (const ValueId output : instruction.outputs)
      facts_[output].is_zero_at_padding = use.kind == step_by_step && keeps_zeros(instruction, use);
  }

  /// Takes back the packing of each instruction whose result somebody needs at the padding too.
  void decide() {
    const auto need = [&](ValueId value) { facts_[value].is_needed_padded = true; };
    need(batch_.lengths);
    std::ranges::for_each(source_.results, need);
    std::ranges::for_each(source_.assignments, need, &Program::Assignment::value);
    const auto must_be_whole = [&](ValueId value) {
      return facts_[value].is_needed_padded && !is_zero(value);
    };
    for (std::size_t index = uses_.size(); index-- > 0;) {
      const Instruction& instruction = source_.instructions[index];
      Use& use = uses_[index];
      if (use.kind == step_by_step && std::ranges::any_of(instruction.outputs, must_be_whole))
        use = {};
      for (std::size_t input = 0; input < instruction.inputs.size(); ++input) {
        if (use.kind == padded || !use.has_steps[input]) need(instruction.inputs[input]);
      }
    }
  }

  /// The type of `value` with these axes in the place of its steps.
  TensorType with_steps(ValueId value, const Shape& steps) const {
    return {source_.values[value].dtype, steps.joined(shape(value).slice(step_axes(value)))};
  }

  ValueId add(Op op, std::vector<ValueId> inputs, const TensorType& type,
              Attributes attributes = {}) {
    const ValueId output = program_.add_value(type);
    program_.instructions.push_back(
        {op, std::move(inputs), {output}, std::move(attributes), label_});
    return output;
  }

  static Attributes along_rows() { return {{"axis", {0}}, {"in_range", {1}}}; }

  ValueId packed(ValueId value) {
    if (!packed_.contains(value)) {
      const ValueId rows =
          add(Op::reshape, {value}, with_steps(value, {batch_.rows * batch_.steps}));
      packed_[value] = add(Op::gather, {rows, places_}, with_steps(value, {count_}), along_rows());
    }
    return packed_.at(value);
  }

  void unpack(ValueId value) {
    const ValueId rows = add(Op::gather_gradient, {packed_.at(value), places_},
                             with_steps(value, {batch_.rows * batch_.steps}), along_rows());
    program_.instructions.push_back({Op::reshape, {rows}, {value}, {}, label_});
  }

  /// An elementwise op's operand, with no more axes than a packed result has.
  ValueId without_step_axes(ValueId value, ValueId result) {
    const int extra = shape(value).rank() - (shape(result).rank() - step_axes(result));
    if (extra <= 0) return value;
    return add(Op::reshape, {value}, {source_.values[value].dtype, shape(value).slice(extra)});
  }

  void emit(const Instruction& original, const Use& use) {
    if (use.kind == padded) return program_.instructions.push_back(original);
    label_ = original.label;
    Instruction own = original;
    const ValueId first = original.outputs[0];
    for (std::size_t i = 0; i < own.inputs.size(); ++i) {
      if (use.has_steps[i]) {
        own.inputs[i] = packed(own.inputs[i]);
      } else if (target_.traits_of(own.op).is_elementwise) {
        own.inputs[i] = without_step_axes(own.inputs[i], first);
      }
    }
    if (use.kind == sum_of_steps) return program_.instructions.push_back(std::move(own));

    for (ValueId& output : own.outputs)
      output = packed_[output] = program_.add_value(with_steps(output, {count_}));
    if (is_view(original)) own.op = Op::reshape;
    if (own.op == Op::random_uniform) own.inputs = {places_};
    if (own.op == Op::attention || own.op == Op::attention_gradient)
      own.attributes.set("steps", {batch_.steps});
    if (own.op == Op::zero_padding) {  // As a batch of one long sequence.
      const TensorType type = with_steps(first, {1, count_});
      const ValueId sequence = add(Op::reshape, {own.inputs[0]}, type);
      own.inputs = {add(Op::zero_padding, {sequence, total_}, type)};
      own.op = Op::reshape;
    }
    program_.instructions.push_back(std::move(own));
    for (const ValueId output : original.outputs) {
      if (facts_[output].is_needed_padded) unpack(output);
    }
  }

  const Program& source_;
  PaddedBatch batch_;
  std::int64_t count_;
  const Target& target_;
  std::vector<Facts> facts_;  ///< By value.
  std::vector<Use> uses_;     ///< By instruction.
  Program program_;
  std::map<ValueId, ValueId> packed_;
  /// Where each packed step lies in the batch, and how many of them are real.
  ValueId places_ = 0;
  ValueId total_ = 0;
  std::string label_;
};

}  // namespace

std::optional<PaddedBatch> find_padded_batch(const Program& program) {
  const auto found = std::ranges::find_if(program.instructions, [&](const Instruction& each) {
    return each.op == Op::attention && each.inputs[kQueryLengths] == each.inputs[kKeyLengths] &&
           program.values[each.inputs[kQueryLengths]].shape.rank() == 1;
  });
  if (found == program.instructions.end()) return std::nullopt;
  const Shape& shape = program.values[found->inputs[kQueries]].shape;
  const PaddedBatch batch{found->inputs[kQueryLengths], shape[0], shape[1]};
  // A user's function must not be called a second time.
  const bool is_custom = std::ranges::count(lengths_program(program, batch).instructions,
                                            Op::custom, &Instruction::op) > 0;
  return batch.rows > 0 && batch.steps > 1 && !is_custom ? std::optional(batch) : std::nullopt;
}

Program lengths_program(const Program& program, const PaddedBatch& batch) {
  Program part{program.values, program.arguments, program.argument_names, {}, {batch.lengths}, {}};
  const std::vector<bool> is_needed = instructions_behind(program, batch.lengths);
  for (std::size_t index = 0; index < is_needed.size(); ++index) {
    if (is_needed[index]) part.instructions.push_back(program.instructions[index]);
  }
  return part;
}

Program pack_steps(const Program& program, const PaddedBatch& batch, std::int64_t count,
                   const Target& target) {
  return Packing(program, batch, count, target).take();
}

}  // namespace covey
