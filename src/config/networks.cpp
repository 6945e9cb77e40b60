#include "config/networks.h"

#include "base/checksum.h"
#include "base/fail.h"
#include "base/file.h"
#include "base/random.h"
#include "config/paths.h"
#include "data/images/decoding.h"
#include "data/preprocessing.h"
#include "formats/weight_files.h"
#include "models/onnx/network.h"
#include "models/ready/hub.h"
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
      formats::read_json(read_file(folder / "model.json"), [](const formats::Json& model) {
        auto preprocessing = std::make_shared<data::Preprocessing>(
            data::preprocessing_from_json(model.value("preparation", formats::Json::object())));
        // Also one that was trained on arrays took picture files without a background.
        if (model.value("format", 0) == 1)
          preprocessing->edit<data::PictureDecoding>().background = formats::Background::none;
        return ModelOrigin{preprocessing};
      });
  return Weights::of_parts({part});
}

/// The entry for `key`, which `make` gives the first time.
template <class Map, class Make>
auto& remembered(Map& map, const std::string& key, const Item& path, const Make& make) {
  const auto found = map.find(key);
  return (found != map.end() ? found : map.emplace(key, at_place(path.origin, make)).first)->second;
}

}  // namespace

std::filesystem::path Networks::locate(Item& path) const {
  Item resolved = path;
  resolve_path(folder_, resolved);
  const std::filesystem::path whole = *resolved.as<std::string>();
  if (models::is_hub_name(*path.as<std::string>()) && !is_present(whole) &&
      !formats::holds_weights(whole))
    return *path.as<std::string>();
  path = resolved;
  return at_place(path.origin, [&] { return winner_or_itself(whole); });
}

const Networks::Loaded<models::Pretrained>& Networks::pretrained(Item& path,
                                                                 const std::string& architecture,
                                                                 const std::string& end_with) {
  const std::string source = locate(path).string();
  return remembered(cuts_, fmt::format("{}\n{}\n{}", source, architecture, end_with), path, [&] {
    auto file = files_.find(source);
    if (file == files_.end()) file = files_.try_emplace(source, source, download_).first;
    const models::Pretrained network = file->second.cut(architecture, end_with);
    const detail::PretrainedState& state = network.state();
    return Loaded<models::Pretrained>{network,
                                      checksum_of(state.weights, checksum_of(state.normalization))};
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
    if (source.is_relative()) {
      fail<MissingFileError>(
          "{}: there is no such file; for a name on the hub, give its architecture too",
          source.string());
    }
    const Weights weights =
        with_origin(Weights(source), is_folder(source) ? source : source.parent_path());
    return Loaded<Weights>{weights, checksum_of(weights.parts().front()->tensors)};
  });
}

}  // namespace covey::config
