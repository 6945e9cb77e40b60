#include "config/model.h"

namespace covey::config {
namespace {

std::string optional_text(Section& section, std::string_view key) {
  const Item* item = section.optional(key);
  return item == nullptr ? "" : section.text_of(*item, key);
}

void read_freeze(Section& section, ModelConfig& model) {
  const Item* freeze = section.optional("freeze");
  if (freeze == nullptr) return;
  if (const auto* list = freeze->as<Array>()) {
    for (const Item& pattern : *list) model.freeze.push_back(section.text_of(pattern, "freeze"));
  } else if (freeze->as<bool>() == nullptr || (*freeze->as<bool>() && !model.has_base())) {
    section.refuse(*freeze, "freeze",
                   model.has_base()
                       ? R"(true, false or a list such as ["layer1"])"
                       : "a list of layers, since there is no architecture or onnx file");
  } else {
    model.freezes_base = *freeze->as<bool>();
  }
}

}  // namespace

ModelConfig read_model(Item& table) {
  Section section(table, "in [model]");
  ModelConfig model;
  model.architecture = optional_text(section, "architecture");
  model.end_with = optional_text(section, "end_with");
  model.has_onnx = !optional_text(section, "onnx").empty();
  model.has_weights = !optional_text(section, "weights").empty();
  section.optional("freeze");
  if (const Item* recipe = section.optional("recipe"))
    fail<ArgumentError>("{}: model.recipe cannot be swept", recipe->origin);
  Item* layers = model.has_base() ? section.optional("layers") : section.required("layers");
  section.finish();
  if (model.has_onnx && !model.architecture.empty())
    fail<ArgumentError>("{}: give either architecture or onnx", section.optional("onnx")->origin);
  if (!model.has_base() && !model.end_with.empty()) {
    fail<ArgumentError>("{}: end_with needs an architecture or an onnx file to cut",
                        section.optional("end_with")->origin);
  }
  if (!model.architecture.empty())
    model.kind = section.choice("architecture", models::kArchitectures, "");
  if (layers != nullptr) {
    model.layers = std::make_shared<const std::vector<Layer>>(read_layers(*layers));
  } else if (!model.architecture.empty()) {
    if (!model.end_with.empty() && model.end_with != model.kind.classifier) {
      fail<ArgumentError>(
          R"({}: end_with needs layers on top, such as [{{ type = "dense", units = "outputs" }}])",
          section.optional("end_with")->origin);
    }
    model.end_with = model.kind.features;
  }
  read_freeze(section, model);
  return model;
}

}  // namespace covey::config
