#include "runtime/session_core.h"

#include <algorithm>
#include <list>
#include <typeinfo>

#include "base/fail.h"
#include "base/workers.h"
#include "data/batch_queue.h"

namespace covey::detail {

SessionCore::Access::Access(SessionCore& core, const Deadline& deadline)
    : lock_(core.fair_mutex_, deadline), state_(core.runner_.state()) {
  if (!state_.pending().empty()) Initialization(state_, {}).run({}, core.pool_);
}

SessionCore::SessionCore(const Graph& graph, const SessionOptions& options,
                         std::shared_ptr<Caches> caches, const NamedTensors& shared)
    : graph_(graph),
      pool_(resolve_pool(options.pool, "threads", options.threads)),
      backend_(backend_of(options.device.value_or(Device::cpu()))),
      precision_(options.precision.value_or(Precision::f32)),
      seed_(options.seed.value_or(0)),
      memory_limit_(resolve_memory_limit(*backend_, options.memory_limit, options.memory_share)),
      on_warning_(options.on_warning),
      wait_(options.wait),
      target_(options.target),
      connections_(graph),
      runner_({graph,
               seed_,
               {memory_limit_, pool_.workers(), backend_, std::move(caches), precision_},
               shared},
              SessionShards::make(options)) {
  if (const std::string note = backend_->require(precision_); !note.empty() && on_warning_)
    on_warning_(note);
  for (const Connection& connection : options.connections) connections_.connect(connection);
  restore(options.start_from, {});
  initialize({}, {}, deadline({}));
}

void SessionCore::initialize(const Initialization::Extent& extent,
                             const std::vector<FedInput>& inputs, const Deadline& deadline) {
  std::optional<FairLock> lock(std::in_place, fair_mutex_, deadline);
  const std::vector<const Node*>& again = extent.again;
  if (again.empty() && runner_.state().pending().empty()) return;
  const std::vector<Initialization::Need> needs = Initialization(runner_.state(), extent).needs();
  Connections::Batches batches(connections_, inputs);
  std::vector<std::string> warnings;
  for (const auto& [variable, input] : needs) {
    if (batches.has(*input)) continue;
    const auto link = connections_.link_of(*input);
    if (!link && std::ranges::find(again, variable) != again.end()) {
      fail<ArgumentError>("resetting {} needs the input \"{}\", which was not fed", variable->label,
                          input->label);
    }
    if (!link || !warned_.emplace(variable, input).second) continue;
    warnings.push_back(fmt::format(
        "the initializer of {} depends on the input \"{}\", which comes from {}; initialising "
        "blocks until that has a batch",
        variable->label, input->label, link->stream->name()));
  }

  lock.reset();
  if (on_warning_) std::ranges::for_each(warnings, on_warning_);
  for (const Initialization::Need& need : needs) batches.take_for(*need.input, deadline);
  lock.emplace(fair_mutex_, deadline);
  runner_.note_new_weights();
  // Made anew, since another thread may have done some of it meanwhile.
  Initialization(runner_.state(), extent).run(batches.inputs(), pool_);
}

void SessionCore::initialize_for(const RunRequest& request, const std::vector<FedInput>& inputs,
                                 const Deadline& deadline) {
  if (const FairLock lock(fair_mutex_, deadline); runner_.state().pending().empty()) return;
  Signature run;
  run.add_request(graph_.state(), request);
  run.feed(graph_.state(), inputs);
  // A run that is going to be refused must not decide any variable's first value.
  for (const Node* input : needed_leaves(run, Op::input)) {
    if (!connections_.link_of(*input)) run.require_fed(*input);
  }
  initialize({run}, inputs, deadline);
}

std::vector<Tensor> SessionCore::run(const RunRequest& request, const std::vector<FedInput>& inputs,
                                     const Deadline& deadline, const Instruments& instruments) {
  check_pushes(request.pushes);
  initialize_for(request, inputs, deadline);
  Connections::Batches batches(connections_, inputs);
  for (const Node* input : connections_.inputs_for(request)) batches.take_for(*input, deadline);
  std::list<BatchQueue::Place> places;
  for (const Push& push : request.pushes) places.emplace_back(push.queue.state(), deadline);

  const FairLock lock(fair_mutex_, deadline);
  std::vector<Tensor> results;
  try {
    results = runner_.run(request, batches.inputs(), pool_, instruments, deadline);
  } catch (const std::exception& error) {
    // A batch that may be to blame is not offered again. One is not to blame for a wrong call.
    if (typeid(error) != typeid(ArgumentError)) batches.consume();
    throw;
  }
  batches.consume();
  auto next = results.begin() + std::ssize(request.outputs);
  for (const Push& push : request.pushes) {
    NamedTensors batch;
    for (const auto& [name, value] : push.values) batch[name] = std::move(*next++);
    places.front().fill(std::move(batch));
    places.pop_front();
  }
  results.resize(request.outputs.size());
  return results;
}

void SessionCore::set(const Node& variable, const Tensor& value) {
  const Access state(*this);
  state->assign(variable, value);
  runner_.note_new_weights();
}

RestoreReport SessionCore::restore(const Weights& weights, const RestoreOptions& options) {
  Restoration restoration = match_weights(weights, graph_.state(), options);
  if (!restoration.values.empty()) variable_bytes(graph_.state(), memory_limit_);
  const FairLock lock(fair_mutex_, deadline({}));
  for (const auto& [variable, value] : restoration.values) runner_.state().assign(*variable, value);
  runner_.note_new_weights();
  if (restoration.draws) runner_.state().set_draws(*restoration.draws);
  return std::move(restoration.report);
}

}  // namespace covey::detail
