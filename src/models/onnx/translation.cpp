// Images keep their channels last, and are transposed around each window. Runtimes cancel that out.

#include "models/onnx/translation.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/axis.h"
#include "base/names.h"
#include "graph/ops/rules.h"
#include "graph/ops/window.h"
#include "graph/size_code.h"
#include "models/onnx/node_writer.h"
#include "runtime/evaluator.h"

namespace covey::onnx {
namespace {

/// Those that take the same inputs and no attributes.
constexpr Names<Op, 29> kAlike = {{{"Add", Op::add},
                                   {"Sub", Op::subtract},
                                   {"Mul", Op::multiply},
                                   {"Div", Op::divide},
                                   {"Pow", Op::pow},
                                   {"Min", Op::minimum},
                                   {"Max", Op::maximum},
                                   {"Neg", Op::negative},
                                   {"Abs", Op::abs},
                                   {"Floor", Op::floor},
                                   {"Sqrt", Op::sqrt},
                                   {"Exp", Op::exp},
                                   {"Log", Op::log},
                                   {"Sin", Op::sin},
                                   {"Cos", Op::cos},
                                   {"Erf", Op::erf},
                                   {"Relu", Op::relu},
                                   {"Sigmoid", Op::sigmoid},
                                   {"Tanh", Op::tanh},
                                   {"Softplus", Op::softplus},
                                   {"Softmax", Op::softmax},
                                   {"LogSoftmax", Op::log_softmax},
                                   {"Equal", Op::equal},
                                   {"Less", Op::less},
                                   {"LessOrEqual", Op::less_equal},
                                   {"And", Op::logical_and},
                                   {"Or", Op::logical_or},
                                   {"Not", Op::logical_not},
                                   {"Where", Op::select}}};

class Translator : NodeWriter {
 public:
  Translator(const ModelGraph& model, const NamedTensors& weights) : weights_(weights) {
    std::vector<Edge> roots;
    for (const auto& [name, output] : model.outputs) roots.push_back(edge_of(output));
    const std::vector<const Node*> nodes = ancestors(roots);
    for (const Node* node : nodes) {
      if (node->op != Op::input) continue;
      const auto& [dtype, shape] = node->outputs[0];
      file_.inputs.push_back({names_[{node}] = unique(node->label), dtype, shape});
    }
    for (const auto& [name, output] : model.outputs)
      file_.outputs.push_back({unique(name), output.dtype(), output.shape()});
    for (const Node* node : nodes) {
      if (node->op == Op::input || node->op == Op::variable || node->op == Op::constant) continue;
      node_ = node;
      label_ = node->label;
      const Strings outputs = node->op == Op::recurrent
                                  ? write_recurrent(*this, *node, given_inputs())
                                  : Strings{translated(*node)};
      for (int output = 0; output < std::ssize(outputs); ++output)
        names_[{node, output}] = outputs[output];
    }
    for (std::size_t i = 0; i < roots.size(); ++i)
      file_.nodes.push_back({"Identity", {name_of_edge(roots[i])}, {file_.outputs[i].name}});
  }

  formats::OnnxFile take() {
    if (!unsupported_.empty()) {
      fail<ArgumentError>("the model has ops that cannot be written as ONNX: {}",
                          join(Strings(unsupported_.begin(), unsupported_.end())));
    }
    return std::move(file_);
  }

 private:
  const std::string& name_of_edge(Edge edge) {
    if (const Node& node = *edge.node; node.inputs.empty() && !names_.contains(edge)) {
      const Tensor& tensor = node.op == Op::variable ? weights_.at(node.label) : node.constant;
      const bool is_weight = node.op == Op::variable && node.role <= Role::frozen;
      names_[edge] = is_weight ? initializer(node.label, tensor) : constant(tensor);
    }
    return names_[edge];
  }

  std::string input(std::size_t position) { return name_of_edge(node_->inputs[position]); }

  Strings inputs() {
    Strings names;
    for (const Edge edge : node_->inputs) names.push_back(name_of_edge(edge));
    return names;
  }

  /// With "" for the scalars that stand for none.
  Strings given_inputs() {
    Strings names;
    for (const Edge edge : node_->inputs)
      names.push_back(edge.type().shape.rank() > 0 ? name_of_edge(edge) : "");
    return names;
  }

  std::string factor(std::size_t position, std::string_view flag) {
    if (!node_->attributes.entries().contains(flag) || !node_->attributes.flag(flag))
      return input(position);
    Integers axes(node_->inputs[position].type().shape.rank());
    std::iota(axes.begin(), axes.end(), 0);
    std::swap(axes.end()[-1], axes.end()[-2]);
    return transposed(input(position), axes);
  }

  std::string window(const std::string& op) {
    const Node& node = *node_;
    const bool has_weight = node.inputs.size() > 1;
    const Integers kernel = has_weight ? as_list(node.inputs[1].type().shape.slice(0, 2))
                                       : node.attributes.list("kernel");
    // A transposed convolution is padded as the convolution from its output to its input is.
    const Shape& images =
        node.op == Op::conv2d_transpose ? node.outputs[0].shape : node.inputs[0].type().shape;
    const auto [rows, columns] = resolve_window(node.attributes, images, {kernel[0], kernel[1]});
    NodeAttributes attributes = {
        {"kernel_shape", kernel},
        {"strides", Integers{rows.stride, columns.stride}},
        {"pads", Integers{rows.before, columns.before, rows.after, columns.after}}};
    Strings operands = {transposed(input(0), {0, 3, 1, 2})};
    if (has_weight) {
      attributes["dilations"] = Integers{rows.dilation, columns.dilation};
      attributes["group"] = node.attributes.integer("groups");
      const Node& weight = *node.inputs[1].node;
      operands.push_back(
          weight.op == Op::variable
              ? initializer(weight.label,
                            evaluator_.transposed(weights_.at(weight.label), {3, 2, 0, 1}))
              : transposed(input(1), {3, 2, 0, 1}));
    }
    if (node.op == Op::conv2d_transpose) {
      const auto left_over = [](const WindowAxis& axis) {
        return (axis.before + axis.input + axis.after - axis.span()) % axis.stride;
      };
      attributes["output_padding"] = Integers{left_over(rows), left_over(columns)};
    }
    return transposed(emit(op, operands, attributes), {0, 2, 3, 1});
  }

  std::string count() {
    const Shape& shape = node_->inputs[0].type().shape;
    const Integers axes = resolve_axes(node_->attributes.list("axes"), shape);
    if (const std::int64_t known = counted_elements(shape, node_->attributes); known != kAny)
      return constant(Tensor::scalar(static_cast<float>(known)));
    const std::string sizes = emit("Gather", {emit("Shape", {input(0)}), list(axes)});
    return cast_to(emit("ReduceProd", {sizes}, {{"keepdims", 0}}), DType::f32);
  }

  std::string reshaped() {
    const Node& node = *node_;
    const Shape& shape = node.outputs[0].shape;
    if (std::ranges::count(shape, kAny) <= 1)
      return emit("Reshape", {input(0), list(as_list(shape))});
    if (node.op == Op::reshape) {
      const std::string own = emit("Shape", {input(0)});
      Strings sizes;
      for (const std::int64_t code : node.attributes.list("shape"))
        sizes.push_back(code < kAny ? emit("Gather", {own, list({size_of_axis(code)})})
                                    : list({code}));
      return emit("Reshape", {input(0), emit("Concat", sizes, {{"axis", 0}})});
    }
    std::string sizes =
        emit("Shape", {input(1)}, {{"end", node.op == Op::split_rows ? 2 : kMaxRank}});
    if (node.op == Op::split_rows)
      sizes = emit("Concat", {sizes, list(as_list(shape.slice(2)))}, {{"axis", 0}});
    return emit("Reshape", {input(0), sizes});
  }

  std::string reduced(const std::string& op) {
    const Attributes& attributes = node_->attributes;
    const Integers axes = resolve_axes(attributes.list("axes"), node_->inputs[0].type().shape);
    return emit(op, {input(0), list(axes)}, {{"keepdims", attributes.integer("keep_dims")}});
  }

  /// Python's `a % b` and `a // b`, of integers. A divisor of 0 is the runtime's affair.
  std::string whole_remainder(const std::string& a, const std::string& b) {
    return emit("Mod", {a, b});
  }
  std::string whole_quotient(const std::string& a, const std::string& b) {
    return emit("Div", {emit("Sub", {a, whole_remainder(a, b)}), b});
  }

  /// ONNX's remainder of floats has the sign of the dividend.
  std::string divided_down() {
    const bool is_remainder = node_->op == Op::remainder;
    const std::string a = input(0);
    const std::string b = input(1);
    if (node_->outputs[0].dtype != DType::f32)
      return is_remainder ? whole_remainder(a, b) : whole_quotient(a, b);
    const std::string rest = emit("Mod", {a, b}, {{"fmod", 1}});
    const std::string differ =
        emit("Less", {emit("Mul", {rest, emit("Sign", {b})}), constant(Tensor::scalar(0.0F))});
    if (is_remainder) return emit("Where", {differ, emit("Add", {rest, b}), rest});
    const std::string whole = emit("Round", {emit("Div", {emit("Sub", {a, rest}), b})});
    return emit("Sub", {whole, cast_to(differ, DType::f32)});
  }

  /// The node's attribute "sizes", as a list.
  std::string computed_sizes() {
    const auto combine = [&](SizeStep step, const std::string& a, const std::string& b) {
      switch (step) {
        case SizeStep::add: return emit("Add", {a, b});
        case SizeStep::subtract: return emit("Sub", {a, b});
        case SizeStep::multiply: return emit("Mul", {a, b});
        case SizeStep::divide: return whole_quotient(a, b);
        case SizeStep::remainder: return whole_remainder(a, b);
        case SizeStep::minimum: return emit("Min", {a, b});
        case SizeStep::maximum: return emit("Max", {a, b});
        default: return cast_to(emit("Less", {a, b}), DType::i64);
      }
    };
    const Strings sizes = run_size_code<std::string>(
        node_->attributes.list("sizes"), [&](std::int64_t number) { return list({number}); },
        [&](std::int64_t source, int axis) {
          return emit("Shape", {input(source)}, {{"start", axis}, {"end", axis + 1}});
        },
        combine);
    return emit("Concat", sizes, {{"axis", 0}});
  }

  /// ONNX's bytes wrap around, and Covey's saturate.
  std::string converted() {
    const DType from = node_->inputs[0].type().dtype;
    const DType to = node_->outputs[0].dtype;
    if (to != DType::u8 || from == DType::boolean) return cast_to(input(0), to);
    const auto bound = [&](int number) { return constant(Tensor::scalar(number).to(from)); };
    return cast_to(emit("Clip", {input(0), bound(0), bound(255)}), to);
  }

  std::string sorted_positions() {
    const std::string length = emit("Shape", {input(0)}, {{"start", -1}});
    const NodeAttributes order = {{"largest", node_->attributes.integer("descending")}};
    return cast_to(emit_several("TopK", {input(0), length}, order, 2)[1], DType::i32);
  }

  std::string one_hot() {
    std::vector<std::int32_t> classes(node_->attributes.integer("depth"));
    std::iota(classes.begin(), classes.end(), 0);
    return emit("Equal", {emit("Unsqueeze", {input(0), list({-1})}),
                          constant({{std::ssize(classes)}, classes})});
  }

  std::string refused() {
    unsupported_.insert(name_of_op(node_->op, node_->custom));
    return "";
  }

  std::string translated(const Node& node) {
    const Attributes& attributes = node.attributes;
    const auto one = [&] { return constant(Tensor::scalar(1.0F)); };
    const auto listed = [&](std::string_view name) { return list(attributes.list(name)); };
    const auto along_axis = [&](const char* op) {
      return emit(op, inputs(), {{"axis", attributes.integer("axis")}});
    };
    switch (node.op) {
      case Op::expm1: return emit("Sub", {emit("Exp", inputs()), one()});
      case Op::log1p: return emit("Log", {emit("Add", {input(0), one()})});
      case Op::cast: return converted();
      case Op::matmul: return emit("MatMul", {factor(0, "transpose_a"), factor(1, "transpose_b")});
      case Op::sum: return reduced("ReduceSum");
      case Op::max: return reduced("ReduceMax");
      case Op::min: return reduced("ReduceMin");
      case Op::argmax:
        return cast_to(emit(attributes.flag("smallest") ? "ArgMin" : "ArgMax", inputs(),
                            {{"axis", attributes.integer("axes")}, {"keepdims", 0}}),
                       DType::i32);
      case Op::element_count: return count();
      case Op::reshape:
      case Op::reshape_like:
      case Op::split_rows: return reshaped();
      case Op::floor_divide:
      case Op::remainder: return divided_down();
      case Op::size: return cast_to(emit("Squeeze", {computed_sizes()}), DType::i32);
      case Op::broadcast_sizes: return emit("Expand", {input(0), computed_sizes()});
      case Op::cumsum:
        return emit("CumSum", {input(0), constant(Tensor::scalar(attributes.integer("axis")))},
                    {{"reverse", attributes.integer("reverse")}});
      case Op::argsort: return sorted_positions();
      case Op::take_along: return emit("GatherElements", inputs(), {{"axis", -1}});
      case Op::require_32_bits:
      case Op::same_shape:
      case Op::stop_gradient: return input(0);
      case Op::broadcast_to: return emit("Expand", {input(0), listed("shape")});
      case Op::broadcast_like: return emit("Expand", {input(0), emit("Shape", {input(1)})});
      case Op::transpose: {
        Integers axes = attributes.list("axes");
        for (std::int64_t& axis : axes) axis = resolve_axis(axis, node.outputs[0].shape);
        return transposed(input(0), axes);
      }
      case Op::slice:
        return emit("Slice",
                    {input(0), listed("start"), listed("stop"), listed("axis"), listed("step")});
      case Op::pad: {
        Integers widths = attributes.list("before");
        std::ranges::copy(attributes.list("after"), std::back_inserter(widths));
        return emit("Pad", {input(0), list(widths), input(1)});
      }
      case Op::concat: return along_axis("Concat");
      case Op::gather: return along_axis("Gather");
      case Op::one_hot: return one_hot();
      case Op::positions: return positions(input(0));
      case Op::sequence_mask:
        return emit("Less", {positions(input(1)), emit("Unsqueeze", {input(0), list({1})})});
      case Op::conv2d: return window("Conv");
      case Op::conv2d_transpose: return window("ConvTranspose");
      case Op::max_pool: return window("MaxPool");
      case Op::average_pool: return window("AveragePool");
      default: break;
    }
    const auto alike = std::ranges::find(kAlike, node.op, &std::pair<std::string_view, Op>::second);
    return alike == kAlike.end() ? refused() : emit(std::string(alike->first), inputs());
  }

  const NamedTensors& weights_;
  const Evaluator evaluator_;
  /// The one that is being translated.
  const Node* node_ = nullptr;
  std::map<Edge, std::string> names_;
  std::set<std::string> unsupported_;
};

}  // namespace

formats::OnnxFile translate(const ModelGraph& model, const NamedTensors& weights) {
  return Translator(model, weights).take();
}

}  // namespace covey::onnx
