#include "covey/model.h"

#include <algorithm>

#include "base/device_memory.h"
#include "base/fail.h"
#include "base/wording.h"
#include "data/images/recipe.h"
#include "data/sample_reader.h"
#include "data/tables/coding.h"
#include "data/text/vocabularies.h"
#include "formats/weight_files.h"
#include "models/average.h"
#include "models/output_scorer.h"
#include "models/route.h"
#include "runtime/weights.h"

namespace covey {
namespace {

/// Arrays as the training images were before their transforms.
data::Source as_raw_source(NamedTensors inputs, const data::ImageRecipe& recipe) {
  if (const auto images = inputs.find(recipe.field);
      images != inputs.end() && recipe.dtype == DType::u8) {
    images->second = at_place("the model takes 8-bit pixels, and scales them itself",
                              [&] { return images->second.to(DType::u8); });
  }
  return data::from_arrays(inputs);
}

ModelOrigin origin_of(const std::shared_ptr<const ModelGraph>& model) {
  const std::vector<const Node*> variables = model->graph.state().variables();
  return {{model, &model->preprocessing},
          variables.empty() ? "" : variables.front()->label,
          variables.empty() ? "" : variables.back()->label,
          model->provenance.adapters};
}

/// Transforms would take the rows of one colour image for grey images, and hide its shape.
void require_colour_batch(const NamedTensors& inputs, const std::string& name,
                          const std::vector<data::Field>& fields) {
  const auto given = inputs.find(name);
  const auto field = std::ranges::find(fields, name, &data::Field::name);
  if (given == inputs.end() || given->second.shape().rank() != 3 || field == fields.end() ||
      field->shape.rank() != 3 || field->shape[2] != 3)
    return;
  fail<ShapeError>(
      "the model takes [batch, height, width, 3], but \"{}\" has shape {}; a single image needs a "
      "batch axis too",
      name, given->second.shape());
}

}  // namespace

Model::Model(std::shared_ptr<const ModelState> state) : state_(std::move(state)) {}

std::vector<data::Field> Model::inputs() const {
  return state_->inputs_of(state_->output_values());
}

std::vector<data::Field> Model::outputs() const {
  std::vector<data::Field> fields;
  for (const auto& [name, value] : state_->graph().outputs)
    fields.push_back({name, value.dtype(), value.shape().slice(1)});
  return fields;
}

const std::vector<std::string>& Model::classes() const { return state_->graph().classes; }

const std::vector<double>& Model::quantiles() const { return state_->graph().quantiles; }

const text::Vocabulary& Model::vocabulary() const {
  return data::vocabulary_of(state_->graph().preprocessing);
}

const text::Tokenizer& Model::tokenizer() const {
  return data::tokenizer_of(state_->graph().preprocessing);
}

NamedTensors Model::weights() const {
  NamedTensors copies;
  for (const auto& [name, tensor] : state_->weights()) copies[name] = tensor.clone();
  return copies;
}

NamedTensors Model::weights_by_position() const {
  if (!state_->members().empty())
    fail<ArgumentError>("an average's weights have no order; take one trial's model");
  NamedTensors copies;
  for (const Node* variable : in_positional_order(state_->graph().graph.state().variables()))
    copies.emplace(formats::positional_name(copies.size()),
                   state_->weights().at(variable->label).clone());
  return copies;
}

std::string Model::summary() const {
  std::string layers = state_->graph().graph.scope().summary();
  if (const std::vector<GroupResult> all = groups(); !all.empty()) {
    layers +=
        fmt::format("{}Of {}, {} have weights of their own.\n", layers.ends_with('\n') ? "" : "\n",
                    count_of(std::ssize(all), "group"),
                    with_commas(std::ranges::count(all, GroupStatus::own, &GroupResult::status)));
  }
  if (state_->members().empty()) return layers;
  return fmt::format("The {} of {} models, of which this is the first:\n{}",
                     state_->shares().empty() ? "average" : "mix", state_->members().size(),
                     layers);
}

Model Model::end_with(std::string_view path) const {
  if (!state_->members().empty())
    fail<ArgumentError>("an average of models cannot be cut; take one trial's model");
  state_->refuse_groups("it cannot be cut");
  const ModelGraph& whole = state_->graph();
  const Value output = whole.graph.scope().output(path);
  const auto graph = std::make_shared<const ModelGraph>(
      extract_model_graph({.graph = whole.graph,
                           .outputs = {{std::string(path), output}},
                           .layers = whole.layers,
                           .preprocessing = whole.preprocessing,
                           .batch_size = whole.batch_size,
                           .scales_bytes = whole.scales_bytes,
                           .provenance = whole.provenance}));
  NamedTensors weights = state_->weights();
  std::erase_if(weights, [&](const auto& entry) {
    return graph->graph.state().find_variable(entry.first) == nullptr;
  });
  return Model(std::make_shared<ModelState>(graph, std::move(weights)));
}

Weights::Weights(const Model& model, const WeightsOptions& options)
    : parts_{std::make_shared<detail::WeightsPart>(
          detail::WeightsPart{model.state().weights(),
                              options,
                              "the model's weights",
                              {},
                              {},
                              origin_of(model.state().shared_graph())})} {}

Tensor Model::predict(const Tensor& x, const PredictOptions& options) const {
  const std::vector<data::Field> fields = inputs();
  if (const auto table = state_->graph().preprocessing.find<data::TableCoding>();
      table && table->needs_columns()) {
    fail<ArgumentError>(
        "this model was trained on a table, so it needs columns with names, as from "
        "data.from_columns or data.from_texts; "
        "features that are coded already go by the name \"x\"");
  }
  if (fields.size() != 1 || state_->graph().outputs.size() != 1) {
    fail<ArgumentError>("this model takes {} and gives {}, so predict needs its inputs by name",
                        data::describe_fields(fields), data::describe_fields(outputs()));
  }
  return predict(NamedTensors{{fields[0].name, x}}, options).begin()->second;
}

NamedTensors Model::predict(const NamedTensors& inputs, const PredictOptions& options) const {
  const PredictOptions settled = state_->completed(options);
  if (inputs.empty()) fail<ArgumentError>("predict was given no inputs");
  state_->refuse_groups("inputs that are coded already name no group");
  const auto& [first_name, first_tensor] = *inputs.begin();
  for (const auto& [name, tensor] : inputs) {
    if (tensor.shape().rank() == 0)
      fail<ShapeError>("\"{}\" is one number, not a batch of samples", name);
    if (tensor.shape()[0] != first_tensor.shape()[0]) {
      fail<ShapeError>(
          "all inputs need a row for each sample, but \"{}\" has shape {} and \"{}\" has {}",
          first_name, first_tensor.shape(), name, tensor.shape());
    }
  }
  if (!std::ranges::all_of(inputs, [](const auto& input) { return is_on_host(input.second); })) {
    // They are prepared on the CPU.
    NamedTensors fetched;
    for (const auto& [name, tensor] : inputs) fetched[name] = tensor.to(Device::cpu());
    return predict(fetched, settled);
  }
  if (!state_->members().empty()) return predict_average(*state_, inputs, settled);
  if (const auto recipe = state_->graph().preprocessing.find<data::ImageRecipe>()) {
    require_colour_batch(inputs, recipe->field, this->inputs());
    return predict(as_raw_source(inputs, *recipe), settled);
  }
  return state_->predict(first_tensor.shape()[0], settled, reading_from(inputs));
}

NamedTensors Model::predict(const data::Source& source, const PredictOptions& options) const {
  const PredictOptions settled = state_->completed(options);
  const data::Source samples = state_->as_samples(source, true);
  const data::Source prepared = prepare_and_warn(*this, samples, settled);
  if (!state_->members().empty()) return predict_average(*state_, samples, settled);
  return Route(*state_, prepared).predict(settled);
}

Metrics Model::evaluate(const data::Source& source, const PredictOptions& options) const {
  const PredictOptions settled = state_->completed(options);
  const data::Source samples = state_->as_samples(source, false);
  const data::Source prepared = prepare_and_warn(*this, samples, settled);
  if (state_->graph().metrics.empty())
    fail<ArgumentError>(
        "a model that was cut with end_with, made from a session without metrics, or not trained "
        "by Covey has no loss "
        "to evaluate");
  if (!state_->members().empty()) return evaluate_average(*state_, samples, settled);
  return Route(*state_, prepared).score(settled);
}

}  // namespace covey
