// Reads the weights of a ready architecture, and what is known of how it takes its images.

#include <algorithm>
#include <cmath>
#include <set>

#include "base/file.h"
#include "base/wording.h"
#include "covey/graph.h"
#include "covey/weights.h"
#include "data/images/inference.h"
#include "data/images/options.h"
#include "data/images/recipe.h"
#include "formats/hub.h"
#include "formats/json.h"
#include "models/model_files.h"
#include "models/model_state.h"
#include "models/ready/catalogue.h"
#include "models/ready/dialects.h"
#include "models/ready/pretrained_file.h"

namespace covey::models {
namespace {

std::vector<Origin> origins_in(const std::string& architecture, const ArchitectureOptions& options,
                               Dialect dialect, std::int64_t channels) {
  const Architecture kind = choose(kArchitectures, "architecture", architecture);
  const Graph graph;
  kind.build(graph.scope(), graph.input("x", DType::f32, {kAny, kind.size, kind.size, channels}),
             options);
  return origins_of(graph.state(), architecture, dialect);
}

std::string top_of(const std::string& name) { return name.substr(0, name.find('/')); }

/// Tensors do not show all of a network: anti-aliased ResNets have those of plain ones.
void require_same_network(const formats::Json& document, const std::string& architecture) {
  const auto refuse = [&](const std::string& what) {
    fail<DataError>(
        "these weights are for {}, which computes otherwise than {} does, although it "
        "has the same tensors; export that network to ONNX, and give that file",
        what, architecture);
  };
  const std::string name = split(document.value("architecture", architecture), '.').front();
  // timm has had names such as "tv_resnet50" for other weights of the same networks.
  if (name != architecture && !name.ends_with("_" + architecture) &&
      name != "gluon_" + architecture + "_v1b")
    refuse(name);
  formats::Json settings = document.value("model_args", formats::Json::object());
  if (document.contains("global_pool")) settings["global_pool"] = document["global_pool"];
  for (const auto& setting : settings.items()) {
    const std::string& key = setting.key();
    const bool is_harmless = key == "num_classes" || key == "in_chans" ||
                             key.starts_with("drop_") ||
                             (key == "global_pool" && setting.value() == "avg");
    if (!is_harmless) refuse(fmt::format("{} with {} = {}", name, key, setting.value().dump()));
  }
}

/// What timm's "config.json" says, if it is one.
void read_timm_config(const formats::Json& document, detail::PretrainedState& state) {
  require_same_network(document, state.architecture);
  const formats::Json& config =
      document.contains("pretrained_cfg") ? document["pretrained_cfg"] : document;
  if (!config.contains("input_size")) return;
  const data::Normalize normalize{config.at("mean"), config.at("std")};
  data::check_options(normalize);
  state.normalization = normalization_of(normalize.mean, normalize.deviation);
  const Size2d crop(config["input_size"].at(1), config["input_size"].at(2));
  const double share = config.value("crop_pct", 0.875);
  data::kShareOfArea.check("crop_pct", share);
  const double side = std::floor(static_cast<double>(std::max(crop.height, crop.width)) / share);
  data::kSide.check("input_size", side);
  state.size = {static_cast<std::int64_t>(side), crop,
                choose(choices_of(Of<data::Interpolation>()), "interpolation",
                       config.value("interpolation", std::string("bilinear")))};
}

/// How a model of Covey's had its images prepared.
void read_preprocessing(const ModelGraph& model, detail::PretrainedState& state) {
  const auto input = model.inputs.find("x");
  if (input == model.inputs.end() || input->second.shape().rank() != 4) return;
  const Size2d crop = data::size_of_image(input->second.shape().slice(1));
  state.size = {std::max(crop.height, crop.width), crop};
  const auto recipe = model.preprocessing.get<data::ImageRecipe>();
  bool is_plain = !recipe.mean && !recipe.earlier;
  for (const data::Transform& transform : recipe.transforms) {
    if (const auto* resize = std::get_if<data::Resize>(&transform)) {
      state.size = {std::max(resize->shorter_side, state.size->shorter_side), crop,
                    resize->interpolation};
    } else if (const auto* cover = std::get_if<data::ScaleAndCrop>(&transform)) {
      state.size = {std::max(cover->size.height, cover->size.width), crop, cover->interpolation};
    } else if (data::rescales_values(transform)) {
      const auto* normalize = std::get_if<data::Normalize>(&transform);
      is_plain = is_plain && normalize != nullptr && state.normalization.empty();
      if (is_plain) state.normalization = normalization_of(normalize->mean, normalize->deviation);
    }
  }
  if (!is_plain) {
    fail<DataError>(
        "its images were normalised in a way that weights cannot bring along; give its "
        "weights.safetensors, and the same transforms");
  }
}

class ArchitectureFile final : public PretrainedFile {
 public:
  ArchitectureFile(std::string name, std::filesystem::path path);

  bool is_transformer() const override { return false; }
  detail::PretrainedState cut(const PretrainedOptions& options) override;

 private:
  struct Fit {
    std::string architecture;
    std::int64_t classes;
    std::vector<Origin> needed;
    std::vector<std::string> missing = {};
    std::vector<std::string> unused = {};
    std::vector<std::string> misfits = {};

    std::size_t differences() const { return missing.size() + unused.size() + misfits.size(); }
  };

  Fit fit(const std::string& architecture, const std::string& end_with) const;
  void add_preprocessing(detail::PretrainedState& state) const;

  std::string name_;
  std::filesystem::path config_;
  std::optional<Model> model_;
  NamedTensors tensors_;
  Dialect dialect_;
  /// In Covey's layout, by their names in the file.
  NamedTensors converted_;
};

ArchitectureFile::ArchitectureFile(std::string name, std::filesystem::path path)
    : name_(std::move(name)) {
  for (const char* file : {formats::kHubWeights, formats::kHubShards}) {
    if (is_present(path / file)) path /= file;
    if (path.filename() == file) config_ = path.parent_path() / formats::kHubConfig;
  }
  if (holds_model(path)) model_ = Model::load(path);
  tensors_ = model_ ? model_->state().weights() : read_weights(path);
  std::erase_if(tensors_,
                [](const auto& entry) { return entry.first.ends_with(".num_batches_tracked"); });
  dialect_ = dialect_of(tensors_);
}

ArchitectureFile::Fit ArchitectureFile::fit(const std::string& architecture,
                                            const std::string& end_with) const {
  // The file decides the channels, by its first weight, and the classes, by its last bias.
  const std::vector<Origin> usual = origins_in(architecture, {}, dialect_, 3);
  const auto size_in_file = [&](const Origin& origin, int axis) {
    const auto found = tensors_.find(origin.tensor);
    const bool tells = found != tensors_.end() && found->second.size() > 0 &&
                       found->second.shape().rank() == origin.stored_shape.rank();
    return (tells ? found->second.shape() : origin.stored_shape)[axis];
  };
  const std::int64_t channels = size_in_file(usual.front(), usual.front().axes.empty() ? 2 : 1);
  const std::int64_t classes = size_in_file(usual.back(), 0);
  Fit fit{architecture, tensors_.contains(usual.back().tensor) ? classes : 0,
          origins_in(architecture, {end_with, classes}, dialect_, channels)};

  for (const Origin& origin : fit.needed) {
    const auto found = tensors_.find(origin.tensor);
    if (found == tensors_.end()) {
      fit.missing.push_back(origin.tensor);
    } else if (const auto misfit = origin.misfit(found->second)) {
      fit.misfits.push_back(*misfit);
    }
  }
  std::set<std::string> known;
  for (const Origin& origin : usual) known.insert({origin.tensor, top_of(origin.tensor)});
  for (const auto& [name, tensor] : tensors_) {
    // A model of Covey's may have had layers on top.
    if (!known.contains(name) && (dialect_ != Dialect::covey || known.contains(top_of(name))))
      fit.unused.push_back(name);
  }
  return fit;
}

void ArchitectureFile::add_preprocessing(detail::PretrainedState& state) const {
  constexpr PhotoSize kImageNetSize{256, 224};
  const std::string own = kNormalize;
  if (dialect_ == Dialect::covey) {
    if (tensors_.contains(own + "/mean") && tensors_.contains(own + "/deviation")) {
      for (const char* name : {"mean", "deviation"})
        state.normalization[name] = tensors_.at(own + "/" + name).to(DType::f32).clone();
    }
  } else if (dialect_ == Dialect::tensorlayer) {
    state.normalization =
        normalization_of({123.68 / 255, 116.779 / 255, 103.939 / 255}, std::vector(3, 1.0 / 255));
    state.size = kImageNetSize;
  } else if (choose(kArchitectures, "", state.architecture).size == kImageNetSize.crop.height) {
    state.normalization = normalization_of({0.485, 0.456, 0.406}, {0.229, 0.224, 0.225});
    state.size = kImageNetSize;
  }
  if (model_) at_place(name_, [&] { read_preprocessing(model_->state().graph(), state); });
  if (!is_present(config_)) return;
  at_place(config_.string(), [&] {
    formats::read_json(read_file(config_),
                       [&](const formats::Json& document) { read_timm_config(document, state); });
  });
}

detail::PretrainedState ArchitectureFile::cut(const PretrainedOptions& options) {
  const std::string& architecture = options.architecture;
  std::vector<Fit> fits;
  for (const std::string& name : keys_of(kArchitectures)) {
    if (architecture.empty()) fits.push_back(fit(name, ""));
  }
  Fit best =
      fit(fits.empty() ? architecture : std::ranges::min(fits, {}, &Fit::differences).architecture,
          options.end_with);
  if (options.classes > 0 && options.classes != best.classes) {
    best =
        fit(best.architecture, std::string(choose(kArchitectures, "", best.architecture).features));
    best.classes = options.classes;
  }
  if (best.differences() > 0) {
    fail<DataError>("{}: these are not the weights of {}{}{}", name_,
                    architecture.empty() ? "a ready architecture; the nearest is " : "",
                    best.architecture, list_differences(best.missing, best.unused, best.misfits));
  }

  detail::PretrainedState state{best.architecture, options.end_with, best.classes};
  for (const Origin& origin : best.needed) {
    const auto [converted, is_new] = converted_.try_emplace(origin.tensor);
    if (is_new) converted->second = origin.from(tensors_.at(origin.tensor));
    state.weights[origin.variable] = converted->second;
  }
  add_preprocessing(state);
  return state;
}

}  // namespace

std::unique_ptr<PretrainedFile> read_architecture_file(const std::string& name,
                                                       const std::filesystem::path& path) {
  return std::make_unique<ArchitectureFile>(name, path);
}

}  // namespace covey::models
