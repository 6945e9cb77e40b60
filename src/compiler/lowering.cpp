#include "compiler/lowering.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>

#include "base/axis.h"
#include "compiler/precision.h"
#include "graph/ops/rules.h"

namespace covey {
namespace {

class Lowering {
 public:
  Lowering(const Program& source, const Target& target) : target_(target) {
    static_cast<Program&>(program_) = source;
    program_.instructions.clear();
    program_.buffers.resize(source.values.size());
    std::iota(program_.buffers.begin(), program_.buffers.end(), 0);
    for (const Instruction& instruction : source.instructions) {
      label_ = instruction.label;
      lower(instruction);
    }
    label_.clear();
    separate_results();
    remove_unused();
    program_.narrow.resize(program_.values.size());
  }

  LoweredProgram take() { return std::move(program_); }

 private:
  void lower(const Instruction& instruction) {
    const ValueId output = instruction.outputs[0];
    switch (instruction.op) {
      case Op::reshape:
      case Op::reshape_like:
      case Op::split_rows:
      case Op::same_shape:
      case Op::stop_gradient: return alias(output, instruction.inputs[0]);
      case Op::broadcast_to:
      case Op::broadcast_sizes:
      case Op::broadcast_like:
        return alias(output, repeated(instruction.inputs[0], program_.shape(output)));
      case Op::sum:
      case Op::max:
      case Op::min:
      case Op::sum_like: return alias(output, reduced(instruction));
      case Op::matmul: return alias(output, product(instruction));
      case Op::conv2d:
      case Op::conv2d_transpose:
      case Op::conv2d_input_gradient: return convolve(instruction);
      case Op::concat_gradient: return cut_into_parts(instruction);
      default: program_.instructions.push_back(instruction);
    }
  }

  void alias(ValueId value, ValueId same) { program_.buffers[value] = program_.buffers[same]; }

  ValueId new_value(const TensorType& type) {
    program_.buffers.push_back(program_.add_value(type));
    return program_.buffers.back();
  }

  ValueId view(ValueId value, const Shape& shape) {
    const ValueId result = new_value({program_.values[value].dtype, shape});
    alias(result, value);
    return result;
  }

  ValueId emit(Op op, const std::vector<ValueId>& inputs, const Attributes& attributes) {
    TensorTypes types;
    for (const ValueId input : inputs) types.push_back(program_.values[input]);
    const ValueId output = new_value(infer_types(op, types, attributes).front());
    program_.instructions.push_back({op, inputs, {output}, attributes, label_});
    return output;
  }

  ValueId copy(ValueId value, const Shape& shape) {
    return emit(Op::broadcast_to, {value}, {{"shape", as_list(shape)}});
  }

  ValueId repeated(ValueId value, const Shape& shape) {
    return program_.size(value) == shape.size() ? value : copy(value, shape);
  }

  std::vector<std::int64_t> reduced_axes(const Instruction& instruction) const {
    const Shape& shape = program_.shape(instruction.inputs[0]);
    if (instruction.op != Op::sum_like)
      return resolve_axes(instruction.attributes.list("axes"), shape);
    const Shape& target = program_.shape(instruction.outputs[0]);
    std::vector<std::int64_t> axes;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const int from_end = axis - shape.rank();
      if (-from_end > target.rank() || target[from_end] == 1) axes.push_back(axis);
    }
    return axes;
  }

  /// Reduces each run of neighbouring axes in one go.
  ValueId reduced(const Instruction& instruction) {
    const Op op = instruction.op == Op::sum_like ? Op::sum : instruction.op;
    const std::vector<std::int64_t> axes = reduced_axes(instruction);
    ValueId value = instruction.inputs[0];
    Shape shape = program_.shape(value);
    for (int first = 0; first < shape.rank(); ++first) {
      const Shape before = shape;
      int last = first;
      for (; std::ranges::binary_search(axes, last); ++last) shape = shape.with(last, 1);
      if (shape == before) continue;
      const Shape three{before.slice(0, first).size(), before.slice(first, last).size(),
                        before.slice(last).size()};
      value = emit(op, {view(value, three)}, {{"axes", {1}}, {"keep_dims", {0}}});
    }
    return value;
  }

  ValueId transposed(ValueId matrices) {
    const Shape shape = program_.shape(matrices);
    if (shape[-1] == 1 || shape[-2] == 1) {
      return view(matrices, shape.with(-1, shape[-2]).with(-2, shape[-1]));
    }
    std::vector<std::int64_t> axes(shape.rank());
    std::iota(axes.begin(), axes.end(), 0);
    std::swap(axes[axes.size() - 2], axes.back());
    return emit(Op::transpose, {matrices}, {{"axes", axes}});
  }

  void convolve(Instruction instruction) {
    const ValueId output = instruction.outputs[0];
    const bool rounds = precision_of(instruction.attributes) == Precision::bf16;
    if (rounds) instruction.outputs[0] = new_value(TensorType(program_.values[output]));
    program_.instructions.push_back(instruction);
    if (rounds) alias(output, emit(Op::round_to_bf16, instruction.outputs, {}));
  }

  /// For a kernel that reads its second operand only by rows, a bᵀ is computed as written or as
  /// (b aᵀ)ᵀ, whichever moves fewer elements.
  ValueId product(const Instruction& instruction) {
    const auto multiply = [&](ValueId left, bool transpose_left, ValueId right,
                              bool transpose_right = false) {
      Attributes attributes = instruction.attributes;
      attributes.set("transpose_a", {transpose_left});
      attributes.set("transpose_b", {transpose_right});
      return emit(Op::matmul, {left, right}, attributes);
    };
    ValueId a = instruction.inputs[0];
    const ValueId b = instruction.inputs[1];
    const bool transpose_a = instruction.attributes.flag("transpose_a");
    if (const Shape shape = program_.shape(a); program_.shape(b).rank() == 2 && !transpose_a) {
      a = view(a, {shape.slice(0, shape.rank() - 1).size(), shape[-1]});
    }
    if (!instruction.attributes.flag("transpose_b")) return multiply(a, transpose_a, b);
    if (target_.reads_both_transposed) return multiply(a, transpose_a, b, true);
    if (program_.size(b) <= program_.size(a) + program_.size(instruction.outputs[0])) {
      return multiply(a, transpose_a, transposed(b));
    }
    return transposed(multiply(b, false, transpose_a ? a : transposed(a)));
  }

  void cut_into_parts(const Instruction& instruction) {
    const ValueId whole = instruction.inputs[0];
    const int axis = resolve_axis(instruction.attributes.integer("axis"), program_.shape(whole));
    std::int64_t start = 0;
    for (const ValueId part : instruction.outputs) {
      const std::int64_t stop = start + program_.shape(part)[axis];
      alias(part, emit(Op::slice, {whole},
                       {{"axis", {axis}}, {"start", {start}}, {"stop", {stop}}, {"step", {1}}}));
      start = stop;
    }
  }

  /// It is made as soon as `value` is in use, since ranks send results on while a run goes on, and
  /// one that is late holds up all after it.
  ValueId early_copy(ValueId value) {
    const auto is_same = [&](ValueId other) {
      return program_.buffers[other] == program_.buffers[value];
    };
    const ValueId result = copy(value, program_.shape(value));
    std::vector<Instruction>& all = program_.instructions;
    const auto last = std::prev(all.end());
    const auto first_use = std::find_if(all.begin(), last, [&](const Instruction& each) {
      return std::ranges::any_of(each.inputs, is_same) ||
             std::ranges::any_of(each.outputs, is_same);
    });
    std::rotate(first_use == last ? all.begin() : std::next(first_use), last, all.end());
    return result;
  }

  void separate_results() {
    std::set<Buffer> taken(program_.arguments.begin(), program_.arguments.end());
    for (Program::Assignment& assignment : program_.assignments) {
      if (taken.contains(program_.buffers[assignment.value])) {
        assignment.value = copy(assignment.value, program_.shape(assignment.value));
      }
    }
    for (ValueId& result : program_.results) {
      if (!taken.insert(program_.buffers[result]).second) result = early_copy(result);
    }
  }

  void remove_unused() {
    std::vector<bool>& used = program_.used;
    used.resize(program_.values.size());
    const auto use = [&](ValueId value) { used[program_.buffers[value]] = true; };
    std::ranges::for_each(program_.results, use);
    std::ranges::for_each(program_.assignments, use, &Program::Assignment::value);
    std::vector<Instruction> kept;
    for (Instruction& each : std::views::reverse(program_.instructions)) {
      const bool needed = std::ranges::any_of(
          each.outputs, [&](ValueId output) { return used[output] && program_.size(output) > 0; });
      if (!needed) continue;
      std::ranges::for_each(each.inputs, use);
      kept.push_back(std::move(each));
    }
    program_.instructions.assign(std::make_move_iterator(kept.rbegin()),
                                 std::make_move_iterator(kept.rend()));
  }

  const Target& target_;
  LoweredProgram program_;
  std::string label_;
};

}  // namespace

LoweredProgram lower(const Program& program, const Target& target) {
  return Lowering(program, target).take();
}

}  // namespace covey
