#include "runtime/runner.h"

#include "base/fail.h"
#include "runtime/connections.h"

namespace covey {

std::vector<Tensor> Runner::run(const RunRequest& request, const std::vector<FedInput>& inputs,
                                const Pool& pool, const Instruments& instruments,
                                const Deadline& deadline) {
  const GraphState& graph = state_.graph().state();
  Signature signature;
  signature.add_request(graph, request);
  const bool updates_from_batch =
      shards_ && !signature.assignments.empty() &&
      std::ranges::any_of(inputs, [](const FedInput& fed) { return fed.input.shape().rank() > 0; });
  std::vector<Tensor> converted;
  const auto feed = [&] { converted = signature.feed(graph, inputs); };
  updates_from_batch ? shards_->check_for_all(feed, deadline) : feed();
  if (!stream_) stream_ = state_.environment().backend->stream();
  if (updates_from_batch) {
    if (!request.pushes.empty())
      fail<ArgumentError>("with shards, a run that updates cannot push too");
    return shards_->run(signature, converted, state_, instruments.compile,
                        {*stream_, pool, instruments.observers}, deadline);
  }
  if (!signature.assignments.empty()) note_new_weights();
  std::vector<std::int64_t> key = signature.key();
  key.push_back(instruments.compile.key());

  PreparedRun& prepared =
      prepared_.find_or_make(key, [&] { return state_.prepare(signature, instruments.compile); });
  check_rows(request.pushes, std::span(prepared.output_types).subspan(request.outputs.size()));
  std::vector<Tensor> outputs = prepared.allocate_outputs();
  state_.run(prepared, converted, outputs, {*stream_, pool, instruments.observers});
  return outputs;
}

}  // namespace covey
