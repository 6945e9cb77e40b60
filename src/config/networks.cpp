#include "config/networks.h"

#include "base/checksum.h"
#include "base/fail.h"
#include "base/file.h"
#include "base/random.h"
#include "config/paths.h"
#include "data/images/decoding.h"
#include "data/preprocessing.h"
#include "formats/hub.h"
#include "formats/weight_files.h"
#include "models/onnx/network.h"
#include "models/ready/sources.h"
#include "runtime/weights.h"
#include "sweep/folder/loading.h"

namespace covey::config {
namespace {

std::uint64_t checksum_of(const NamedTensors& tensors, std::uint64_t sum = 0) {
  for (const auto& [name, tensor] : tensors)
    sum = derive_key(derive_key(sum, name), crc32c(bytes_of(tensor)));
  return sum;
}

/// With the preprocessing of the model in `folder`, if there is one.
Weights with_origin(const Weights& weights, const std::filesystem::path& folder) {
  if (!is_present(folder / "model.json")) return weights;
  auto part = std::make_shared<detail::WeightsPart>(*weights.parts().front());
  part->model =
      formats::read_json(read_file(folder / "model.json"), [&](const formats::Json& model) {
        // Its tokenizer may be kept with its base.
        if (model.contains("provenance"))
          return *Weights(Model::load(folder)).parts().front()->model;
        auto preprocessing = std::make_shared<data::Preprocessing>(
            data::preprocessing_from_json(model.value("preparation", formats::Json::object())));
        // Also one that was trained on arrays took picture files without a background.
        if (model.value("format", 0) == 1)
          preprocessing->edit<data::PictureDecoding>().background = formats::Background::none;
        return ModelOrigin{preprocessing};
      });
  return Weights::of_parts({part});
}

/// `whole` is where it would be as a path.
bool is_name_on_hub(const std::string& given, const std::filesystem::path& whole) {
  return formats::is_hub_name(given) && !is_present(whole) && !formats::holds_weights(whole);
}

/// The entry for `key`, which `make` gives the first time.
template <class Map, class Make>
auto& remembered(Map& map, const std::string& key, const Item& path, const Make& make) {
  const auto found = map.find(key);
  return (found != map.end() ? found : map.emplace(key, at_place(path.origin, make)).first)->second;
}

}  // namespace

bool names_transformer(const std::filesystem::path& folder, Item weights) {
  const std::string given = *weights.as<std::string>();
  resolve_path(folder, weights);
  const std::filesystem::path whole = *weights.as<std::string>();
  // A folder that the name starts with makes it a path with a slip in it, not one on the hub.
  return (is_name_on_hub(given, whole) && !is_folder(whole.parent_path())) ||
         at_place(weights.origin, [&] { return models::holds_transformer(whole); });
}

std::filesystem::path Networks::locate(Item& path) const {
  Item resolved = path;
  resolve_path(folder_, resolved);
  const std::filesystem::path whole = *resolved.as<std::string>();
  if (is_name_on_hub(*path.as<std::string>(), whole)) return *path.as<std::string>();
  path = resolved;
  return at_place(path.origin, [&] { return winner_or_itself(whole); });
}

const Networks::Loaded<models::Pretrained>& Networks::pretrained(
    Item& path, const models::PretrainedOptions& options) {
  const std::string source = locate(path).string();
  const std::string key = fmt::format("{}\n{}\n{}\n{}", source, options.architecture,
                                      options.end_with, options.classes);
  return remembered(cuts_, key, path, [&] {
    std::unique_ptr<models::PretrainedFile>& file = files_[source];
    if (!file) file = models::PretrainedFile::open(source, download_);
    if (options.architecture.empty() && !file->is_transformer())
      fail<ArgumentError>("{}: is no transformer, so give its architecture too", source);
    const auto state = std::make_shared<const detail::PretrainedState>(file->cut(options));
    return Loaded<models::Pretrained>{
        models::Pretrained(state),
        checksum_of(state->weights,
                    checksum_of(state->normalization,
                                state->transformer ? state->transformer->checksum() : 0))};
  });
}

Networks::Loaded<models::Onnx> Networks::onnx(Item& path, const std::string& end_with) {
  resolve_path(folder_, path);
  const std::string& file = *path.as<std::string>();
  const auto& [network, checksum] = remembered(onnx_files_, file, path, [&] {
    auto read = std::make_shared<const detail::OnnxNetwork>(file, edition_);
    const std::uint64_t sum = checksum_of(read->file().initializers, read->checksum());
    return Loaded<decltype(read)>{std::move(read), sum};
  });
  return {at_place(path.origin, [&, own = network] { return models::Onnx(own, {end_with}); }),
          checksum};
}

const Networks::Loaded<Weights>& Networks::weights(Item& path) {
  const std::filesystem::path source = locate(path);
  return remembered(weights_, source.string(), path, [&] {
    if (source.is_relative()) fail<MissingFileError>("{}: there is no such file", source.string());
    const Weights weights =
        with_origin(Weights(source), is_folder(source) ? source : source.parent_path());
    return Loaded<Weights>{weights, checksum_of(weights.parts().front()->tensors)};
  });
}

}  // namespace covey::config
