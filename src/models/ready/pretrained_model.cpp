// Makes a `Model` of a pretrained network as it is.

#include "covey/ops.h"
#include "data/images/decoding.h"
#include "data/images/recipe.h"
#include "data/tables/coding.h"
#include "models/model_state.h"
#include "models/pixels.h"
#include "models/ready/catalogue.h"
#include "models/ready/pretrained_state.h"

namespace covey::models {
namespace {

bool takes_texts(const detail::PretrainedState& state) {
  return state.transformer && !state.transformer->config.family->takes_images();
}

/// Also gives `model` what prepares that input.
Value add_input(const Pretrained& network, ModelGraph& model) {
  const detail::PretrainedState& state = network.state();
  const Transformer* transformer = state.transformer.get();
  if (takes_texts(state)) {
    if (const auto& tokenizer = transformer->tokenizer) {
      model.preprocessing = data::preprocessing_for(std::make_shared<const data::TableCoding>(
          data::TableCoding{.features = {},
                            .text = data::TextCoding{.columns = {"text"},
                                                     .max_length = tokenizer->max_length(),
                                                     .tokenizer = tokenizer}}));
    }
    return encoder_input(model.graph, transformer->config);
  }
  Size2d size = transformer != nullptr ? transformer->config.image
                                       : choose(kArchitectures, "", state.architecture).size;
  std::int64_t channels = 3;
  for (const char* first : {"embeddings/patches/weight", "conv1/weight", "conv1_1/weight"}) {
    if (state.weights.contains(first)) channels = state.weights.at(first).shape()[2];
  }
  if (state.size) {
    size = state.size->crop;
    model.preprocessing.edit<data::ImageRecipe>().transforms = network.transforms();
  }
  return scale_pixels(model.graph.input("x", DType::u8, {kAny, size.height, size.width, channels}));
}

bool ends_in_classifier(const detail::PretrainedState& state) {
  const std::string_view last =
      state.transformer ? kClassifier : choose(kArchitectures, "", state.architecture).classifier;
  return state.classes > 0 && (state.end_with.empty() || state.end_with == last);
}

}  // namespace

Model Pretrained::model() const {
  // Texts are mostly short, and a batch must have many tokens to make up for reading the weights.
  constexpr std::int64_t kTextsInBatch = 64;
  constexpr std::int64_t kPicturesInBatch = 32;
  ModelGraph model{.graph = {},
                   .batch_size = takes_texts(*state_) ? kTextsInBatch : kPicturesInBatch};
  const Value x = add_input(*this, model);
  Value output = (*this)(model.graph.scope(), x);
  if (ends_in_classifier(*state_)) {
    const Link link = state_->transformer ? state_->transformer->config.link : Link::softmax;
    if (link == Link::sigmoid) output = sigmoid(output);
    if (link == Link::softmax) output = softmax(output);
    // One number is no choice among classes.
    if (link != Link::none && state_->transformer && state_->classes > 1)
      model.classes = state_->transformer->config.labels;
    for (std::int64_t label = 0; !state_->transformer && label < state_->classes; ++label)
      model.classes.push_back(std::to_string(label));
  }
  model.outputs = {{"y", output}};
  model.layers = model.graph.state().building().layers;
  model.provenance = model.graph.state().building().provenance;

  NamedTensors weights = state_->weights;
  for (const auto& [name, tensor] : state_->normalization)
    weights[fmt::format("{}/{}", kNormalize, name)] = tensor;
  for (const Node* variable : model.graph.state().variables()) {
    if (!weights.contains(variable->label))
      fail<ArgumentError>("{} is new, and must be trained before it can predict",
                          layer_of(variable->label));
  }
  return Model(std::make_shared<ModelState>(
      std::make_shared<const ModelGraph>(extract_model_graph(model)), std::move(weights)));
}

}  // namespace covey::models
