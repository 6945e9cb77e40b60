// Reads a folder that transformers or PEFT has saved.

#include <algorithm>

#include "base/file.h"
#include "base/wording.h"
#include "covey/graph.h"
#include "formats/hub.h"
#include "formats/weight_files.h"
#include "models/ready/companion_files.h"
#include "models/ready/peft.h"
#include "models/ready/pretrained_file.h"
#include "models/ready/sources.h"

namespace covey::models {
namespace {

/// What pretraining needed, and what old versions of transformers stored though it is constant.
bool is_left_over(const std::string& name) {
  return std::ranges::any_of(
      std::array{"cls.", "lm_head.", "vocab_", "decoder.", "pooler.", "qa_outputs.",
                 "embeddings.position_ids", "embeddings.token_type_ids", "embeddings.mask_token"},
      [&](const char* start) { return name.starts_with(start); });
}

/// As a family's table has it.
std::string plain_name(std::string name, const Family& family) {
  if (name.starts_with(family.prefix)) name.erase(0, family.prefix.size());
  for (const auto& [old, now] : {std::pair(".gamma", ".weight"), {".beta", ".bias"}}) {
    if (name.ends_with(old)) name.replace(name.rfind('.'), name.size(), now);
  }
  return name;
}

NamedTensors read_checkpoint(const std::filesystem::path& folder) {
  for (const char* file : {formats::kHubWeights, formats::kHubShards}) {
    if (is_present(folder / file)) return formats::read_weight_file(folder / file).tensors;
  }
  fail<MissingFileError>(
      "{}: has no {}, and Covey reads no pickle; load the model in transformers, and write it with "
      "save_pretrained",
      folder.string(), formats::kHubWeights);
}

class TransformerFile final : public PretrainedFile {
 public:
  /// `adapter` may be null.
  TransformerFile(std::string name, const std::filesystem::path& folder, const PeftAdapter* adapter)
      : own_{std::move(name), formats::read_json_file<nlohmann::json>(folder / formats::kHubConfig,
                                                                      read_encoder_config)} {
    EncoderConfig& config = own_.config;
    const Family& family = *config.family;
    if (family.takes_images()) {
      read_image_processor(folder, config, whole_);
    } else {
      own_.tokenizer = read_own_tokenizer(folder, config);
    }
    const std::optional<Pooling> pooling = read_sentence_pooling(folder);
    NamedTensors stored;
    for (const auto& [key, tensor] : read_checkpoint(folder)) {
      if (config.foreign_head.empty() || !is_in_head(key)) stored[plain_name(key, family)] = tensor;
    }
    if (adapter != nullptr) add(*adapter, stored);
    take_weights(std::move(stored));
    own_.pooling = pooling.value_or(Pooling{.has_dense = whole_.weights.contains(kPoolerWeight)});
    if (whole_.classes == 1 && config.link == Link::softmax) config.link = Link::none;
    if (std::ssize(config.labels) != whole_.classes) {
      config.labels.clear();
      for (std::int64_t label = 0; label < whole_.classes; ++label)
        config.labels.push_back(fmt::format("LABEL_{}", label));
    }
    whole_.architecture = config.model_type;
  }

  bool is_transformer() const override { return true; }

  detail::PretrainedState cut(const PretrainedOptions& options) override {
    const EncoderConfig& config = own_.config;
    if (!options.architecture.empty() && options.architecture != config.model_type) {
      fail<DataError>("{}: is a transformer of the type {}, not {}; leave the architecture out",
                      own_.source, config.model_type, options.architecture);
    }
    if (!config.foreign_head.empty() && options.end_with.empty() && options.classes == 0) {
      fail<DataError>(
          R"({}: Covey does not implement the head of {}; give it a new one, or end with "pool" or a layer)",
          own_.source, config.foreign_head);
    }
    detail::PretrainedState state = whole_;
    state.end_with = options.end_with;
    if (options.classes > 0) state.classes = options.classes;
    state.transformer = std::make_shared<const Transformer>(own_);
    state.weights.clear();
    std::vector<std::string> missing;
    for (const Origin& origin : origins(state)) {
      const bool is_head = is_in_head(origin.variable);
      const bool is_of_other_size =
          state.classes != whole_.classes && origin.variable.starts_with(kClassifier);
      if (whole_.weights.contains(origin.variable) && !is_of_other_size) {
        state.weights[origin.variable] = whole_.weights.at(origin.variable);
      } else if (options.classes == 0 || !(is_head || origin.variable.starts_with(kPool))) {
        missing.push_back(origin.tensor);
      }
    }
    refuse_differences(missing, {}, {});
    return state;
  }

 private:
  /// Of the variables that `state` declares, but for those of its normalisation.
  static std::vector<Origin> origins(detail::PretrainedState state) {
    const EncoderConfig& config = state.transformer->config;
    const Graph graph;
    state.normalization.clear();
    build_transformer(graph.scope(), encoder_input(graph, config), state, {});
    std::vector<Origin> all;
    for (const Node* variable : graph.state().variables()) {
      if (const auto origin = pytorch_origin(graph.state(), *variable, config.family->names))
        all.push_back(*origin);
    }
    return all;
  }

  /// Of the whole network, with a head.
  std::vector<Origin> all_origins(std::int64_t classes) const {
    return origins({.architecture = {},
                    .end_with = {},
                    .classes = classes,
                    .transformer = std::make_shared<const Transformer>(own_)});
  }

  void add(const PeftAdapter& adapter, NamedTensors& stored) {
    const Family& family = *own_.config.family;
    for (const auto& [key, tensor] : adapter.tensors) {
      const std::string name = plain_name(key, family);
      const std::size_t end = std::min(name.find(".lora_"), name.rfind('.'));
      const std::string layer = name.substr(0, end);
      stored[stored_name(family.running_names, layer).value_or(layer) + name.substr(layer.size())] =
          tensor;
      if (is_in_head(name)) own_.config.foreign_head.clear();
    }
    nn::Lora lora = adapter.lora;
    lora.targets.clear();
    for (const Origin& origin : all_origins(1)) {
      const std::string layer = origin.tensor.substr(0, origin.tensor.rfind('.'));
      if (origin.axes.size() == 2 && !is_in_head(layer) &&
          stored.contains(layer + ".lora_A.weight"))
        lora.targets.push_back(layer_of(origin.variable));
    }
    own_.adapters = lora;
    if (!adapter.labels.empty())
      formats::read_json<nlohmann::json>(
          adapter.labels, [&](const nlohmann::json& json) { read_labels(json, own_.config); });
  }

  /// Lets go of each tensor once it is in Covey's layout.
  void take_weights(NamedTensors stored) {
    const auto last =
        stored.find(stored_name(own_.config.family->names, kClassifier).value_or("") + ".bias");
    whole_.classes = last != stored.end() ? last->second.size() : 0;
    std::vector<std::string> misfits;
    for (const Origin& origin : all_origins(std::max<std::int64_t>(whole_.classes, 1))) {
      const auto entry = stored.extract(origin.tensor);
      if (entry.empty()) continue;
      if (const auto misfit = origin.misfit(entry.mapped())) {
        misfits.push_back(*misfit);
      } else {
        whole_.weights[origin.variable] = origin.from(entry.mapped());
      }
    }
    std::vector<std::string> unused = keys_of(stored);
    std::erase_if(unused, is_left_over);
    refuse_differences({}, unused, misfits);
  }

  void refuse_differences(const std::vector<std::string>& missing,
                          const std::vector<std::string>& unused,
                          const std::vector<std::string>& misfits) const {
    if (missing.empty() && unused.empty() && misfits.empty()) return;
    fail<DataError>("{}: these are not the weights of the {} that its config describes{}{}",
                    own_.source, own_.config.model_type,
                    own_.adapters ? ", with adapters on dense layers" : "",
                    list_differences(missing, unused, misfits));
  }

  Transformer own_;
  /// With all the weights that there are.
  detail::PretrainedState whole_;
};

}  // namespace

std::unique_ptr<PretrainedFile> read_transformer_file(const std::string& name,
                                                      const std::filesystem::path& path,
                                                      const Download& download) {
  if (!is_present(path / kAdapterConfig))
    return std::make_unique<TransformerFile>(name, path, nullptr);
  const PeftAdapter adapter = read_peft(path);
  return at_place(name, [&] {
    const std::filesystem::path base = adapter.base;
    if (is_present(base) || base.is_absolute() || adapter.base.starts_with('.'))
      return std::make_unique<TransformerFile>(std::filesystem::absolute(base), base, &adapter);
    return std::make_unique<TransformerFile>(base, find_network_on_hub(base, download), &adapter);
  });
}

}  // namespace covey::models
