#include "config/model.h"

#include "config/networks.h"
#include "config/option_reader.h"
#include "nn/options.h"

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
    section.refuse(
        *freeze, "freeze",
        model.has_base()
            ? R"(true, false or a list such as ["layer1"])"
            : "a list of layers, since there is no architecture, transformer or onnx file");
  } else {
    model.freezes_base = *freeze->as<bool>();
  }
}

/// Also freezes what the adapters are for, unless the config says what.
void read_lora(Section& section, ModelConfig& model) {
  Item* item = section.optional("lora");
  if (item == nullptr || (item->as<bool>() != nullptr && !*item->as<bool>())) return;
  if (item->as<bool>() != nullptr) item->value = Table();
  ValueReader{section, "lora", {}, *item}.read(model.lora.emplace());
  const Item* freeze = section.optional("freeze");
  if (freeze != nullptr && freeze->as<bool>() != nullptr && !*freeze->as<bool>())
    fail<ArgumentError>("{}: lora adapts a frozen model, so leave freeze = false out",
                        freeze->origin);
  model.freezes_base = model.has_base();
  if (freeze == nullptr && !model.has_base() && model.has_weights) model.freeze = {"*"};
}

}  // namespace

ModelConfig read_model(Item& table, const std::filesystem::path& folder) {
  Section section(table, "in [model]");
  ModelConfig model;
  model.architecture = optional_text(section, "architecture");
  model.end_with = optional_text(section, "end_with");
  model.has_onnx = !optional_text(section, "onnx").empty();
  model.has_weights = !optional_text(section, "weights").empty();
  model.has_transformer = model.has_weights && !model.has_onnx && model.architecture.empty() &&
                          names_transformer(folder, *section.optional("weights"));
  section.optional("freeze");
  section.optional("lora");
  if (const Item* recipe = section.optional("recipe"))
    fail<ArgumentError>("{}: model.recipe cannot be swept", recipe->origin);
  if (model.has_weights && !model.has_base() && section.optional("layers") == nullptr) {
    fail<ArgumentError>(
        R"({}: these weights need "layers" or an "architecture". Only a transformer has its own: a folder that transformers or PEFT has saved, or a name such as "google-bert/bert-base-uncased")",
        section.optional("weights")->origin);
  }
  Item* layers = model.has_base() ? section.optional("layers") : section.required("layers");
  section.finish();
  if (model.has_onnx && !model.architecture.empty())
    fail<ArgumentError>("{}: give either architecture or onnx", section.optional("onnx")->origin);
  if (!model.has_base() && !model.end_with.empty()) {
    fail<ArgumentError>("{}: end_with needs an architecture, a transformer or an onnx file to cut",
                        section.optional("end_with")->origin);
  }
  if (!model.architecture.empty())
    model.kind = section.choice("architecture", models::kArchitectures, "");
  if (layers != nullptr) {
    model.layers = std::make_shared<const std::vector<Layer>>(read_layers(*layers));
    if (model.has_transformer && model.end_with.empty()) model.end_with = models::kPool;
  } else if (!model.has_onnx) {
    if (!model.end_with.empty() &&
        model.end_with != (model.has_transformer ? models::kClassifier : model.kind.classifier)) {
      fail<ArgumentError>(
          R"({}: end_with needs layers on top, such as [{{ type = "dense", units = "outputs" }}])",
          section.optional("end_with")->origin);
    }
    model.end_with = model.has_transformer ? "" : model.kind.features;
  }
  read_freeze(section, model);
  read_lora(section, model);
  return model;
}

}  // namespace covey::config
