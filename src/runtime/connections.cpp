#include "runtime/connections.h"

#include <algorithm>
#include <utility>

#include "base/axis.h"
#include "base/fail.h"
#include "base/wording.h"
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

void check_fields(const Push& push) {
  push.queue.stream()->require_all_fields(keys_of(push.values));
  const auto fits = [](std::int64_t size, std::int64_t allowed) {
    return allowed == kAny || size == allowed;
  };
  for (const data::Field& field : push.queue.fields()) {
    const Value& value = push.values.at(field.name);
    const Shape wanted = Shape{kAny}.joined(field.shape);
    if (value.dtype() != field.dtype || !std::equal(value.shape().begin(), value.shape().end(),
                                                    wanted.begin(), wanted.end(), fits)) {
      fail<ShapeError>("a queue takes batches of {}, but is to be pushed {} {}",
                       data::describe_fields({field}), value.dtype(), value.shape());
    }
  }
}

}  // namespace

Connections::Batches::~Batches() {
  for (auto& [stream, batch] : taken_) stream->put_back(std::move(batch));
}

bool Connections::Batches::has(const Node& input) const {
  return std::ranges::any_of(
      inputs_, [&](const FedInput& fed) { return edge_of(fed.input).node == &input; });
}

void Connections::Batches::take_for(const Node& input, const Deadline& deadline) {
  const std::optional<Link> link = has(input) ? std::nullopt : connections_.link_of(input);
  if (!link) return;
  if (!taken_.contains(link->stream)) {
    std::optional<NamedTensors> batch = link->stream->next(deadline);
    if (!batch)
      fail<EndOfDataError>("input \"{}\" comes from {}, which has ended", input.label,
                           link->stream->name());
    taken_[link->stream] = std::move(*batch);
  }
  inputs_.push_back(
      {connections_.graph_.state().value({&input}), taken_[link->stream].at(link->field)});
}

void Connections::connect(const Connection& connection) {
  const std::shared_ptr<BatchStream>& stream = connection.iterator.stream();
  for (const auto& [name, input] : connection.inputs)
    check_input(graph_.state(), input, name, *stream);
  // Dropping an iterator may wait for its thread, which is not to be done under the lock.
  std::vector<Link> replaced;
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, input] : connection.inputs)
    replaced.push_back(std::exchange(links_[edge_of(input).node], {stream, name}));
}

std::optional<Connections::Link> Connections::link_of(const Node& input) const {
  const std::scoped_lock lock(mutex_);
  const auto found = links_.find(&input);
  return found == links_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<const Node*> Connections::inputs_for(const RunRequest& request) {
  const std::scoped_lock lock(mutex_);
  if (links_.empty()) return {};
  Signature signature;
  signature.add_request(graph_.state(), request);
  return needs_.find_or_make(signature.key(), [&] { return needed_leaves(signature, Op::input); });
}

void check_pushes(const std::vector<Push>& pushes) {
  for (const Push& push : pushes) {
    check_fields(push);
    const auto count = std::ranges::count(pushes, push.queue.stream(),
                                          [](const Push& each) { return each.queue.stream(); });
    if (count > push.queue.capacity())
      fail<ArgumentError>("a run cannot push {} batches to a queue that holds {}", count,
                          push.queue.capacity());
  }
}

void check_rows(const std::vector<Push>& pushes, std::span<const TensorType> types) {
  for (const Push& push : pushes) {
    for (const TensorType& type : types.first(push.values.size())) {
      if (type.shape[0] != types[0].shape[0])
        fail<ShapeError>("values of shapes {} and {} cannot be pushed as one batch", types[0].shape,
                         type.shape);
    }
    types = types.subspan(push.values.size());
  }
}

}  // namespace covey
