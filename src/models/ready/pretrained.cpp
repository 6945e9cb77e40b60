#include "covey/pretrained.h"

#include <algorithm>
#include <set>

#include "base/bounds.h"
#include "base/checksum.h"
#include "covey/ops.h"
#include "data/tables/cell_text.h"
#include "graph/ops/window.h"
#include "models/ready/catalogue.h"
#include "models/ready/pretrained_file.h"
#include "nn/lora.h"
#include "runtime/evaluator.h"

namespace covey::models {
namespace {

/// Variables, so that the weights of a model that was trained further bring them along. Grey
/// images become colour by being broadcast.
Value normalize(const Scope& scope, const Value& x, const NamedTensors& numbers) {
  if (numbers.empty()) return x;
  return nn::layer(scope, "normalize", [&] {
    require_images(x.shape());
    const auto declare = [&](const char* name) {
      const Tensor& given = numbers.at(name);
      return scope.variable(name, given.shape(), nn::constant(given), {.trainable = false});
    };
    const Value mean = declare("mean");
    return (x - mean) / declare("deviation");
  });
}

/// The weights, with a trained classifier in the order of the `wanted` outputs if those have its
/// labels, and on their scale if it gives numbers.
NamedTensors with_outputs_as(const LearntOutputs& wanted, const detail::PretrainedState& state) {
  const EncoderConfig& config = state.transformer->config;
  std::vector<std::int32_t> order;
  for (const std::string& name : wanted.names) {
    const auto found = std::ranges::find(config.labels, data::folded(name), data::folded);
    if (found != config.labels.end())
      order.push_back(static_cast<std::int32_t>(found - config.labels.begin()));
  }
  const bool reorders = std::ssize(order) == state.classes &&
                        std::set(order.begin(), order.end()).size() == config.labels.size();
  const bool rescales = config.link == Link::none && !wanted.means.empty() &&
                        (wanted.means.size() == 1 || std::ssize(wanted.means) == state.classes);
  NamedTensors weights = state.weights;
  for (const char* name : {"classifier/weight", "classifier/bias"}) {
    if (!weights.contains(name) || (!reorders && !rescales)) continue;
    const Graph graph;
    const auto numbers = [&](const auto& list) {
      return graph.constant(Tensor({std::ssize(list)}, list));
    };
    Value value = graph.constant(weights.at(name));
    if (reorders) value = gather(value, numbers(order), -1);
    if (rescales)
      value = (value.shape().rank() == 1 ? value - numbers(wanted.means) : value) /
              numbers(wanted.deviations);
    weights[name] = Evaluator()({value})[0];
  }
  return weights;
}

detail::PretrainedState read_pretrained(const std::filesystem::path& source,
                                        const PretrainedOptions& options) {
  kCountOrZero.check("classes", options.classes);
  if (options.classes > 0 && !options.end_with.empty())
    fail<ArgumentError>("give either classes or end_with, which leaves the classifier out");
  return PretrainedFile::open(source, options.download)->cut(options);
}

}  // namespace

std::uint32_t Transformer::checksum() const {
  const nn::Lora lora = adapters.value_or(nn::Lora());
  std::string text = fmt::format("{} {} {} {} {} {} {} {} {} {} {}", config.model_type,
                                 config.heads, static_cast<int>(config.activation), config.epsilon,
                                 config.dropout, config.attention_dropout, config.head_dropout,
                                 config.pad_id, pooling.normalizes, lora.alpha, lora.dropout);
  for (const Pooling::Mode mode : pooling.modes) text += fmt::format(" {}", static_cast<int>(mode));
  return crc32c(text);
}

NamedTensors normalization_of(const std::vector<double>& mean,
                              const std::vector<double>& deviation) {
  const auto as_tensor = [](const std::vector<double>& numbers) {
    return Tensor({std::ssize(numbers)}, numbers).to(DType::f32);
  };
  return {{"mean", as_tensor(mean)}, {"deviation", as_tensor(deviation)}};
}

Value build_transformer(const Scope& scope, const Value& x, const detail::PretrainedState& state,
                        EncoderOptions options) {
  const Transformer& own = *state.transformer;
  Scope inner = GraphState::starting_from(
      scope, with_outputs_as(scope.graph().state().building().outputs, state));
  if (own.adapters) {
    if (GraphState::adaptation_of(scope) != nullptr)
      fail<ArgumentError>(
          "these weights have adapters already; leave lora out to train those further");
    inner = GraphState::with_adaptation(
        inner, {std::make_shared<const nn::Lora>(*own.adapters), scope.path(),
                !options.freezes_body && !scope.is_frozen()});
  }
  options.end_with = state.end_with;
  options.classes = state.end_with == kPool ? 0 : state.classes;
  options.pooling = own.pooling;
  options.freezes_body = options.freezes_body || GraphState::adaptation_of(inner) != nullptr;
  options.has_new_pooler = own.config.design() == Design::bert && !state.weights.empty() &&
                           !state.weights.contains(kPoolerWeight);
  const bool has_head =
      options.classes > 0 && (state.end_with.empty() || state.end_with == kClassifier);
  scope.graph().state().building().provenance.transformers[scope.path()] = {
      own.source, own.config.model_type, own.tokenizer ? own.tokenizer->checksum() : 0,
      has_head && !options.joins_features};
  return encoder(inner, normalize(scope / kNormalize, x, state.normalization), own.config, options);
}

Pretrained::Pretrained(std::shared_ptr<const detail::PretrainedState> state)
    : state_(std::move(state)) {}

Pretrained::Pretrained(const std::filesystem::path& source, const PretrainedOptions& options)
    : Pretrained(
          std::make_shared<const detail::PretrainedState>(read_pretrained(source, options))) {}

Value Pretrained::operator()(const Scope& scope, const Value& x) const {
  if (state_->transformer) return build_transformer(scope, x, *state_, {});
  return choose(kArchitectures, "architecture", state_->architecture)
      .build(GraphState::starting_from(nn::frozen_if_adapted(scope), state_->weights),
             normalize(scope / kNormalize, x, state_->normalization),
             {state_->end_with, state_->classes});
}

const text::Tokenizer& Pretrained::tokenizer() const {
  const auto& transformer = state_->transformer;
  if (!transformer || transformer->config.family->takes_images())
    fail<ArgumentError>("{} takes images, and has no tokenizer", state_->architecture);
  if (!transformer->tokenizer) {
    fail<MissingFileError>(
        "{}: has no tokenizer.json; transformers' AutoTokenizer writes it with save_pretrained",
        transformer->source);
  }
  return *transformer->tokenizer;
}

const std::string& Pretrained::architecture() const { return state_->architecture; }

std::vector<data::Transform> Pretrained::transforms() const {
  if (!state_->size) return {};
  const auto& [shorter_side, crop, interpolation, stretched] = *state_->size;
  return {data::Resize{stretched, shorter_side, interpolation}, data::CenterCrop{crop}};
}

NamedTensors Pretrained::weights() const {
  NamedTensors copies;
  for (const auto& [name, tensor] : state_->weights) copies[name] = tensor.clone();
  return copies;
}

}  // namespace covey::models
