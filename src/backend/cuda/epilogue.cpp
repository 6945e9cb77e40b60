#include "backend/cuda/epilogue.h"

#include "base/fail.h"
#include "base/wording.h"

namespace covey::cuda {
namespace {

/// Empty unless the op is a call of one function with its inputs in their order.
std::string_view function_of(Op op) {
  switch (op) {
    case Op::add: return "plus";
    case Op::subtract: return "minus";
    case Op::multiply: return "times";
    case Op::negative: return "negated";
    case Op::minimum:
    case Op::logical_and: return "smaller";
    case Op::maximum:
    case Op::logical_or: return "larger";
    case Op::floor_divide: return "divide_down";
    case Op::remainder: return "remainder_down";
    case Op::pow: return "powf";
    case Op::abs: return "fabsf";
    case Op::floor: return "floorf";
    case Op::sqrt: return "sqrtf";
    case Op::exp: return "expf";
    case Op::expm1: return "expm1f";
    case Op::log: return "logf";
    case Op::log1p: return "log1pf";
    case Op::sin: return "sinf";
    case Op::cos: return "cosf";
    case Op::erf: return "erf_by_quotient";
    case Op::tanh: return "tanh_by_exp";
    case Op::relu: return "relu";
    case Op::relu_gradient: return "relu_gradient";
    case Op::sigmoid: return "sigmoid";
    case Op::softplus: return "softplus";
    case Op::adam: return "adam";
    default: return "";
  }
}

std::string cast_expression(const std::string& x, DType to) {
  if (to == DType::f32) return fmt::format("static_cast<float>({})", x);
  if (to == DType::boolean) return x + " != 0";
  return fmt::format("{}({})", to == DType::u8 ? "to_byte" : "to_integer", x);
}

std::string expression_of(Op op, const std::vector<std::string>& x, DType result) {
  if (const std::string_view function = function_of(op); !function.empty())
    return fmt::format("{}({})", function, join(x));
  switch (op) {
    case Op::broadcast_to: return x[0];
    case Op::cast: return cast_expression(x[0], result);
    case Op::divide: return x[0] + " / " + x[1];
    case Op::equal: return x[0] + " == " + x[1];
    case Op::less: return x[0] + " < " + x[1];
    case Op::less_equal: return x[0] + " <= " + x[1];
    case Op::logical_not: return x[0] + " == 0";
    case Op::select: return fmt::format("{} != 0 ? {} : {}", x[0], x[1], x[2]);
    case Op::batch_normalize:
      return fmt::format("fmaf({} - {}, {} * {}, {})", x[0], x[1], x[2], x[3], x[4]);
    default: fail<Error>("the op {} has no CUDA kernel", definition_of(op).name);
  }
}

/// All loads come before any store, so a variable's new value may replace the old in place.
class EpilogueWriter {
 public:
  EpilogueWriter(const KernelRequest& request, int width, KernelSource& kernel)
      : request_(request), program_(request.program()), width_(width), kernel_(kernel) {}

  void write() {
    const FusedGroup& group = request_.group();
    std::string_view lead_element = "float";
    if (group.lead != nullptr) {
      lead_element = view_of(request_.output()).element;
      whole_[request_.output()] = define(request_.output(), "lead.at[lane]");
    }
    for (const Instruction* instruction : group.elementwise) add(*instruction);
    for (const Buffer buffer : group.writes) store(buffer);
    kernel_.add(
        "const auto epilogue = [&] {{\n{}"
        "    return [=](Index first, Pack<{}, {}> lead) {{\n{}"
        "      UNROLLED for (int lane = 0; lane < {}; ++lane) {{\n{}"
        "      }}\n{}"
        "    }};\n"
        "  }};",
        once_, lead_element, width_, loads_, width_, lanes_, stores_);
    kernel_.cost += static_cast<double>(request_.output_shape().size()) *
                    static_cast<double>(8 * (group.elementwise.size() + group.writes.size()));
  }

 private:
  ArrayView view_of(ValueId value) const {
    return ArrayView::of(program_.buffers[value], program_.values[value]);
  }

  /// Kernels compute with bytes and booleans as integers.
  std::string_view type_of(ValueId value) const {
    return program_.values[value].dtype == DType::f32 ? "float" : "int";
  }

  std::string constant(std::string& section, std::string_view type, const std::string& expression) {
    std::string name = kernel_.fresh_name();
    section += fmt::format("        const {} {} = {};\n", type, name, expression);
    return name;
  }

  std::string define(ValueId value, const std::string& expression) {
    return constant(lanes_, type_of(value), expression);
  }

  std::string array_of(ValueId value) {
    return constant(once_, "auto", kernel_.array(view_of(value)));
  }

  /// The name of `value`'s element that goes with the lane's element of `target`.
  std::string read(ValueId value, const Shape& target) {
    const Buffer buffer = program_.buffers[value];
    const Shape& shape = program_.shape(value);
    if (shape.size() == target.size()) {
      if (!whole_.contains(buffer)) {
        const std::string pack =
            constant(loads_, "auto", fmt::format("{}.pack<{}>(first)", array_of(value), width_));
        whole_[buffer] = define(value, pack + ".at[lane]");
      }
      return whole_[buffer];
    }
    if (shape.size() == 1) {
      if (!scalars_.contains(buffer))
        scalars_[buffer] = constant(once_, type_of(value), kernel_.array(view_of(value)) + "[0]");
      return scalars_[buffer];
    }
    const std::string offset =
        offset_expression("(first + lane)", target, broadcast_strides(shape, target));
    return define(value, fmt::format("{}[{}]", array_of(value), offset));
  }

  std::string draw(const Instruction& instruction) {
    const auto stream = static_cast<std::uint64_t>(instruction.attributes.integer("stream"));
    const std::string key =
        constant(once_, "Word", fmt::format("derive_key(trial.seed(), {}ULL)", stream));
    return fmt::format("uniform({}, {}, first + lane + {}LL)", key,
                       constant(once_, "Word", "trial.draw()"),
                       skipped_draws(instruction.attributes));
  }

  void add(const Instruction& instruction) {
    const std::vector<ValueId>& outputs = instruction.outputs;
    const TensorType& result = program_.values[outputs[0]];
    std::vector<std::string> inputs;
    for (const ValueId input : instruction.inputs) inputs.push_back(read(input, result.shape));
    const std::string expression = instruction.op == Op::random_uniform
                                       ? draw(instruction)
                                       : expression_of(instruction.op, inputs, result.dtype);
    if (outputs.size() == 1) {
      whole_[outputs[0]] = define(outputs[0], expression);
      return;
    }
    const std::string all = constant(lanes_, "auto", expression);
    for (std::size_t i = 0; i < outputs.size(); ++i)
      whole_[outputs[i]] = fmt::format("{}.at[{}]", all, i);
  }

  void store(Buffer buffer) {
    const std::string pack = kernel_.fresh_name();
    loads_ += fmt::format("        Pack<{}, {}> {};\n", view_of(buffer).element, width_, pack);
    lanes_ += fmt::format("        {}.at[lane] = {};\n", pack, whole_.at(buffer));
    stores_ += fmt::format("      {}.pack<{}>(first) = {};\n", array_of(buffer), width_, pack);
  }

  const KernelRequest& request_;
  const LoweredProgram& program_;
  int width_;
  KernelSource& kernel_;
  /// The names of what has an element for each of the result's, and of single numbers.
  std::map<Buffer, std::string> whole_;
  std::map<Buffer, std::string> scalars_;
  /// The text for each thread, and for each pack: before its lanes, for each, and after them.
  std::string once_;
  std::string loads_;
  std::string lanes_;
  std::string stores_;
};

}  // namespace

void write_epilogue(const KernelRequest& request, int width, KernelSource& kernel) {
  EpilogueWriter(request, width, kernel).write();
}

}  // namespace covey::cuda
