#include "runtime/session_state.h"

#include <algorithm>
#include <limits>

#include "base/fail.h"
#include "base/quota.h"
#include "base/wording.h"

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

std::vector<const std::byte*> memory_of(const std::vector<Tensor>& tensors) {
  std::vector<const std::byte*> memory(tensors.size());
  std::ranges::transform(tensors, memory.begin(), &Tensor::bytes);
  return memory;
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

double run_bytes(const GraphState& graph, const Program& program, const Environment& environment,
                 const CompileOptions& options) {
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
      environment.plans->plan_for(program, options)->workspace_bytes(environment.workers));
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

const std::vector<const Node*>& SessionState::pending() {
  for (const Node* added : graph_.state().variables(known_)) {
    pending_.push_back(added);
    ++known_;
  }
  std::erase_if(pending_, [&](const Node* variable) { return values_.contains(variable); });
  return pending_;
}

const Tensor& SessionState::value_of(const Node& variable) const {
  const auto found = values_.find(&variable);
  if (found != values_.end()) return found->second;
  Signature signature{.outputs = {{&variable}}};
  for (const Node* each : graph_.state().variables()) {
    if (!values_.contains(each)) signature.uninitialized.insert(each);
  }
  std::vector<std::string> inputs;
  for (const Node* input : needed_leaves(signature, Op::input)) inputs.push_back(input->label);
  fail<ArgumentError>(
      "{} has no value yet: its initializer needs the input \"{}\"; feed that to a run, or to "
      "initialize",
      variable.label, join(inputs, "\" and \""));
}

void SessionState::assign(const Node& variable, const Tensor& value) {
  if (const auto found = values_.find(&variable); found != values_.end()) {
    if (value.bytes() != found->second.bytes())
      std::copy_n(value.bytes(), value.byte_size(), found->second.mutable_bytes());
  } else {
    values_[&variable] = value.clone();
  }
}

void SessionState::initialize(const std::vector<const Node*>& variables,
                              const std::vector<FedInput>& inputs, const Pool& pool) {
  if (variables.empty()) return;
  Signature signature{.uninitialized = {variables.begin(), variables.end()}};
  for (const Node* variable : variables) signature.outputs.push_back({variable});
  const std::vector<Tensor> converted = signature.feed(graph_.state(), inputs);
  PreparedRun prepared = prepare(signature);
  std::vector<Tensor> values = prepared.allocate_outputs();
  Workspace workspace;
  invoke(prepared, memory_of(converted), values, kInitialDraw, {workspace, pool});
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!values_.try_emplace(variables[i], values[i]).second) assign(*variables[i], values[i]);
  }
}

PreparedRun SessionState::prepare(const Signature& signature, const CompileOptions& options) {
  Binding binding = bind_shapes(signature);
  const Program& program = binding.program;
  // The results of initialising are the variables themselves, which must not count twice.
  if (signature.uninitialized.empty()) {
    run_bytes(graph_.state(), program, environment_, options);
  } else {
    variable_bytes(graph_.state(), environment_.memory_limit);
  }

  PreparedRun prepared{.plan = environment_.plans->plan_for(program, options),
                       .input_slots = std::vector(signature.inputs.size(), -1),
                       .custom_ops = std::move(binding.custom_ops),
                       .draws = binding.draws};
  for (auto& [node, constant] : binding.arguments) {
    std::byte* memory = nullptr;
    if (node == nullptr) {
      memory = prepared.constants.emplace_back(std::move(constant)).mutable_bytes();
    } else if (node->op == Op::variable) {
      memory = Tensor(value_of(*node)).mutable_bytes();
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
  invoke(prepared, inputs, outputs, draws_, loan);
  if (prepared.draws) ++draws_;
}

void SessionState::invoke(PreparedRun& prepared, std::span<const std::byte* const> inputs,
                          std::span<Tensor> outputs, std::uint64_t draw, const Loan& loan) const {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (const int slot = prepared.input_slots[i]; slot >= 0)
      prepared.slots[slot] = const_cast<std::byte*>(inputs[i]);
  }
  std::ranges::transform(outputs, std::span(prepared.slots).last(outputs.size()).begin(),
                         &Tensor::mutable_bytes);
  prepared.plan->run({prepared.slots, seed_, draw, loan.workspace, loan.pool, prepared.custom_ops,
                      loan.observers});
}

}  // namespace covey
