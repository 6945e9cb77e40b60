#include "runtime/weights.h"

#include <charconv>

#include "base/fail.h"
#include "base/file.h"
#include "base/paths.h"
#include "formats/weight_files.h"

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

formats::WeightFile read_file_or_model(const std::filesystem::path& path) {
  return formats::read_weight_file(is_present(path / kWeightsFile) ? path / kWeightsFile : path);
}

WeightsPart read_part(const std::filesystem::path& path, const WeightsOptions& options) {
  const formats::WeightFile file = read_file_or_model(path);
  return at_place(path.string(), [&] {
    if (const auto format = number_in(file.metadata, kFormatKey); format > kSessionFormat) {
      fail<DataError>("its format is {}, and this version of Covey reads up to {}; upgrade Covey",
                      *format, kSessionFormat);
    }
    return WeightsPart{file.tensors, options, path.string(), number_in(file.metadata, kDrawsKey)};
  });
}

}  // namespace

Tensor Conversions::of(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  const std::scoped_lock lock(mutex_);
  const std::tuple<const void*, std::size_t, DType> key(tensor.bytes(), tensor.byte_size(), dtype);
  if (!made_.contains(key)) made_.try_emplace(key, tensor, tensor.to(dtype));
  return made_.at(key).second.reshape(tensor.shape());
}

Weights::Weights(const NamedTensors& tensors, const WeightsOptions& options) {
  WeightsPart part{{}, options, "the given tensors"};
  for (const auto& [name, tensor] : tensors) part.tensors[name] = tensor.clone();
  parts_ = {std::make_shared<WeightsPart>(std::move(part))};
}

Weights::Weights(const std::filesystem::path& path, const WeightsOptions& options)
    : parts_{std::make_shared<WeightsPart>(read_part(path, options))} {}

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

NamedTensors read_weights(const std::filesystem::path& path) {
  return read_file_or_model(path).tensors;
}

void write_weights(const std::filesystem::path& path, const NamedTensors& tensors) {
  formats::write_weight_file(path, {.tensors = tensors});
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
