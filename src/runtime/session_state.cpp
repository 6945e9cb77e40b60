#include "runtime/session_state.h"

#include <algorithm>
#include <limits>

#include "base/fail.h"
#include "base/quota.h"

namespace covey {
namespace {

/// Initial values use a draw that no run reaches, so they are the same whenever they are made.
constexpr std::uint64_t kInitialDraw = std::numeric_limits<std::uint64_t>::max();

double bytes_of(const TensorType& type) { return static_cast<double>(type.byte_size()); }

}  // namespace

std::vector<Tensor> PreparedRun::allocate_outputs() const {
  std::vector<Tensor> outputs;
  outputs.reserve(output_types.size());
  for (const TensorType& type : output_types)
    outputs.push_back(Tensor::uninitialized(type.dtype, type.shape));
  return outputs;
}

double variable_bytes(const GraphState& graph, std::int64_t memory_limit) {
  double total = 0;
  const Node* largest = nullptr;
  for (const Node* variable : graph.variables()) {
    total += bytes_of(variable->outputs[0]);
    if (largest == nullptr || bytes_of(variable->outputs[0]) > bytes_of(largest->outputs[0]))
      largest = variable;
  }
  if (largest != nullptr) {
    check_memory(fmt::format("the model, whose largest variable is {} with shape {},",
                             largest->label, largest->outputs[0].shape),
                 total, memory_limit);
  }
  return total;
}

double run_bytes(const GraphState& graph, const Program& program, const Environment& environment) {
  const double variables = variable_bytes(graph, environment.memory_limit);
  std::string subject = "the run";
  double largest = 0;
  for (const Instruction& instruction : program.instructions) {
    const TensorType& type = program.values[instruction.outputs[0]];
    if (bytes_of(type) <= largest) continue;
    largest = bytes_of(type);
    subject = fmt::format("the run, whose largest value has shape {}{}{},", type.shape,
                          instruction.label.empty() ? "" : " in ", instruction.label);
  }
  // Before compiling too, so that kernels are never asked for absurd sizes.
  check_memory(subject, largest, environment.memory_limit);
  auto bytes = static_cast<double>(
      environment.plans->plan_for(program)->workspace_bytes(environment.workers));
  for (const ValueId result : program.results) bytes += bytes_of(program.values[result]);
  check_memory(subject, variables + bytes, environment.memory_limit);
  return bytes;
}

SessionState::SessionState(Graph graph, std::int64_t seed, Environment environment,
                           const NamedTensors& weights)
    : graph_(std::move(graph)),
      seed_(static_cast<std::uint64_t>(seed)),
      environment_(std::move(environment)) {
  for (const auto& [name, tensor] : weights) values_[graph_.state().find_variable(name)] = tensor;
}

void SessionState::initialize(const Loan& loan) {
  const std::vector<const Node*> added = graph_.state().variables(initialized_);
  Signature signature;
  for (const Node* variable : added) {
    if (values_.contains(variable)) continue;
    signature.outputs.push_back({variable});
    signature.uninitialized.insert(variable);
  }
  if (!signature.outputs.empty()) {
    PreparedRun prepared = prepare(signature);
    std::vector<Tensor> values = prepared.allocate_outputs();
    invoke(prepared, values, kInitialDraw, loan);
    for (std::size_t i = 0; i < values.size(); ++i) values_[signature.outputs[i].node] = values[i];
  }
  initialized_ += added.size();
}

const Tensor& SessionState::value_of(const Variable& variable) const {
  return values_.at(graph_.state().edge(variable).node);
}

PreparedRun SessionState::prepare(const Signature& signature) {
  Binding binding = bind_shapes(signature);
  const Program& program = binding.program;
  // The results of initialising are the variables themselves, which must not count twice.
  if (signature.uninitialized.empty()) {
    run_bytes(graph_.state(), program, environment_);
  } else {
    variable_bytes(graph_.state(), environment_.memory_limit);
  }

  PreparedRun prepared{.plan = environment_.plans->plan_for(program),
                       .input_slots = std::vector(signature.inputs.size(), -1),
                       .draws = binding.draws};
  for (auto& [node, constant] : binding.arguments) {
    std::byte* memory = nullptr;
    if (node == nullptr) {
      memory = prepared.constants.emplace_back(std::move(constant)).mutable_bytes();
    } else if (node->op == Op::variable) {
      memory = values_.at(node).mutable_bytes();
    } else {
      const auto input = std::ranges::find(signature.inputs, node, &Signature::Input::node);
      prepared.input_slots[input - signature.inputs.begin()] =
          static_cast<int>(prepared.slots.size());
    }
    prepared.slots.push_back(memory);
  }
  for (const ValueId result : program.results)
    prepared.output_types.push_back(program.values[result]);
  prepared.slots.resize(prepared.slots.size() + program.results.size());
  return prepared;
}

void SessionState::run(PreparedRun& prepared, std::span<const std::byte* const> inputs,
                       std::span<Tensor> outputs, const Loan& loan) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (const int slot = prepared.input_slots[i]; slot >= 0)
      prepared.slots[slot] = const_cast<std::byte*>(inputs[i]);
  }
  invoke(prepared, outputs, draws_, loan);
  if (prepared.draws) ++draws_;
}

void SessionState::invoke(PreparedRun& prepared, std::span<Tensor> outputs, std::uint64_t draw,
                          const Loan& loan) const {
  std::ranges::transform(outputs, std::span(prepared.slots).last(outputs.size()).begin(),
                         &Tensor::mutable_bytes);
  prepared.plan->run({prepared.slots, seed_, draw, loan.workspace, loan.pool});
}

}  // namespace covey
