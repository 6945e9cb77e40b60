#include "runtime/runner.h"

#include "runtime/connections.h"

namespace covey {

std::vector<Tensor> Runner::run(const RunRequest& request, const std::vector<FedInput>& inputs,
                                const Pool& pool, const Instruments& instruments) {
  const GraphState& graph = state_.graph().state();
  Signature signature;
  signature.add_request(graph, request);
  const std::vector<Tensor> converted = signature.feed(graph, inputs);
  std::vector<std::int64_t> key = signature.key();
  key.push_back(instruments.compile.key());

  PreparedRun& prepared =
      prepared_.find_or_make(key, [&] { return state_.prepare(signature, instruments.compile); });
  check_rows(request.pushes, std::span(prepared.output_types).subspan(request.outputs.size()));
  std::vector<Tensor> outputs = prepared.allocate_outputs();
  if (!stream_) stream_ = state_.environment().backend->stream();
  state_.run(prepared, converted, outputs, {*stream_, pool, instruments.observers});
  return outputs;
}

}  // namespace covey
