#include "models/ready/peft.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/file.h"
#include "base/paths.h"
#include "base/wording.h"
#include "data/images/decoding.h"
#include "data/images/recipe.h"
#include "data/text/vocabularies.h"
#include "formats/safetensors.h"
#include "models/model_state.h"
#include "models/prediction_csv.h"
#include "models/ready/pretrained_state.h"
#include "models/ready/sources.h"
#include "nn/options.h"
#include "runtime/evaluator.h"

namespace covey::models {
namespace {

constexpr std::string_view kPeftPrefix = "base_model.model.";
/// In the metadata of the weights, since PEFT's config has no place for the names of classes.
constexpr const char* kLabelsKey = "covey_labels";

/// Whether a key is read, or only chose the layers, which the tensors tell, or changes no result.
bool is_understood(const std::string& key, const nlohmann::json& value) {
  if (key == "bias") return value == "none";
  if (key == "peft_type") return value == "LORA";
  if (key == "task_type") return value == "SEQ_CLS" || value == "FEATURE_EXTRACTION";
  if (key == "revision") return value == "main";
  // The other ways change the base's weights too.
  if (key == "init_lora_weights")
    return value == true || value == "gaussian" || value == "eva" || value == "orthogonal";
  return std::ranges::count(
             std::array{"auto_mapping", "base_model_name_or_path", "eva_config", "exclude_modules",
                        "inference_mode", "layers_pattern", "layers_to_transform", "lora_alpha",
                        "lora_dropout", "megatron_core", "modules_to_save", "peft_version",
                        "qalora_group_size", "r", "target_modules", "use_rslora"},
             key) > 0;
}

/// Collects what PEFT's two files are to hold.
class PeftWriter {
 public:
  explicit PeftWriter(const ModelState& model)
      : model_(model),
        graph_(model.graph()),
        scope_(graph_.provenance.transformers.begin()->first),
        base_(graph_.provenance.transformers.begin()->second),
        family_(family_of(base_.model_type)),
        has_head_(base_.has_head && graph_.graph.state().find_variable(
                                        join_path(scope_, "classifier/bias")) != nullptr) {}

  /// Returns the trained variables that it has no place for.
  std::vector<std::string> add_variables() {
    std::vector<std::string> left_out;
    for (const Node* variable : graph_.graph.state().variables()) {
      const std::string name(path_within(scope_, variable->label).value_or(""));
      const bool is_adapter = graph_.provenance.adapters.contains(layer_of(variable->label)) &&
                              (name.ends_with(kLoraDown) || name.ends_with(kLoraUp));
      Node own = *variable;
      own.label = name;
      const auto origin = name.empty() || (is_in_head(name) && !has_head_)
                              ? std::nullopt
                              : pytorch_origin(graph_.graph.state(), own, family_.names);
      if (origin && (is_adapter || is_in_head(name) || variable->role == Role::trainable)) {
        add(*origin, variable->label, is_adapter);
      } else if (origin) {
        frozen_[name] = model_.weights().at(variable->label);
      } else if (variable->role == Role::trainable) {
        left_out.push_back(variable->label);
      }
    }
    return left_out;
  }

  /// PEFT adds the adapters to the base as it finds that, so Covey's must have stayed the same.
  /// Returns what else its users must do otherwise than the base's files say.
  std::vector<std::string> compare_with_base() const {
    std::optional<Pretrained> base;
    try {
      base.emplace(base_.source, PretrainedOptions{.classes = 1});
    } catch (const MissingFileError&) {
      return {};  // It may be on the machine that reads the adapters.
    }
    const detail::PretrainedState& state = base->state();
    for (const auto& [name, tensor] : frozen_) {
      const auto found = state.weights.find(name);
      if (found == state.weights.end() ||
          !std::ranges::equal(found->second.values<float>(), tensor.values<float>()))
        fail<ArgumentError>("{} is not as {} has it, so PEFT would predict otherwise", name,
                            base_.source);
    }
    std::vector<std::string> warnings;
    const std::vector<std::string>& labels = state.transformer->config.labels;
    if (has_head_ && labels.size() == graph_.classes.size() && labels != graph_.classes)
      warnings.push_back(fmt::format("its outputs are {}, but the base's config calls them {}",
                                     list_some(graph_.classes), list_some(labels)));
    const auto text = data::find_text_coding(graph_.preprocessing);
    if (const auto& own = state.transformer->tokenizer;
        text && own && text->max_length != own->max_length())
      warnings.push_back(
          fmt::format("the folder does not say that texts are cut to {} tokens", text->max_length));
    const auto recipe = graph_.preprocessing.find<data::ImageRecipe>();
    if (recipe && state.size &&
        data::describe_transforms(recipe->transforms) !=
            data::describe_transforms(base->transforms()))
      warnings.push_back("the folder does not say that images are prepared by " +
                         data::describe_transforms(recipe->transforms));
    if (data::channels_in(graph_.preprocessing) == 1 && state.transformer->config.channels != 1)
      warnings.emplace_back("the folder does not say that images are made grey");
    return warnings;
  }

  void write(const std::filesystem::path& folder) const {
    if (targets_.empty()) fail<ArgumentError>("none of the model's adapters is on its transformer");
    nlohmann::json config = {{"peft_type", "LORA"},
                             {"task_type", nullptr},
                             {"base_model_name_or_path", base_.source},
                             {"r", lora_->rank},
                             {"lora_alpha", lora_->alpha},
                             {"lora_dropout", lora_->dropout},
                             {"bias", "none"},
                             {"inference_mode", true},
                             {"target_modules", targets_}};
    if (!family_.takes_images()) config["task_type"] = has_head_ ? "SEQ_CLS" : "FEATURE_EXTRACTION";
    if (!saved_.empty()) config["modules_to_save"] = saved_;
    formats::Metadata metadata = {{"format", "pt"}};
    if (has_head_) metadata[kLabelsKey] = formats::write_json(labels());
    make_folder(folder);
    write_file(folder / kAdapterWeights, formats::encode_safetensors(tensors_, metadata));
    write_file(folder / kAdapterConfig, formats::write_json(config, 2) + '\n');
  }

 private:
  void add(const Origin& origin, const std::string& variable, bool is_adapter) {
    Tensor tensor = model_.weights().at(variable);
    const std::string stored =
        origin.tensor.substr(0, std::min(origin.tensor.find(".lora_"), origin.tensor.rfind('.')));
    const std::string layer = running_name(stored);
    const bool is_head = is_in_head(layer);
    if (is_adapter) {
      if (is_head)
        fail<ArgumentError>("PEFT keeps a head whole, but {} has an adapter; merge that",
                            layer_of(variable));
      targets_.insert(layer);
      if (variable.ends_with(kLoraDown))
        add_settings(graph_.provenance.adapters.at(layer_of(variable)), tensor.shape()[1]);
    } else {
      saved_.insert(layer.substr(0, layer.find('.')));
      if (layer_of(origin.variable) == kClassifier) tensor = in_units_of_targets(tensor);
    }
    const std::string key =
        fmt::format("{}{}{}{}", kPeftPrefix, has_head_ && !is_head ? family_.prefix : "", layer,
                    origin.tensor.substr(stored.size()));
    tensors_[key] = origin.axes.empty() ? tensor : Evaluator().transposed(tensor, origin.axes);
  }

  std::string running_name(const std::string& stored) const {
    std::vector<NameRule> back;
    for (const NameRule& rule : family_.running_names) back.push_back({rule.stored, rule.own});
    return stored_name(back, stored).value_or(stored);
  }

  void add_settings(const Provenance::Adapter& adapter, std::int64_t rank) {
    const nn::Lora own{rank, adapter.alpha, adapter.dropout};
    if (lora_.value_or(own) != own)
      fail<ArgumentError>("the model's adapters differ in their settings");
    lora_ = own;
  }

  /// A model for numbers learns them standardised, which the last layer's weight or bias undoes.
  Tensor in_units_of_targets(const Tensor& given) const {
    const std::vector<double>& means = graph_.preprocessing.target_means;
    if (means.empty() || !graph_.classes.empty() || gives_chances()) return given;
    Tensor tensor = given.clone();
    std::size_t place = 0;
    for (float& value : tensor.mutable_values<float>()) {
      const std::size_t target = place++ % means.size();
      value = static_cast<float>(value * graph_.preprocessing.target_deviations[target] +
                                 (tensor.shape().rank() == 1 ? means[target] : 0));
    }
    return tensor;
  }

  bool gives_chances() const {
    return edge_of(graph_.outputs.begin()->second).node->op == Op::sigmoid;
  }

  nlohmann::json labels() const {
    const std::int64_t outputs = model_.weights().at(join_path(scope_, "classifier/bias")).size();
    const std::vector<std::string>& classes = graph_.classes;
    if (std::ssize(classes) == outputs && !gives_chances())
      return labels_to_json(classes, Link::softmax);
    if (classes.size() == 2 && outputs == 1) return labels_to_json({classes[1]}, Link::sigmoid);
    return labels_to_json(classes.empty() ? target_names(graph_) : classes,
                          gives_chances() ? Link::sigmoid : Link::none);
  }

  const ModelState& model_;
  const ModelGraph& graph_;
  const std::string& scope_;
  const Provenance::Transformer& base_;
  const Family& family_;
  bool has_head_;
  std::optional<nn::Lora> lora_;
  std::set<std::string> targets_;
  std::set<std::string> saved_;
  NamedTensors tensors_;
  /// The base's, by their names within it.
  NamedTensors frozen_;
};

}  // namespace

PeftAdapter read_peft(const std::filesystem::path& folder) {
  PeftAdapter adapter;
  formats::read_json_file<nlohmann::json>(
      folder / kAdapterConfig, [&](const nlohmann::json& config) {
        if (config.at("peft_type") != "LORA") formats::refuse_setting(config, "peft_type");
        for (const auto& entry : config.items()) {
          if (formats::is_set(config, entry.key()) && !is_understood(entry.key(), entry.value()))
            formats::refuse_setting(config, entry.key());
        }
        adapter.base = formats::value_or<std::string>(config, "base_model_name_or_path", "");
        if (adapter.base.empty()) fail<DataError>("it names no base; set base_model_name_or_path");
        const double rank = formats::value_or(config, "r", 8.0);
        if (!kCount.holds(rank)) formats::refuse_setting(config, "r");
        adapter.lora = {static_cast<std::int64_t>(rank),
                        formats::value_or(config, "lora_alpha", 8.0),
                        formats::value_or(config, "lora_dropout", 0.0)};
        if (formats::is_set(config, "use_rslora")) adapter.lora.alpha *= std::sqrt(rank);
        check_bounds(adapter.lora);
      });
  const std::filesystem::path path = folder / kAdapterWeights;
  formats::Metadata metadata;
  for (const auto& [key, tensor] :
       at_place(path.string(), [&] { return formats::read_safetensors(path, &metadata); }))
    adapter.tensors[key.starts_with(kPeftPrefix) ? key.substr(kPeftPrefix.size()) : key] = tensor;
  adapter.labels = metadata[kLabelsKey];
  return adapter;
}

void write_peft(const std::filesystem::path& folder, const Model& model,
                const WritePeftOptions& options) {
  const ModelState& state = model.state();
  if (!state.members().empty())
    fail<ArgumentError>(
        "an average of models has several sets of adapters; take one trial's model");
  state.refuse_groups("PEFT's folder holds one set");
  const Provenance& provenance = state.graph().provenance;
  if (provenance.transformers.size() != 1 || provenance.adapters.empty())
    fail<ArgumentError>("PEFT's format is for a model with adapters on one pretrained transformer");
  PeftWriter writer(state);
  const std::vector<std::string> left_out = writer.add_variables();
  std::vector<std::string> warnings = writer.compare_with_base();
  writer.write(folder);
  if (!left_out.empty())
    warnings.push_back("PEFT's format has no place for, and so leaves out, " + list_some(left_out));
  if (options.on_warning) std::ranges::for_each(warnings, options.on_warning);
}

}  // namespace covey::models
