#include "config/loaded_model.h"

#include <algorithm>

#include "base/file.h"
#include "config/augment.h"
#include "config/toml.h"
#include "covey/ops.h"
#include "data/images/inference.h"
#include "data/images/options.h"
#include "data/tables/coding.h"
#include "train/supervised.h"

namespace covey::config {
namespace {

constexpr const char* kOnnxScope = "onnx";

bool scales_to_a_size(const data::Transform& transform) {
  return std::holds_alternative<data::Resize>(transform) ||
         std::holds_alternative<data::ScaleAndCrop>(transform) ||
         std::holds_alternative<data::RandomResizedCrop>(transform);
}

bool is_of_type(Item& transform, std::string_view type) {
  const Item* given = transform.as<Table>() != nullptr ? find(transform, "type") : &transform;
  return given != nullptr && given->as<std::string>() != nullptr &&
         *given->as<std::string>() == type;
}

void bring_to_size(Item& augment, const PhotoSize& size, const std::string& origin) {
  const Item crop = parse_value(fmt::format("[{}, {}]", size.crop.height, size.crop.width), origin);
  const std::string interpolation = name_of_choice(size.interpolation);
  Array& list = *augment.as<Array>();
  for (Item& transform : list) {
    if (!is_of_type(transform, "random_resized_crop")) continue;
    Section section = Section::typed(transform, "in a transform");
    section.with_default("size", crop);
    section.with_default("interpolation", {interpolation});
  }
  if (std::ranges::any_of(read_augment(augment), scales_to_a_size)) return;
  const std::string extent =
      size.shorter_side > 0
          ? fmt::format("shorter_side = {}", size.shorter_side)
          : fmt::format("size = [{}, {}]", size.stretched.height, size.stretched.width);
  const Item plain = parse_value(fmt::format(R"([{{ type = "resize", {}, interpolation = "{}" }},)"
                                             R"( {{ type = "center_crop", size = {} }}])",
                                             extent, interpolation, inline_text(crop)),
                                 origin);
  list.insert(list.begin(), plain.as<Array>()->begin(), plain.as<Array>()->end());
}

void leave_out_padding(nn::Loss& loss, const std::string& origin) {
  if (masks_steps(loss)) return;
  const auto* kind = std::get_if<nn::CrossEntropy>(&loss);
  if (kind == nullptr) {
    fail<ArgumentError>(
        "{}: with a target for each step, only cross_entropy can leave padding out; set "
        "mask_zero = false if rows have none",
        origin);
  }
  loss = nn::SequenceCrossEntropy{kind->label_smoothing, kind->class_weights};
}

/// scikit-learn gives two classes as [1 - p, p], where p is the sigmoid of this; or else empty.
Value logit_of_two_classes(const Value& output) {
  const Node& last = *edge_of(output).node;
  if (last.op != Op::concat || last.inputs.size() != 2 || output.shape().slice(1) != Shape{2})
    return {};
  const Node& rest = *last.inputs[0].node;
  const Node& chance = *last.inputs[1].node;
  const bool is_so =
      chance.op == Op::sigmoid && rest.op == Op::subtract && rest.inputs[1].node == &chance;
  return is_so ? GraphState::of(output).value(chance.inputs[0]) : Value();
}

/// A file's classifier may end in probabilities, and the loss takes logits.
ModelFunction without_what_the_loss_applies(const nn::Loss& loss) {
  const bool takes_logits = applies_softmax(loss);
  const bool takes_a_logit = applies_sigmoid(loss);
  return [=](const Scope&, const Value& output) {
    const Node& last = *edge_of(output).node;
    if (Value logit = logit_of_two_classes(output); !logit.empty()) {
      if (takes_logits) return pad(logit, {{0, 0}, {1, 0}});
      if (takes_a_logit) return logit;
    }
    const bool is_applied =
        (last.op == Op::softmax && takes_logits) || (last.op == Op::sigmoid && takes_a_logit);
    return is_applied ? GraphState::of(output).value(last.inputs[0]) : output;
  };
}

DataSizes sizes_of(const std::shared_ptr<TrainingData>& data, const nn::Loss& loss) {
  const auto table = data::preprocessing_of(data->dataset().train).find<data::TableCoding>();
  return {[data, loss] { return outputs_needed(loss, data->targets()); },
          [data](std::optional<std::int64_t> given) { return data->id_count(given); },
          table && table->has_features_aside() && !table->features.empty(),
          data->dataset().train.category_count()};
}

/// Whether "y" has the time axis of "x".
bool has_step_targets(const data::Source& source) {
  const Shape steps = data::require_field(source, data::kInputField).shape.slice(0, 1);
  return steps.rank() > 0 &&
         data::require_field(source, data::kTargetField).shape.slice(0, 1) == steps;
}

/// Gives a table's text, or a folder of texts, the tokenizer. Other data may hold ids already.
void add_tokenizer(const models::Pretrained& network, Item& data, DataConfig& config) {
  const std::filesystem::path train = *config.train.as<std::string>();
  if (config.options.text.empty() && !is_folder(train) && train.extension() != ".txt") return;
  config.options.tokenizer = at_place(data.origin, [&] { return network.tokenizer(); });
  const std::int64_t longest = network.state().transformer->config.longest();
  if (config.options.max_length > longest) {
    fail<ArgumentError>("{}: max_length is {}, but the transformer takes at most {} tokens",
                        find(data, "max_length")->origin, config.options.max_length, longest);
  }
}

}  // namespace

LoadedModel::LoadedModel(const ModelConfig& config, Item& table, Networks& networks)
    : config_(config), table_(table), networks_(networks) {
  if (config.has_onnx) {
    const auto [network, sum] = networks.onnx(*find(table, "onnx"), config.end_with);
    onnx_ = network;
    checksum_ = sum;
  }
  if (config.has_transformer || (config.has_weights && !config.architecture.empty())) {
    // The data is yet to tell how many classes a transformer's head has.
    const bool awaits_head = config.has_transformer && !config.layers;
    Item& weights = *find(table, "weights");
    const auto& [network, sum] =
        networks.pretrained(weights, {.architecture = config.architecture,
                                      .end_with = awaits_head ? models::kPool : config.end_with});
    pretrained_ = network;
    checksum_ = sum;
  } else if (config.has_weights) {
    const auto& [weights, sum] = networks.weights(*find(table, "weights"));
    start_from_ = weights;
    checksum_ = checksum_.value_or(0) + sum;
  }
}

void LoadedModel::complete_data(Item& data, DataConfig& config) const {
  if (!pretrained_ || data.as<Table>() == nullptr) return;
  const detail::PretrainedState& state = pretrained_->state();
  if (state.transformer && !state.transformer->config.family->takes_images())
    return add_tokenizer(*pretrained_, data, config);
  const bool needs_size = state.size && find(data, "image_size") == nullptr;
  Item* augment = find(data, "augment");
  if (augment == nullptr && needs_size) augment = &put(data, "augment", {Array(), data.origin});
  if (augment != nullptr && augment->as<Array>() != nullptr && needs_size)
    bring_to_size(*augment, *state.size, data.origin);
  const bool normalizes =
      find(data, "mean_file") != nullptr ||
      (augment != nullptr && std::ranges::any_of(read_augment(*augment), data::rescales_values));
  if (normalizes && !state.normalization.empty()) {
    fail<ArgumentError>(
        "{}: model.weights bring their own normalisation; leave normalize, standardize and "
        "mean_file out",
        data.origin);
  }
}

ModelFunction LoadedModel::base() const {
  if (pretrained_) return *pretrained_;
  if (onnx_) {
    return [network = *onnx_](const Scope& scope, const Value& x) {
      return network(scope / kOnnxScope, x);
    };
  }
  if (config_.architecture.empty()) return nullptr;
  return [build = config_.kind.build, end_with = config_.end_with](
             const Scope& scope, const Value& x) { return build(scope, x, {end_with}); };
}

ModelFunction LoadedModel::classifier(std::int64_t classes) {
  NamedTensors trained;
  if (pretrained_ && pretrained_->state().classes == classes) {
    const auto& [whole, sum] =
        networks_.pretrained(*find(table_, "weights"), {config_.architecture});
    trained = whole.state().weights;
    checksum_ = sum;
  }
  return [trained, name = config_.kind.classifier, classes](const Scope& scope, const Value& x) {
    return nn::dense(GraphState::starting_from(scope, trained) / name, x, {.units = classes});
  };
}

ModelFunction LoadedModel::whole_transformer(const DataSizes& sizes) {
  const auto& [whole, sum] = networks_.pretrained(
      *find(table_, "weights"), {.classes = at_place(table_.origin, sizes.outputs)});
  checksum_ = sum;
  const auto state = std::make_shared<detail::PretrainedState>(whole.state());
  if (sizes.has_features)
    std::erase_if(state->weights,
                  [](const auto& entry) { return entry.first.starts_with(models::kClassifier); });
  const models::EncoderOptions options{.freezes_body = config_.freezes_base,
                                       .joins_features = sizes.has_features};
  return [state, options](const Scope& scope, const Value& x) {
    return models::build_transformer(scope, x, *state, options);
  };
}

void LoadedModel::complete_trial(const std::shared_ptr<TrainingData>& data, Trial& trial) {
  const DataSizes sizes = sizes_of(data, trial.loss);
  trial.freeze = config_.freeze;
  trial.lora = config_.lora;
  trial.start_from = start_from_;
  if (config_.has_transformer && !config_.layers) {
    trial.model = whole_transformer(sizes);
    return;
  }
  ModelFunction top;
  if (Item* layers = find(table_, "layers")) {
    top = [list = config_.layers, sizes](const Scope& scope, const Value& x) {
      return build_layers(*list, sizes, scope, x);
    };
    if (has_step_targets(data->dataset().train) && masks_zero(*layers))
      leave_out_padding(trial.loss, layers->origin);
  } else if (onnx_) {
    top = without_what_the_loss_applies(trial.loss);
  } else {
    top = classifier(at_place(table_.origin, sizes.outputs));
  }
  // Ids beyond 2^24 would not survive as floats. Runs of the first edition resume with their graph.
  const bool takes_ids =
      config_.has_transformer || (onnx_ && data->dataset().edition != data::Edition::first);
  trial.model = [base = base(), top, takes_ids, freezes_base = config_.freezes_base](
                    const Scope& scope, const Value& x) {
    if (!base) return top(scope, x);
    return top(scope,
               base(freezes_base ? scope.frozen() : scope, takes_ids ? x : cast(x, DType::f32)));
  };
}

}  // namespace covey::config
