#include "covey/graph.h"

#include "base/fail.h"
#include "graph/graph_state.h"
#include "graph/ops/rules.h"

namespace covey {

DType Value::dtype() const { return edge_of(*this).type().dtype; }

const Shape& Value::shape() const { return edge_of(*this).type().shape; }

Graph Value::graph() const { return Graph(GraphState::of(*this).shared_from_this()); }

const std::string& Variable::name() const { return GraphState::of(*this).node_of(*this).label; }

bool Variable::trainable() const { return edge_of(*this).node->role == Role::trainable; }

bool Variable::local() const { return !is_saved(GraphState::of(*this).node_of(*this).role); }

Graph::Graph() : state_(std::make_shared<GraphState>()) {}

Graph::Graph(std::shared_ptr<GraphState> state) : state_(std::move(state)) {}

Value Graph::input(std::string_view name, DType dtype, const Shape& shape) const {
  if (name.empty()) fail<ArgumentError>("an input needs a name");
  if (dtype != graph_dtype(dtype)) {
    fail<ShapeError>(
        "input \"{}\": graphs do not hold {}; declare it as {}, and {} tensors are "
        "converted when they are fed",
        name, dtype, graph_dtype(dtype), dtype);
  }
  if (!state_->building().input_names.emplace(name).second)
    fail<ArgumentError>("the graph already has an input named \"{}\"; choose another name", name);
  return state_->add_input(std::string(name), {dtype, shape});
}

Value Graph::constant(const Tensor& tensor) const {
  const DType dtype = graph_dtype(tensor.dtype());
  Tensor copy = dtype == tensor.dtype() ? tensor.clone() : tensor.to(dtype);
  return state_->value({&state_->add(
      {.op = Op::constant, .outputs = {{dtype, tensor.shape()}}, .constant = std::move(copy)})});
}

Value Graph::constant(double number, DType dtype) const {
  try {
    return constant(Tensor::scalar(number).to(dtype));
  } catch (const DataError&) {
    fail<ShapeError>("{} is not a value of type {}; cast to f32 first", number, dtype);
  }
}

Scope Graph::scope() const { return Scope(state_); }

Scope Graph::scope(std::string_view name) const { return scope() / name; }

}  // namespace covey
