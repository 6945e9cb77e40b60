#include "sweep/config/model.h"

#include <algorithm>

#include "covey/ops.h"
#include "data/images/inference.h"
#include "data/images/options.h"
#include "sweep/config/augment.h"
#include "sweep/config/toml.h"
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
  const std::string interpolation = name_of(data::kInterpolations, size.interpolation);
  Array& list = *augment.as<Array>();
  for (Item& transform : list) {
    if (!is_of_type(transform, "random_resized_crop")) continue;
    Section section = Section::typed(transform, "in a transform");
    section.with_default("size", crop);
    section.with_default("interpolation", {interpolation});
  }
  if (std::ranges::any_of(read_augment(augment), scales_to_a_size)) return;
  const Item plain =
      parse_value(fmt::format(R"([{{ type = "resize", shorter_side = {}, interpolation = "{}" }},)"
                              R"( {{ type = "center_crop", size = {} }}])",
                              size.shorter_side, interpolation, inline_text(crop)),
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

/// A file's classifier may end in probabilities, and the loss takes logits.
ModelFunction without_what_the_loss_applies(const nn::Loss& loss) {
  const bool takes_logits = applies_softmax(loss);
  const bool applies_sigmoid = std::holds_alternative<nn::BinaryCrossEntropy>(loss);
  return [=](const Scope&, const Value& output) {
    const Node& last = *edge_of(output).node;
    const bool is_applied =
        (last.op == Op::softmax && takes_logits) || (last.op == Op::sigmoid && applies_sigmoid);
    return is_applied ? GraphState::of(output).value(last.inputs[0]) : output;
  };
}

}  // namespace

std::string ModelReader::optional_text(std::string_view key) {
  const Item* item = section_.optional(key);
  return item == nullptr ? "" : section_.text_of(*item, key);
}

ModelReader::ModelReader(Item& table, Networks& networks)
    : section_(table, "in [model]"),
      networks_(networks),
      architecture_(optional_text("architecture")),
      end_with_(optional_text("end_with")) {
  const bool has_onnx = !optional_text("onnx").empty();
  const bool has_weights = !optional_text("weights").empty();
  const bool has_base = has_onnx || !architecture_.empty();
  section_.optional("freeze");
  has_base ? section_.optional("layers") : section_.required("layers");
  section_.finish();
  if (has_onnx && !architecture_.empty())
    fail<ArgumentError>("{}: give either architecture or onnx", section_.optional("onnx")->origin);
  if (!has_base && !end_with_.empty()) {
    fail<ArgumentError>("{}: end_with needs an architecture or an onnx file to cut",
                        section_.optional("end_with")->origin);
  }

  if (has_onnx) {
    const auto [network, sum] = networks.onnx(*section_.optional("onnx"), end_with_);
    onnx_ = network;
    checksum_ = sum;
  }
  if (!architecture_.empty()) kind_ = section_.choice("architecture", models::kArchitectures, "");
  if (!architecture_.empty() && section_.optional("layers") == nullptr) {
    if (!end_with_.empty() && end_with_ != kind_.classifier) {
      fail<ArgumentError>(
          R"({}: end_with needs layers on top, such as [{{ type = "dense", units = "outputs" }}])",
          section_.optional("end_with")->origin);
    }
    end_with_ = kind_.features;
  }
  if (has_weights && !architecture_.empty()) {
    const auto& [network, sum] =
        networks.pretrained(*section_.optional("weights"), architecture_, end_with_);
    pretrained_ = network;
    checksum_ = sum;
  } else if (has_weights) {
    const auto& [weights, sum] = networks.weights(*section_.optional("weights"));
    start_from_ = weights;
    checksum_ = checksum_.value_or(0) + sum;
  }
}

void ModelReader::complete_data(Item& data) const {
  if (!pretrained_ || data.as<Table>() == nullptr) return;
  const detail::PretrainedState& state = pretrained_->state();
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

ModelFunction ModelReader::base() const {
  if (pretrained_) return *pretrained_;
  if (onnx_) {
    return [network = *onnx_](const Scope& scope, const Value& x) {
      return network(scope / kOnnxScope, x);
    };
  }
  if (architecture_.empty()) return nullptr;
  return [build = kind_.build, end_with = end_with_](const Scope& scope, const Value& x) {
    return build(scope, x, {end_with});
  };
}

ModelFunction ModelReader::read_classifier(std::int64_t classes) {
  NamedTensors trained;
  if (pretrained_ && pretrained_->state().classes == classes) {
    const auto& [whole, sum] =
        networks_.pretrained(*section_.optional("weights"), architecture_, "");
    trained = whole.state().weights;
    checksum_ = sum;
  }
  return [trained, name = kind_.classifier, classes](const Scope& scope, const Value& x) {
    return nn::dense(GraphState::starting_from(scope, trained) / name, x, {.units = classes});
  };
}

void ModelReader::read(const DataSizes& sizes, Trial& trial) {
  const ModelFunction base = this->base();
  ModelFunction top;
  if (Item* layers = section_.optional("layers")) {
    top = read_layers(*layers, sizes);
    if (sizes.has_step_targets && masks_zero(*layers))
      leave_out_padding(trial.loss, layers->origin);
  } else if (onnx_) {
    top = without_what_the_loss_applies(trial.loss);
  } else {
    top = read_classifier(at_place(section_.origin(), sizes.outputs));
  }

  bool freezes_base = false;
  if (const Item* freeze = section_.optional("freeze")) {
    if (const auto* list = freeze->as<Array>()) {
      for (const Item& pattern : *list) trial.freeze.push_back(section_.text_of(pattern, "freeze"));
    } else if (freeze->as<bool>() == nullptr || (*freeze->as<bool>() && !base)) {
      section_.refuse(*freeze, "freeze",
                      base ? R"(true, false or a list such as ["layer1"])"
                           : "a list of layers, since there is no architecture or onnx file");
    } else {
      freezes_base = *freeze->as<bool>();
    }
  }
  trial.start_from = start_from_;
  trial.model = [base, top, freezes_base](const Scope& scope, const Value& x) {
    return top(scope, base ? base(freezes_base ? scope.frozen() : scope, cast(x, DType::f32)) : x);
  };
}

}  // namespace covey::config
