#include "runtime/session_state.h"

#include <algorithm>
#include <limits>

#include "base/device_memory.h"
#include "base/fail.h"
#include "base/integers.h"
#include "base/memory.h"
#include "base/quota.h"
#include "base/wording.h"

namespace covey {
namespace {

/// Initial values use a draw that no run reaches, so they are the same whenever they are made.
constexpr std::uint64_t kInitialDraw = std::numeric_limits<std::uint64_t>::max();

double bytes_of(const TensorType& type) { return static_cast<double>(type.byte_size()); }

/// A GPU needs copies of what the CPU reads where it lies.
double copied_bytes(const Binding& binding) {
  double bytes = 0;
  for (std::size_t i = 0; i < binding.arguments.size(); ++i) {
    const Node* node = binding.arguments[i].node;
    if (node == nullptr || node->op != Op::variable)
      bytes += bytes_of(binding.program.values[binding.program.arguments[i]]);
  }
  return bytes;
}

/// Puts a run's constants into their slots. On a GPU the large ones are shared with other runs, and
/// the many small ones go over in one piece.
void place_constants(const Binding& binding, const Environment& environment, PreparedRun& run) {
  constexpr std::size_t kMostPackedBytes = 1024;
  const Device device = environment.backend->device();
  std::vector<std::byte> packed;
  std::map<std::size_t, std::size_t> offsets;
  for (std::size_t slot = 0; slot < binding.arguments.size(); ++slot) {
    const auto& [node, constant, output] = binding.arguments[slot];
    if (node != nullptr) continue;
    if (constant.device() != device && constant.byte_size() <= kMostPackedBytes) {
      offsets[slot] = packed.size();
      packed.insert(packed.end(), constant.bytes(), constant.bytes() + constant.byte_size());
      packed.resize(round_up(packed.size(), kAlignment));
      continue;
    }
    run.constants.push_back(constant.device() == device
                                ? std::make_shared<const Tensor>(constant)
                                : environment.caches->copies.copy_on(device, constant));
    run.slots[slot] = run.constants.back()->address();
  }
  if (offsets.empty()) return;
  run.constants.push_back(std::make_shared<const Tensor>(
      Tensor::borrow(DType::u8, {std::ssize(packed)}, packed.data()).to(device)));
  for (const auto& [slot, offset] : offsets)
    run.slots[slot] = run.constants.back()->address() + offset;
}

}  // namespace

std::vector<Tensor> PreparedRun::allocate_outputs(const Device& device) const {
  std::vector<Tensor> outputs;
  outputs.reserve(output_types.size());
  for (const TensorType& type : output_types)
    outputs.push_back(Tensor::uninitialized(type.dtype, type.shape, device));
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

double run_bytes(const GraphState& graph, const Binding& binding, const Environment& environment,
                 const CompileOptions& options) {
  const Program& program = binding.program;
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
      environment.plan_for(program, options)->workspace_bytes(environment.workers));
  for (const ValueId result : program.results) bytes += bytes_of(program.values[result]);
  if (environment.backend->device() != Device::cpu()) bytes += copied_bytes(binding);
  check_memory(subject, variables + bytes, environment.memory_limit);
  return bytes;
}

SessionState::SessionState(Graph graph, std::int64_t seed, Environment environment,
                           const NamedTensors& weights)
    : graph_(std::move(graph)),
      seed_(static_cast<std::uint64_t>(seed)),
      environment_(std::move(environment)) {
  for (const auto& [name, tensor] : weights) {
    const Node* variable = graph_.state().find_variable(name);
    SharedWeight& shared = shared_[variable] = {tensor, nullptr};
    if (tensor.device() != device())
      shared.on_device = environment_.caches->copies.copy_on(device(), tensor);
    values_[variable] = shared.on_device ? shared.on_device->reshape(tensor.shape()) : tensor;
  }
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

Tensor SessionState::read(const Node& variable) const {
  const auto shared = shared_.find(&variable);
  return shared != shared_.end() ? shared->second.original : value_of(variable).to(Device::cpu());
}

Tensor SessionState::copy_of(const Node& variable) const {
  const Tensor& value = value_of(variable);
  return is_on_host(value) ? value.clone() : value.to(Device::cpu());
}

void SessionState::assign(const Node& variable, const Tensor& value) {
  if (shared_.contains(&variable)) return;
  const auto found = values_.find(&variable);
  const Tensor own = found != values_.end()
                         ? found->second
                         : Tensor::uninitialized(value.dtype(), value.shape(), device());
  copy_elements(value, own);
  values_.try_emplace(&variable, own);
}

void SessionState::initialize(const std::vector<const Node*>& variables,
                              const std::vector<FedInput>& inputs, const Pool& pool) {
  if (variables.empty()) return;
  Signature signature{.uninitialized = {variables.begin(), variables.end()}};
  for (const Node* variable : variables) signature.outputs.push_back({variable});
  const std::vector<Tensor> converted = signature.feed(graph_.state(), inputs);
  PreparedRun prepared = prepare(signature);
  std::vector<Tensor> values = prepared.allocate_outputs(device());
  invoke(prepared, converted, values, kInitialDraw, {*environment_.backend->stream(), pool});
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!values_.try_emplace(variables[i], values[i]).second) assign(*variables[i], values[i]);
  }
}

PreparedRun SessionState::prepare(const Signature& signature, const CompileOptions& options) {
  // First weights are the same in every precision.
  Binding binding =
      bind_shapes(signature, *environment_.backend,
                  signature.uninitialized.empty() ? environment_.precision : Precision::f32);
  const Program& program = binding.program;
  // The results of initialising are the variables themselves, which must not count twice.
  if (signature.uninitialized.empty()) {
    run_bytes(graph_.state(), binding, environment_, options);
  } else {
    variable_bytes(graph_.state(), environment_.memory_limit);
  }

  PreparedRun prepared{
      .plan = environment_.plan_for(program, options),
      .slots = std::vector<std::byte*>(program.arguments.size() + program.results.size()),
      .input_slots = std::vector(signature.inputs.size(), -1),
      .custom_ops = std::move(binding.custom_ops),
      .draws = binding.draws};
  place_constants(binding, environment_, prepared);
  for (int slot = 0; slot < std::ssize(binding.arguments); ++slot) {
    const Node* node = binding.arguments[slot].node;
    if (node == nullptr) continue;
    if (node->op == Op::variable) {
      prepared.slots[slot] = value_of(*node).address();
    } else {
      const auto input = std::ranges::find_if(signature.inputs, [&](const Signature::Input& fed) {
        return fed.node == node && fed.output == binding.arguments[slot].output;
      });
      prepared.input_slots[input - signature.inputs.begin()] = slot;
    }
  }
  for (const ValueId result : program.results)
    prepared.output_types.push_back(program.values[result]);
  return prepared;
}

void SessionState::run(PreparedRun& prepared, std::span<const Tensor> inputs,
                       std::span<Tensor> outputs, const RunResources& resources) {
  invoke(prepared, inputs, outputs, draws_, resources);
  count_steps(prepared, 1);
}

Invocation SessionState::invocation(PreparedRun& prepared, std::span<Tensor> outputs) const {
  std::ranges::transform(outputs, std::span(prepared.slots).last(outputs.size()).begin(),
                         &Tensor::address);
  return {prepared.slots, seed_, draws_, prepared.custom_ops};
}

void SessionState::invoke(PreparedRun& prepared, std::span<const Tensor> inputs,
                          std::span<Tensor> outputs, std::uint64_t draw,
                          const RunResources& resources) const {
  std::vector<Tensor> fetched;
  prepared.host_inputs.assign(inputs.size(), nullptr);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const int slot = prepared.input_slots[i];
    if (slot < 0) continue;
    const Tensor& input = inputs[i];
    if (is_on_host(input)) {
      prepared.host_inputs[i] = input.address();
    } else if (input.device() == device() &&
               reinterpret_cast<std::uintptr_t>(input.address()) % kAlignment == 0) {
      prepared.slots[slot] = input.address();
    } else {
      prepared.host_inputs[i] = fetched.emplace_back(input.to(Device::cpu())).address();
    }
  }
  Invocation own = invocation(prepared, outputs);
  own.draw = draw;
  const Work work{.plan = prepared.plan,
                  .trials = {&own, 1},
                  .pool = resources.pool,
                  .input_slots = prepared.input_slots,
                  .inputs = prepared.host_inputs,
                  .keeps_results_on_device = !outputs.empty() && !is_on_host(outputs[0]),
                  .observers = resources.observers,
                  .on_progress = resources.on_progress};
  resources.stream.start(work);
  if (const std::exception_ptr error = resources.stream.finish()[0].error)
    std::rethrow_exception(error);
  resources.stream.load_results(0, 0);
}

}  // namespace covey
