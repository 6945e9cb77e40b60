#include "train/checkpoint.h"

#include <charconv>

#include "base/checksum.h"
#include "base/fail.h"
#include "formats/safetensors.h"

namespace covey {
namespace {

constexpr int kFormat = 1;
constexpr std::string_view kChecksumKey = R"("covey_checksum":")";
constexpr std::size_t kChecksumDigits = 8;
constexpr std::string_view kSteps = "steps";

/// Where the checksum's digits are, which is in the header before any name of the user's.
std::size_t find_checksum(std::string_view bytes) {
  constexpr std::size_t kLatest = 256;
  const std::size_t key = bytes.substr(0, kLatest).find(kChecksumKey);
  if (key == std::string_view::npos || key + kChecksumKey.size() + kChecksumDigits > bytes.size())
    fail<DataError>("it is cut short, or is no checkpoint");
  return key + kChecksumKey.size();
}

/// Of all bytes but its own.
std::string checksum_of(std::string_view bytes) {
  const std::size_t own = find_checksum(bytes);
  return fmt::format("{:08x}",
                     crc32c(bytes.substr(own + kChecksumDigits), crc32c(bytes.substr(0, own))));
}

/// A column of doubles for each metric, which keeps every bit, and NaN too.
NamedTensors history_columns(const std::vector<Epoch>& history) {
  std::map<std::string, std::vector<double>> columns;
  for (const Epoch& epoch : history) {
    columns[std::string(kSteps)].push_back(static_cast<double>(epoch.steps));
    for (const auto& [name, score] : epoch.metrics) columns[name].push_back(score);
  }
  NamedTensors tensors;
  for (const auto& [name, column] : columns) tensors[name] = Tensor({std::ssize(column)}, column);
  return tensors;
}

std::vector<Epoch> history_of(const NamedTensors& columns) {
  std::vector<Epoch> history(columns.empty() ? 0 : columns.begin()->second.size());
  for (const auto& [name, column] : columns) {
    if (column.dtype() != DType::f64 || column.size() != std::ssize(history))
      fail<DataError>("its history of {} is damaged", name);
    const Tensor steps = name == kSteps ? column.to(DType::i64) : Tensor();
    for (std::size_t index = 0; index < history.size(); ++index) {
      history[index].epoch = static_cast<std::int64_t>(index) + 1;
      if (name == kSteps) {
        history[index].steps = steps.values<std::int64_t>()[index];
      } else {
        history[index].metrics[name] = column.values<double>()[index];
      }
    }
  }
  return history;
}

template <class Number>
Number number_in(const formats::Metadata& metadata, const std::string& key) {
  const std::string text = metadata.contains(key) ? metadata.at(key) : "";
  Number number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc() ||
      text.starts_with('-'))
    fail<DataError>("it lacks its {}", key);
  return number;
}

}  // namespace

std::string encode_checkpoint(const Checkpoint& checkpoint, std::string_view owner) {
  NamedTensors tensors;
  const auto add = [&](const std::string& prefix, const NamedTensors& part) {
    for (const auto& [name, tensor] : part) tensors[prefix + name] = tensor;
  };
  add("variables/", checkpoint.variables);
  add("best/", checkpoint.best_weights);
  add("tallies/", checkpoint.tallies);
  add("history/", history_columns(checkpoint.history));
  std::string bytes =
      formats::encode_safetensors(tensors, {{"covey_checkpoint_format", std::to_string(kFormat)},
                                            {"covey_checksum", std::string(kChecksumDigits, '0')},
                                            {"owner", std::string(owner)},
                                            {"position", std::to_string(checkpoint.position)},
                                            {"steps", std::to_string(checkpoint.steps)},
                                            {"samples", std::to_string(checkpoint.samples)},
                                            {"draws", std::to_string(checkpoint.draws)},
                                            {"was_stopped", checkpoint.was_stopped ? "1" : "0"},
                                            {"best_epoch", std::to_string(checkpoint.best_epoch)}});
  bytes.replace(find_checksum(bytes), kChecksumDigits, checksum_of(bytes));
  return bytes;
}

Checkpoint decode_checkpoint(std::string_view bytes, std::string_view owner) {
  if (bytes.substr(find_checksum(bytes), kChecksumDigits) != checksum_of(bytes))
    fail<DataError>("it fails its checksum");
  formats::Metadata metadata;
  const NamedTensors tensors = formats::decode_safetensors(bytes, &metadata);
  if (const int format = number_in<int>(metadata, "covey_checkpoint_format"); format > kFormat) {
    fail<ArgumentError>("its format is {}, and this version of Covey reads up to {}; upgrade Covey",
                        format, kFormat);
  }
  if (metadata["owner"] != owner) fail<DataError>("it belongs to another trial");
  const auto part = [&](std::string_view prefix) {
    NamedTensors found;
    for (const auto& [name, tensor] : tensors) {
      if (name.starts_with(prefix)) found[name.substr(prefix.size())] = tensor;
    }
    return found;
  };
  Checkpoint checkpoint{.position = number_in<std::int64_t>(metadata, "position"),
                        .steps = number_in<std::int64_t>(metadata, "steps"),
                        .samples = number_in<std::int64_t>(metadata, "samples"),
                        .draws = number_in<std::uint64_t>(metadata, "draws"),
                        .was_stopped = number_in<int>(metadata, "was_stopped") != 0,
                        .history = history_of(part("history/")),
                        .best_epoch = number_in<std::int64_t>(metadata, "best_epoch"),
                        .variables = part("variables/"),
                        .best_weights = part("best/"),
                        .tallies = part("tallies/")};
  if (checkpoint.best_epoch > std::ssize(checkpoint.history) ||
      checkpoint.history.empty() != (checkpoint.best_epoch == 0))
    fail<DataError>("its best epoch is not in its history");
  return checkpoint;
}

}  // namespace covey
