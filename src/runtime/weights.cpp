#include "runtime/weights.h"

#include <charconv>

#include "base/fail.h"
#include "base/file.h"
#include "base/paths.h"
#include "formats/npz.h"
#include "formats/safetensors.h"

namespace covey {
namespace {

using detail::WeightsPart;

constexpr std::uint64_t kSessionFormat = 1;
constexpr const char* kFormatKey = "covey_session_format";
constexpr const char* kDrawsKey = "covey_draws";

std::optional<std::uint64_t> number_in(const formats::Metadata& metadata, const char* key) {
  const auto found = metadata.find(key);
  if (found == metadata.end()) return std::nullopt;
  const std::string& text = found->second;
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size())
    fail<DataError>("the file is damaged: its {} is \"{}\"", key, text);
  return number;
}

WeightsPart read_part(const std::filesystem::path& path, const WeightsOptions& options) {
  WeightsPart part{{}, options, path.string()};
  const std::string head = InputFile(path).head(16);
  at_place(part.origin, [&] {
    if (formats::is_npz(head)) {
      part.tensors = formats::read_npz(path);
      return;
    }
    formats::Metadata metadata;
    part.tensors = formats::decode_safetensors(read_file(path), &metadata);
    if (const auto format = number_in(metadata, kFormatKey); format > kSessionFormat) {
      fail<DataError>("its format is {}, and this version of Covey reads up to {}; upgrade Covey",
                      *format, kSessionFormat);
    }
    part.draws = number_in(metadata, kDrawsKey);
  });
  return part;
}

}  // namespace

Weights::Weights(const NamedTensors& tensors, const WeightsOptions& options) {
  WeightsPart part{{}, options, "the given tensors"};
  for (const auto& [name, tensor] : tensors) part.tensors[name] = tensor.clone();
  parts_ = {std::make_shared<WeightsPart>(std::move(part))};
}

Weights::Weights(const std::filesystem::path& path, const WeightsOptions& options)
    : parts_{std::make_shared<WeightsPart>(
          read_part(is_folder(path) ? path / kWeightsFile : path, options))} {}

Weights Weights::then(const Weights& later) const {
  Weights chain = *this;
  chain.parts_.insert(chain.parts_.end(), later.parts_.begin(), later.parts_.end());
  return chain;
}

Weights Weights::of_parts(Parts parts) {
  Weights weights;
  weights.parts_ = std::move(parts);
  return weights;
}

Weights for_new_trial(const Weights& weights, const std::string& optimizer,
                      const std::vector<std::string>& optional) {
  Weights::Parts parts;
  for (const auto& part : weights.parts()) {
    WeightsPart changed = *part;
    std::erase_if(changed.tensors, [&](const auto& entry) {
      return path_within(optimizer, entry.first).has_value();
    });
    changed.optional = optional;
    changed.optional.push_back(optimizer);
    changed.draws.reset();
    parts.push_back(std::make_shared<WeightsPart>(std::move(changed)));
  }
  return Weights::of_parts(std::move(parts));
}

std::string encode_session(const NamedTensors& weights, std::uint64_t draws) {
  return formats::encode_safetensors(
      weights, {{kFormatKey, std::to_string(kSessionFormat)}, {kDrawsKey, std::to_string(draws)}});
}

}  // namespace covey
