#include "config/complete_config.h"

#include "base/wording.h"
#include "config/toml.h"
#include "formats/json.h"

namespace covey::config {
namespace {

using formats::Json;

Json to_json(const Item& item) {
  return std::visit(
      []<class T>(const T& value) {
        Json json;
        if constexpr (std::is_same_v<T, Array>) {
          json = Json::array();
          for (const Item& element : value) json.push_back(to_json(element));
        } else if constexpr (std::is_same_v<T, Table>) {
          json = Json::object();
          for (const Entry& entry : value) json[entry.key] = to_json(entry.item);
        } else {
          json = value;
        }
        return json;
      },
      item.value);
}

/// Layers go by their names, as in a swept key.
void flatten(const std::string& key, Item item, Identity& identity) {
  auto* list = item.as<Array>();
  if (const auto* table = item.as<Table>()) {
    for (const auto& [part, inner] : *table)
      flatten(key.empty() ? part : fmt::format("{}.{}", key, part), inner, identity);
  } else if (list != nullptr && !list->empty() && find(list->front(), "name") != nullptr) {
    std::vector<std::string> names;
    for (Item& layer : *list) {
      names.push_back(*find(layer, "name")->as<std::string>());
      flatten(fmt::format("{}.{}", key, names.back()), layer, identity);
    }
    identity[key] = join(names);
  } else {
    identity[key] = canonical_text(item);
  }
}

/// Whether the key may hold a path.
bool is_path(std::string_view key) {
  return key == "data.train" || key == "data.validation" || key == "data.test" ||
         key == "data.mean_file" || key == "model.weights" || key == "model.onnx";
}

}  // namespace

CompleteConfig::CompleteConfig(Item text, const SettingConfig& setting,
                               std::shared_ptr<const Identity> search,
                               std::optional<std::uint64_t> weights_checksum)
    : text_(std::move(text)),
      settings_(setting.settings),
      memory_limit_(setting.training.memory_limit),
      search_(std::move(search)),
      weights_checksum_(weights_checksum) {}

std::string CompleteConfig::text(std::optional<std::int64_t> epochs) const {
  Item own = text_;
  if (epochs) put(*find(own, "train"), "epochs", {*epochs});
  return write_toml(own);
}

Identity CompleteConfig::identity() const {
  Identity all;
  flatten("", text_, all);
  for (const char* key :
       {"format", "train.epochs", "train.memory_limit", "sweep.metric", "sweep.goal"})
    all.erase(key);
  std::erase_if(
      all, [](const auto& entry) { return is_path(entry.first) && entry.second.starts_with('"'); });
  if (weights_checksum_)
    all["the weights to start from"] =
        fmt::format("those with the checksum {:016x}", *weights_checksum_);
  all.insert(search_->begin(), search_->end());
  return all;
}

Json CompleteConfig::settings() const { return to_json(settings_); }

void CompleteConfig::add_place(Error& error) const {
  if (!std::string_view(error.what()).starts_with("--set")) error.add_context(text_.origin);
  if (!settings_.as<Table>()->empty())
    error.add_note("in the trial with " + inline_text(settings_));
}

Identity identity_of(const Space& space) {
  Identity identity;
  for (const auto& [name, keys] : {std::pair("grid", &space.grid()), {"random", &space.random()}}) {
    for (const auto& [key, values] : *keys) {
      // Epochs may grow and data may move, as far as each trial's own identity allows.
      const bool may_change = key == "train.epochs" || is_path(key);
      if (may_change && keys == &space.random()) continue;
      identity[fmt::format("sweep.{}.{}", name, key)] =
          may_change ? count_of(std::ssize(*values.as<Array>()), "value") : canonical_text(values);
    }
  }
  return identity;
}

}  // namespace covey::config
