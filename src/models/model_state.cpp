#include "models/model_state.h"

#include <algorithm>

#include "base/bounds.h"
#include "base/fail.h"
#include "base/integers.h"
#include "base/quota.h"
#include "base/wording.h"
#include "base/workers.h"
#include "data/images/decoding.h"
#include "data/images/recipe.h"
#include "data/sample_reader.h"
#include "data/tables/coding.h"
#include "data/text/vocabularies.h"
#include "models/pixels.h"
#include "nn/scoreboard.h"

namespace covey::detail {
namespace {

void check_weights(const Graph& graph, const NamedTensors& weights) {
  std::vector<std::string> problems;
  for (const Variable& variable : graph.scope().variables()) {
    const auto found = weights.find(variable.name());
    if (found == weights.end()) {
      problems.push_back(fmt::format("{} is missing", variable.name()));
    } else if (found->second.shape() != variable.shape() ||
               found->second.dtype() != variable.dtype()) {
      problems.push_back(fmt::format("{} is {} {}, not {} {}", variable.name(),
                                     found->second.dtype(), found->second.shape(), variable.dtype(),
                                     variable.shape()));
    }
  }
  for (const auto& [name, tensor] : weights) {
    if (graph.state().find_variable(name) == nullptr)
      problems.push_back(name + " is not one of the model's");
  }
  if (!problems.empty())
    fail<DataError>("the weights do not fit the model: {}", join(problems, "; "));
}

/// `batch` in the type and shape of the input `field`, by the rules that training applied.
Tensor adapted(const Tensor& batch, data::Field field) {
  if (!field.shape.is_known() && batch.shape().rank() > 1)
    field.shape = field.shape.with(0, batch.shape()[1]);
  if (!data::same_but_for_channel(batch.shape().slice(1), field.shape)) {
    fail<ShapeError>("the model takes samples of shape {}, but was given samples of shape {}",
                     field.shape, batch.shape().slice(1));
  }
  const Tensor shaped = batch.reshape(Shape{batch.shape()[0]}.joined(field.shape));
  if (field.dtype == DType::u8) {
    return at_place("the model takes 8-bit pixels, and scales them itself",
                    [&] { return shaped.to(DType::u8); });
  }
  Tensor converted = shaped.to(field.dtype);
  if (batch.dtype() == DType::u8 && field.dtype == DType::f32 && field.shape.size() > 1) {
    for (float& pixel : converted.mutable_values<float>()) pixel *= kPixelScale;
  }
  return converted;
}

void check_ids(const data::Source& source, const data::Field& field, const ModelGraph& model) {
  const Edge ids = edge_of(model.inputs.at(field.name));
  for (const Node* node : ancestors(model.roots())) {
    if (node->op != Op::gather || node->inputs[1] != ids ||
        node->inputs[0].node->op != Op::variable || node->attributes.integer("axis") != 0)
      continue;
    const std::int64_t size = node->inputs[0].type().shape[0];
    if (const auto [id, sample] = data::highest_id(source, field);
        id >= static_cast<double>(size)) {
      fail<DataError>("{}: sample {} has the id {}, but those of {} are 0 to {}",
                      data::name_of(source), sample, id, node->label, size - 1);
    }
  }
}

/// Gives the one with the shorter time axis that of the other.
void pad_alike(Tensor& a, Tensor& b) {
  if (a.shape()[1] == b.shape()[1]) return;
  Tensor& shorter = a.shape()[1] < b.shape()[1] ? a : b;
  Tensor padded(shorter.dtype(), shorter.shape().with(1, std::max(a.shape()[1], b.shape()[1])));
  for (std::int64_t row = 0; row < padded.shape()[0]; ++row) {
    const Tensor own = shorter.rows(row, 1);
    std::copy_n(own.bytes(), own.byte_size(), padded.rows(row, 1).mutable_bytes());
  }
  shorter = padded;
}

}  // namespace

ModelState::ModelState(std::shared_ptr<const ModelGraph> graph, NamedTensors weights,
                       std::shared_ptr<const GroupTable> groups)
    : graph_(std::move(graph)), weights_(std::move(weights)), groups_(std::move(groups)) {
  check_weights(graph_->graph, weights_);
}

ModelState::ModelState(std::vector<Model> members, std::vector<double> shares,
                       std::vector<std::string> owners)
    : graph_(members.front().state().graph_),
      members_(std::move(members)),
      shares_(std::move(shares)),
      owners_(std::move(owners)) {
  for (std::size_t index = 0; index < members_.size(); ++index) {
    for (const auto& [name, weight] : members_[index].state().weights_)
      weights_[fmt::format("{}/{}", index, name)] = weight;
  }
}

double ModelState::share_of(std::size_t member) const {
  if (shares_.empty()) return 1 / static_cast<double>(std::max<std::size_t>(members_.size(), 1));
  double total = 0;
  for (std::size_t other = 0; other < shares_.size(); ++other)
    total += owner_of(other) == owner_of(member) ? shares_[other] : 0;
  return shares_[member] / total;
}

bool ModelState::has_groups() const {
  return groups_ || std::ranges::any_of(
                        members_, [](const Model& member) { return member.state().has_groups(); });
}

void ModelState::refuse_groups(std::string_view consequence) const {
  if (has_groups())
    fail<ArgumentError>(
        "the model has weights for each group, and {}; take one group's model, or the common one",
        consequence);
}

std::vector<Value> ModelState::output_values() const {
  std::vector<Value> values;
  for (const auto& [name, value] : graph_->outputs) values.push_back(value);
  return values;
}

PredictOptions ModelState::completed(PredictOptions options) const {
  if (options.batch_size != 0) return options;
  options.batch_size = graph_->batch_size;
  for (const Model& member : members_)
    options.batch_size = std::min(options.batch_size, member.state().graph().batch_size);
  return options;
}

std::vector<data::Field> ModelState::inputs_of(const std::vector<Value>& values) const {
  std::vector<Edge> edges(values.size());
  std::ranges::transform(values, edges.begin(), edge_of);
  std::vector<data::Field> fields;
  for (const Node* input : needed_leaves({.outputs = edges}, Op::input)) {
    fields.push_back({input->label, input->outputs[0].dtype, input->outputs[0].shape.slice(1)});
  }
  return fields;
}

data::Source ModelState::as_samples(const data::Source& source, bool for_forecasts) const {
  const auto table = graph_->preprocessing.find<data::TableCoding>();
  return table && table->series ? prepare(source, for_forecasts) : source;
}

data::Source ModelState::prepare(const data::Source& source, bool for_forecasts) const {
  const auto input = graph_->inputs.find(std::string(data::kInputField));
  const Shape shape = input == graph_->inputs.end() ? Shape() : input->second.shape().slice(1);
  const bool takes_pictures = shape.rank() == 3 && (shape[2] == 1 || shape[2] == 3);
  // Image files are made to fit even if the model was trained on arrays, or on files of one size.
  data::Preprocessing wanted = graph_->preprocessing;
  for (const Model& member : members_)
    data::widen_coding(wanted, member.state().graph().preprocessing);
  if (for_forecasts) wanted.edit<data::TableUse>().is_for_forecasts = true;
  if (takes_pictures && data::channels_in(wanted) == 0)
    wanted.edit<data::PictureDecoding>().channels = shape[2];
  data::Source result = data::prepared(source, wanted);
  const data::Field* given = data::find_field(result, data::kInputField);
  const bool is_files = data::channels_in(data::preprocessing_of(result)) != 0;
  if (!takes_pictures || !is_files || given == nullptr || given->shape == shape) return result;
  return data::with_image_size(result, {shape[0], shape[1]});
}

ModelState::Read ModelState::checked_reading(const data::Source& source,
                                             const std::vector<data::Field>& needed) const {
  for (const data::Field& field : needed) {
    const data::Field& given = data::require_field(source, field.name);
    if (given.dtype == DType::i32 && !data::find_text_coding(graph_->preprocessing))
      check_ids(source, given, *graph_);
    if (!graph_->target_kind) continue;
    if (field.name == data::kTargetField) {
      data::survey(source, field.name).require(*graph_->target_kind, std::ssize(graph_->classes));
    } else {
      data::require_finite(source, given);
    }
  }
  return [source, names = data::names_of(needed)](std::int64_t first, std::int64_t count,
                                                  const Pool& pool) {
    return data::read_samples(source, first, count, names, &pool);
  };
}

NamedTensors ModelState::predict(std::span<const Leg> legs, const PredictOptions& options,
                                 const Read& read) const {
  std::int64_t count = 0;
  for (const Leg& leg : legs) count += leg.count;
  NamedTensors outputs;
  run_batches(output_values(), legs, options, read,
              [&](std::int64_t first, std::int64_t length, std::vector<Tensor> batch) {
                auto part = batch.begin();
                for (const auto& [name, value] : graph_->outputs) {
                  if (first == 0)
                    outputs[name] = Tensor(part->dtype(), part->shape().with(0, count));
                  if (value.shape().rank() > 1 && value.shape()[1] == kAny)
                    pad_alike(outputs[name], *part);
                  Tensor rows = outputs[name].rows(first, length);
                  if (rows.shape() != part->shape()) {
                    fail<ShapeError>("output \"{}\" has shape {}, not a row for each sample", name,
                                     part->shape());
                  }
                  std::copy_n(part->bytes(), part->byte_size(), rows.mutable_bytes());
                  ++part;
                }
              });
  return outputs;
}

Metrics ModelState::score(std::span<const Leg> legs, const PredictOptions& options,
                          const Read& read) const {
  nn::Scoreboard scoreboard(graph_->metrics);
  run_batches(
      scoreboard.values(), legs, options, read,
      [&](std::int64_t, std::int64_t, const std::vector<Tensor>& batch) { scoreboard.add(batch); });
  return scoreboard.take_scores();
}

std::unique_ptr<Runner> ModelState::borrow_runner(const Device& device, Precision precision) const {
  const std::scoped_lock lock(mutex_);
  auto found = devices_.find({device.name(), precision});
  if (found == devices_.end()) {
    const std::shared_ptr<const Backend> backend = backend_of(device);
    backend->require(precision);
    const Environment environment{backend->memory_bytes(), available_cores(), backend};
    found =
        devices_.emplace(std::pair(device.name(), precision), OnDevice{environment.with(precision)})
            .first;
  }
  auto& [environment, idle_runners] = found->second;
  if (idle_runners.empty()) {
    NamedTensors shared = weights_;
    if (groups_) {
      for (const Node* variable : group_variables(*graph_)) shared.erase(variable->label);
    }
    return std::make_unique<Runner>(SessionState(graph_->graph, 0, environment, shared));
  }
  std::unique_ptr<Runner> runner = std::move(idle_runners.back());
  idle_runners.pop_back();
  return runner;
}

void ModelState::load_weights(const Leg& leg, SessionState& session) const {
  if (!groups_) return;
  for (const auto& [name, weight] :
       leg.group != nullptr ? groups_->weights_of(*leg.group) : weights_)
    session.assign(*graph_->graph.state().find_variable(name), weight);
}

std::vector<FedInput> ModelState::inputs_from(const NamedTensors& given,
                                              const std::vector<data::Field>& fields) const {
  std::vector<FedInput> inputs;
  for (const data::Field& field : fields) {
    if (!given.contains(field.name)) {
      fail<ArgumentError>("the model needs the input \"{}\", but was given only {}", field.name,
                          join(keys_of(given)));
    }
    if (!graph_->scales_bytes && field.dtype == DType::f32 &&
        given.at(field.name).dtype() == DType::u8) {
      fail<ArgumentError>(
          "\"{}\" is given bytes, but a model of a session does not know their scale; give floats "
          "as in training, or declare the input as u8",
          field.name);
    }
    inputs.push_back({graph_->inputs.at(field.name),
                      at_place(fmt::format("\"{}\"", field.name),
                               [&] { return adapted(given.at(field.name), field); })});
  }
  return inputs;
}

void ModelState::run_batches(const std::vector<Value>& values, std::span<const Leg> legs,
                             const PredictOptions& options, const Read& read,
                             const Take& take) const {
  kCount.check("batch_size", options.batch_size);
  const Device device = options.device.value_or(Device::cpu());
  std::unique_ptr<Runner> runner = borrow_runner(device, options.precision);
  const bool uses_all_cores = !options.pool && options.threads == 0;
  const Pool pool =
      resolve_pool(options.pool, "threads",
                   uses_all_cores ? runner->state().environment().workers : options.threads);
  const std::vector<data::Field> fields = inputs_of(values);
  std::int64_t start = 0;
  for (const Leg& leg : legs) {
    load_weights(leg, runner->state());
    // A model that draws random numbers even in inference draws the same ones in every call.
    runner->state().set_draws(0);
    const Pieces batches{leg.count, options.batch_size};
    for (std::int64_t batch = 0; batch < std::max<std::int64_t>(batches.count(), 1); ++batch) {
      const std::int64_t first = start + batches.first(batch);
      const NamedTensors given = read(first, batches.length(batch), pool);
      take(first, batches.length(batch),
           runner->run({.outputs = values}, inputs_from(given, fields), pool));
    }
    start += leg.count;
  }
  const std::scoped_lock lock(mutex_);
  devices_.at({device.name(), options.precision}).idle_runners.push_back(std::move(runner));
}

}  // namespace covey::detail
