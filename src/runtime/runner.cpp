#include "runtime/runner.h"

#include "base/fail.h"

namespace covey {
namespace {

/// Numbers that are equal for two signatures of one graph exactly when those are.
std::vector<std::int64_t> key_of(const Signature& signature) {
  std::vector<std::int64_t> key = {std::ssize(signature.outputs),
                                   std::ssize(signature.assignments)};
  for (const Edge output : signature.outputs)
    key.insert(key.end(), {output.node->id, output.output});
  for (const auto& [variable, value] : signature.assignments) {
    key.insert(key.end(), {variable->id, value.node->id, value.output});
  }
  for (const auto& [node, shape] : signature.inputs) {
    key.push_back(node->id);
    key.insert(key.end(), shape.begin(), shape.end());
  }
  return key;
}

}  // namespace

SessionState& Runner::state(const Pool& pool) {
  state_.initialize({workspace_, pool});
  return state_;
}

std::vector<Tensor> Runner::run(const RunRequest& request, const std::vector<FedInput>& inputs,
                                const Pool& pool) {
  const GraphState& graph = state(pool).graph().state();
  Signature signature;
  for (const Value& output : request.outputs) signature.add_output(graph, output);
  for (const Update& update : request.updates) signature.add_update(graph, update);
  std::vector<Tensor> converted;
  std::vector<const std::byte*> memory;
  for (const FedInput& fed : inputs) {
    signature.add_input(graph, fed.input, fed.tensor.shape());
    converted.push_back(at_place(signature.inputs.back().node->label,
                                 [&] { return fed.tensor.to(fed.input.dtype()); }));
    memory.push_back(converted.back().bytes());
  }

  PreparedRun& prepared =
      prepared_.find_or_make(key_of(signature), [&] { return state_.prepare(signature); });
  std::vector<Tensor> outputs = prepared.allocate_outputs();
  state_.run(prepared, memory, outputs, {workspace_, pool});
  return outputs;
}

}  // namespace covey
