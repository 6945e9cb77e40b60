#include "runtime/connections.h"

#include <algorithm>
#include <utility>

#include "base/axis.h"
#include "base/fail.h"
#include "base/wording.h"
#include "data/batch_stream.h"
#include "data/sample_reader.h"
#include "runtime/binding.h"

namespace covey {
namespace {

void check_input(const GraphState& graph, const Value& input, const std::string& name,
                 const BatchStream& stream) {
  const Node& node = *graph.edge(input).node;
  if (node.op != Op::input)
    fail<ArgumentError>("only a graph's inputs can be connected, not a {}",
                        definition_of(node.op).name);
  const auto field = std::ranges::find(stream.fields(), name, &data::Field::name);
  if (field == stream.fields().end()) {
    fail<ArgumentError>("{} has no field \"{}\", only {}", stream.name(), name,
                        data::describe_fields(stream.fields()));
  }
  if (!compatible(input.shape(), Shape{kAny}.joined(field->shape))) {
    fail<ShapeError>("input \"{}\" has shape {}, but {} gives batches of {}", node.label,
                     input.shape(), stream.name(), data::describe_fields({*field}));
  }
}

}  // namespace

Connections::Batches::~Batches() {
  if (taken_.empty()) return;
  const std::scoped_lock lock(connections_.mutex_);
  for (auto& [link, batch] : taken_) link->held.push_front(std::move(batch));
}

bool Connections::Batches::has(const Node& input) const {
  return std::ranges::any_of(
      inputs_, [&](const FedInput& fed) { return edge_of(fed.input).node == &input; });
}

void Connections::Batches::take_for(const Node& input, const Deadline& deadline) {
  const std::shared_ptr<Link> link = has(input) ? nullptr : connections_.link_of(input);
  if (!link) return;
  std::optional<NamedTensors> batch;
  if (const std::scoped_lock lock(connections_.mutex_); !link->held.empty()) {
    batch = std::move(link->held.front());
    link->held.pop_front();
  }
  BatchStream& stream = *link->connection.iterator.stream();
  if (!batch) batch = stream.next(deadline);
  if (!batch)
    fail<EndOfDataError>("input \"{}\" comes from {}, which has ended", input.label, stream.name());
  for (const auto& [name, value] : link->connection.inputs) {
    const Node& node = *edge_of(value).node;
    if (!has(node) && connections_.link_of(node) == link)
      inputs_.push_back({value, batch->at(name)});
  }
  taken_.emplace_back(link, std::move(*batch));
}

void Connections::connect(const Connection& connection) {
  for (const auto& [name, input] : connection.inputs)
    check_input(graph_.state(), input, name, *connection.iterator.stream());
  const auto link = std::make_shared<Link>(Link{connection});
  // Dropping an iterator may wait for its thread, which is not to be done under the lock.
  std::vector<std::shared_ptr<Link>> replaced;
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, input] : connection.inputs)
    replaced.push_back(std::exchange(links_[edge_of(input).node], link));
}

std::shared_ptr<Connections::Link> Connections::link_of(const Node& input) const {
  const std::scoped_lock lock(mutex_);
  const auto found = links_.find(&input);
  return found == links_.end() ? nullptr : found->second;
}

std::vector<const Node*> Connections::inputs_for(const RunRequest& request) {
  const std::scoped_lock lock(mutex_);
  if (links_.empty()) return {};
  Signature signature;
  signature.add_request(graph_.state(), request);
  return needs_.find_or_make(signature.key(), [&] { return needed_leaves(signature, Op::input); });
}

void check_push(const Push& push) {
  push.queue.stream()->require_all_fields(keys_of(push.values));
  const auto fits = [](std::int64_t size, std::int64_t wanted) {
    return wanted == kAny || size == wanted;
  };
  for (const data::Field& field : push.queue.fields()) {
    const Value& value = push.values.at(field.name);
    if (value.dtype() != field.dtype ||
        !std::ranges::equal(value.shape(), Shape{kAny}.joined(field.shape), fits)) {
      fail<ShapeError>("a queue takes batches of {}, but is to be pushed {} {}",
                       data::describe_fields({field}), value.dtype(), value.shape());
    }
  }
}

}  // namespace covey
