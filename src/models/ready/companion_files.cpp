#include "models/ready/companion_files.h"

#include "base/file.h"
#include "data/images/options.h"
#include "models/ready/sources.h"
#include "text/subwords/tokenizer_files.h"

namespace covey::models {
namespace {

/// Calls `read` with the document, or with an empty one if there is no file.
template <class Read>
auto read_companion(const std::filesystem::path& path, const Read& read) {
  return is_present(path) ? formats::read_json_file<nlohmann::json>(path, read)
                          : read(nlohmann::json::object());
}

std::vector<Pooling::Mode> read_pooling_modes(const nlohmann::json& config) {
  using enum Pooling::Mode;
  struct Kind {
    const char* name;
    /// As files before sentence-transformers 6 have it. Those are in this order.
    const char* flag;
    Pooling::Mode mode;
  };
  constexpr auto kKinds = std::to_array<Kind>(
      {{"cls", "pooling_mode_cls_token", first},
       {"max", "pooling_mode_max_tokens", max},
       {"mean", "pooling_mode_mean_tokens", mean},
       {"mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens", sum_over_root}});
  std::vector<Pooling::Mode> modes;
  if (formats::is_set(config, "pooling_mode")) {
    for (const nlohmann::json& name : config.at("pooling_mode")) {
      const auto* kind = std::ranges::find(kKinds, name.get<std::string>(), &Kind::name);
      if (kind == kKinds.end()) formats::refuse_setting(config, "pooling_mode");
      modes.push_back(kind->mode);
    }
    return modes;
  }
  for (const auto& entry : config.items()) {
    if (entry.key().starts_with("pooling_mode_") && formats::is_set(config, entry.key()) &&
        std::ranges::count(kKinds, entry.key(), &Kind::flag) == 0)
      formats::refuse_setting(config, entry.key());
  }
  for (const Kind& kind : kKinds) {
    if (formats::is_set(config, kind.flag)) modes.push_back(kind.mode);
  }
  return modes.empty() ? std::vector{mean} : modes;
}

/// What transformers takes for the keys that a file lacks.
nlohmann::json image_processor_defaults(const nlohmann::json& config, Design design) {
  const char* key =
      config.contains("image_processor_type") ? "image_processor_type" : "feature_extractor_type";
  const auto type =
      formats::value_or<std::string>(config, key, design == Design::vit ? "ViT" : "Bit");
  nlohmann::json usual = {{"do_resize", true},
                          {"size", 224},
                          {"resample", 3},
                          {"do_center_crop", true},
                          {"crop_size", 224},
                          {"do_rescale", true},
                          {"rescale_factor", 1.0 / 255},
                          {"do_normalize", true},
                          {"image_mean", 0.5},
                          {"image_std", 0.5}};
  if (type.starts_with("ViT")) {
    usual.update({{"resample", 2}, {"do_center_crop", false}});
  } else if (type.starts_with("DeiT")) {
    usual["size"] = 256;
  } else if (type.starts_with("Bit")) {
    usual.update({{"size", {{"shortest_edge", 224}}},
                  {"image_mean", {0.48145466, 0.4578275, 0.40821073}},
                  {"image_std", {0.26862954, 0.26130258, 0.27577711}}});
  } else {
    formats::refuse_setting(config, key);
  }
  return usual;
}

std::int64_t side_in(const nlohmann::json& number) {
  if (!data::kSide.holds(number.get<double>()))
    fail<DataError>("{} is no side of an image", number.dump());
  return number.get<std::int64_t>();
}

Size2d size_at(const nlohmann::json& config, const std::string& key) {
  const nlohmann::json& size = config.at(key);
  if (size.is_number()) return side_in(size);
  if (size.is_array()) return {side_in(size.at(0)), side_in(size.at(1))};
  if (!size.contains("height")) formats::refuse_setting(config, key);
  return {side_in(size.at("height")), side_in(size.at("width"))};
}

std::optional<PhotoSize> read_photo_size(const nlohmann::json& config, bool counts_shorter_side) {
  const bool crops = formats::is_set(config, "do_center_crop");
  if (!formats::is_set(config, "do_resize")) {
    if (crops) formats::refuse_setting(config, "do_resize");
    return std::nullopt;
  }
  const nlohmann::json& resample = config.at("resample");
  if (resample != 0 && resample != 2 && resample != 3) formats::refuse_setting(config, "resample");
  using enum data::Interpolation;
  PhotoSize photo{0, 0, resample == 0 ? nearest : resample == 2 ? bilinear : bicubic};
  const nlohmann::json& size = config.at("size");
  if (formats::is_set(size, "longest_edge")) formats::refuse_setting(config, "size");
  if (size.is_number() ? counts_shorter_side : formats::is_set(size, "shortest_edge")) {
    // Without a crop, no two photos would have one size.
    if (!crops) formats::refuse_setting(config, "do_center_crop");
    photo.shorter_side = side_in(size.is_number() ? size : size.at("shortest_edge"));
  } else {
    photo.stretched = size_at(config, "size");
  }
  photo.crop = crops ? size_at(config, "crop_size") : photo.stretched;
  return photo;
}

NamedTensors read_normalization(const nlohmann::json& config, std::int64_t channels) {
  // Covey's pixels have been divided by 255 already.
  const double scale =
      255 * (formats::is_set(config, "do_rescale") ? config.at("rescale_factor").get<double>() : 1);
  const auto numbers = [&](const std::string& key, double neutral) {
    const nlohmann::json given =
        formats::is_set(config, "do_normalize") ? config.at(key) : nlohmann::json(neutral);
    std::vector<double> all = given.is_number() ? std::vector(channels, given.get<double>())
                                                : given.get<std::vector<double>>();
    if (std::ssize(all) != channels) formats::refuse_setting(config, key);
    for (double& number : all) number /= scale;
    return all;
  };
  const data::Normalize normalize{numbers("image_mean", 0), numbers("image_std", 1)};
  data::check_options(normalize);
  return normalization_of(normalize.mean, normalize.deviation);
}

}  // namespace

std::optional<Pooling> read_sentence_pooling(const std::filesystem::path& folder) {
  if (!is_present(folder / kSentenceModules)) return std::nullopt;
  read_companion(folder / "config_sentence_transformers.json", [](const nlohmann::json& config) {
    const auto name = formats::value_or<std::string>(config, "default_prompt_name", "");
    if (!name.empty() && formats::is_set(config.at("prompts"), name))
      formats::refuse_setting(config, "default_prompt_name");
    if (formats::is_set(config, "truncate_dim")) formats::refuse_setting(config, "truncate_dim");
  });
  std::optional<std::string> place;
  bool normalizes = false;
  read_companion(folder / kSentenceModules, [&](const nlohmann::json& modules) {
    for (const nlohmann::json& module : modules) {
      const std::string type = module.at("type");
      if (type.ends_with(".Pooling") && !place) {
        place = module.at("path");
      } else if (type.ends_with(".Normalize") && place) {
        normalizes = true;
      } else if (!type.ends_with(".Transformer") || place) {
        fail<DataError>("Covey does not implement the module {}",
                        in_quotes(type.substr(type.rfind('.') + 1)));
      }
    }
  });
  if (!place) return std::nullopt;
  return Pooling{
      formats::read_json_file<nlohmann::json>(folder / *place / "config.json", read_pooling_modes),
      false, normalizes};
}

std::optional<text::Tokenizer> read_own_tokenizer(const std::filesystem::path& folder,
                                                  const EncoderConfig& config) {
  if (!text::holds_tokenizer(folder)) return std::nullopt;
  const text::Tokenizer tokenizer(folder);
  auto longest = static_cast<double>(config.longest());
  const auto read_limit = [&](const char* file, const std::string& key, const auto& check) {
    read_companion(folder / file, [&](const nlohmann::json& settings) {
      check(settings);
      if (!formats::is_set(settings, key)) return;
      longest = std::min(settings.at(key).get<double>(), static_cast<double>(config.longest()));
      if (longest < 1) formats::refuse_setting(settings, key);
    });
  };
  read_limit("tokenizer_config.json", "model_max_length", [](const nlohmann::json& settings) {
    if (formats::value_or<std::string>(settings, "truncation_side", "right") != "right")
      formats::refuse_setting(settings, "truncation_side");
  });
  read_limit("sentence_bert_config.json", "max_seq_length", [&](const nlohmann::json& settings) {
    if (formats::is_set(settings, "do_lower_case") &&
        tokenizer.encode("The") != tokenizer.encode("the"))
      formats::refuse_setting(settings, "do_lower_case");
  });
  return tokenizer.with_max_length(static_cast<std::int64_t>(longest));
}

void read_image_processor(const std::filesystem::path& folder, const EncoderConfig& config,
                          detail::PretrainedState& state) {
  state.size = PhotoSize{.shorter_side = 0, .crop = config.image, .stretched = config.image};
  if (!is_present(folder / kImageProcessorConfig)) return;
  read_companion(folder / kImageProcessorConfig, [&](const nlohmann::json& given) {
    nlohmann::json whole = image_processor_defaults(given, config.design());
    const bool counts_shorter_side = whole.at("size").is_object();
    for (const auto& entry : given.items()) {
      const std::string& key = entry.key();
      if (key.starts_with("do_") && key != "do_convert_rgb" && !whole.contains(key) &&
          formats::is_set(given, key))
        formats::refuse_setting(given, key);
      if (!entry.value().is_null()) whole[key] = entry.value();
    }
    state.size = read_photo_size(whole, counts_shorter_side);
    state.normalization = read_normalization(whole, config.channels);
  });
}

}  // namespace covey::models
