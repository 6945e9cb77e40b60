#include "covey/session.h"

#include "base/fail.h"
#include "base/file.h"
#include "runtime/session_core.h"

namespace covey {
namespace {

NamedTensors saved_values(const SessionState& state) {
  NamedTensors values;
  for (const Node* variable : state.graph().state().variables()) {
    if (is_saved(variable->role)) values[variable->label] = state.copy_of(*variable);
  }
  return values;
}

}  // namespace

Session::Session(const Graph& graph, const SessionOptions& options)
    : Session(std::make_shared<SessionCore>(graph, options, std::make_shared<Caches>()),
              std::make_shared<Instruments>()) {}

Session::Session(std::shared_ptr<SessionCore> core, std::shared_ptr<const Instruments> instruments)
    : core_(std::move(core)), instruments_(std::move(instruments)) {}

Graph Session::graph() const { return core_->graph(); }
std::int64_t Session::seed() const { return core_->seed(); }
Pool Session::pool() const { return core_->pool(); }
Device Session::device() const { return core_->device(); }
Precision Session::precision() const { return core_->precision(); }
std::optional<ProcessGroup> Session::target() const { return core_->target(); }
std::int64_t Session::memory_limit() const { return core_->memory_limit(); }

std::vector<Tensor> Session::run(const RunRequest& request, const std::vector<FedInput>& inputs,
                                 const WaitOptions& wait) const {
  return core_->run(request, inputs, core_->deadline(wait), *instruments_);
}

void Session::connect(const NamedValues& inputs, const data::Iterator& iterator) const {
  core_->connections().connect({inputs, iterator});
}

void Session::initialize(const std::vector<FedInput>& inputs, const WaitOptions& wait) const {
  const Deadline deadline = core_->deadline(wait);
  core_->initialize({}, inputs, deadline);
  const SessionCore::Access state(*core_, deadline);
  for (const Node* left : state->pending()) state->value_of(*left);  // Says what it lacks.
}

void Session::reset(const std::vector<Variable>& variables, const std::vector<FedInput>& inputs,
                    const WaitOptions& wait) const {
  std::vector<const Node*> nodes;
  nodes.reserve(variables.size());
  for (const Variable& variable : variables) nodes.push_back(&graph().state().node_of(variable));
  core_->initialize({Signature(), nodes}, inputs, core_->deadline(wait));
}

Tensor Session::get(const Variable& variable) const {
  const Node& node = graph().state().node_of(variable);
  core_->initialize({Signature{.outputs = {{&node}}}}, {}, core_->deadline({}));
  return SessionCore::Access(*core_)->copy_of(node);
}

void Session::set(const Variable& variable, const Tensor& value) const {
  if (value.shape() != variable.shape()) {
    fail<ShapeError>("{} has shape {}, but was given {}", variable.name(), variable.shape(),
                     value.shape());
  }
  const Tensor converted = at_place(variable.name(), [&] { return value.to(variable.dtype()); });
  core_->set(graph().state().node_of(variable), converted);
}

NamedTensors Session::weights() const {
  core_->initialize({}, {}, core_->deadline({}));
  return saved_values(*SessionCore::Access(*core_));
}

void Session::save(const std::filesystem::path& path) const {
  core_->initialize({}, {}, core_->deadline({}));
  const std::string contents = [&] {
    const SessionCore::Access state(*core_);
    return encode_session(saved_values(*state), state->draws());
  }();
  write_file(path, contents);
}

RestoreReport Session::restore(const Weights& weights, const RestoreOptions& options) const {
  return core_->restore(weights, options);
}

}  // namespace covey
