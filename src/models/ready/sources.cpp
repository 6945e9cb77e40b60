#include "models/ready/sources.h"

#include <algorithm>

#include "base/file.h"
#include "formats/hub.h"
#include "formats/weight_files.h"
#include "models/model_files.h"
#include "models/ready/pretrained_file.h"
#include "runtime/weights.h"
#include "text/subwords/tokenizer_files.h"

namespace covey::models {
namespace {

/// That in the "config.json" of `folder`; or "", as for one of timm's.
std::string model_type_in(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / formats::kHubConfig;
  if (!is_present(path)) return "";
  return formats::read_json_file<nlohmann::json>(path, [](const nlohmann::json& config) {
    return config.contains("architecture")
               ? ""
               : formats::value_or<std::string>(config, "model_type", "");
  });
}

bool has_all_weights(const std::filesystem::path& folder) {
  const std::filesystem::path index = folder / formats::kHubShards;
  return is_present(folder / formats::kHubWeights) || is_present(folder / kWeightsFile) ||
         (is_present(index) && std::ranges::all_of(formats::shards_in(index), is_present));
}

bool has_whole_network(const std::filesystem::path& folder) {
  if (is_present(folder / kAdapterConfig)) return is_present(folder / kAdapterWeights);
  const std::string type = model_type_in(folder);
  if (type.empty()) return has_all_weights(folder);
  const Family& family = at_place(folder.string(), [&] { return std::cref(family_of(type)); });
  return has_all_weights(folder) &&
         (family.takes_images() ? is_present(folder / kImageProcessorConfig)
                                : text::holds_tokenizer(folder));
}

/// transformers leaves the files of sentence-transformers on the hub, and they decide the pooling.
bool may_lack_pooling(const std::filesystem::path& folder) {
  const std::string type = model_type_in(folder);
  return !type.empty() && !family_of(type).takes_images() && !is_present(folder / kSentenceModules);
}

}  // namespace

bool holds_transformer(const std::filesystem::path& folder) {
  return !holds_model(folder) &&
         (is_present(folder / kAdapterConfig) || !model_type_in(folder).empty());
}

bool is_for_the_hub(const std::filesystem::path& source) {
  return !is_present(source) && formats::is_hub_name(source) && !formats::holds_weights(source);
}

std::filesystem::path find_network_on_hub(const std::string& name, const Download& download) {
  return formats::find_on_hub(
      name, {has_whole_network, R"("*.json" "*model*.safetensors" vocab.txt)", may_lack_pooling},
      download);
}

bool names_pretrained_network(const std::filesystem::path& source) {
  return holds_transformer(source) || (is_for_the_hub(source) && !is_folder(source.parent_path()));
}

std::unique_ptr<PretrainedFile> PretrainedFile::open(const std::filesystem::path& source,
                                                     const Download& download) {
  const std::filesystem::path path =
      is_for_the_hub(source) ? find_network_on_hub(source, download) : source;
  const bool is_within =
      path.filename() == formats::kHubWeights || path.filename() == formats::kHubShards;
  const std::filesystem::path folder =
      is_within ? std::filesystem::absolute(path).parent_path() : path;
  if (!holds_transformer(folder)) return read_architecture_file(source, path);
  return read_transformer_file(
      path == source ? std::filesystem::absolute(folder).lexically_normal() : source, folder,
      download);
}

}  // namespace covey::models
