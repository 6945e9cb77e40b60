#include "data/preprocessing.h"

#include "data/classes.h"
#include "data/lineage.h"
#include "data/modality.h"
#include "formats/json.h"

namespace covey::data {

using formats::Json;

Preprocessing Preprocessing::of_targets() const {
  Preprocessing own = *this;
  own.before_map = nullptr;
  own.parts_.clear();
  return own;
}

Json preprocessing_to_json(const Preprocessing& preprocessing) {
  const Preprocessing usual;
  Json json = Json::object();
  const auto write = [&](const char* key, auto Preprocessing::* member) {
    if (preprocessing.*member != usual.*member) json[key] = preprocessing.*member;
  };
  write("classes", &Preprocessing::classes);
  write("positive_label", &Preprocessing::positive_label);
  write("target_means", &Preprocessing::target_means);
  write("target_deviations", &Preprocessing::target_deviations);
  write("labels", &Preprocessing::has_labels);
  write("mean_weight", &Preprocessing::mean_weight);
  for (const Modality* modality : modalities()) modality->save(preprocessing, json);
  if (preprocessing.before_map)
    json["before_map"] = preprocessing_to_json(*preprocessing.before_map);
  return json;
}

Preprocessing preprocessing_from_json(const Json& json) {
  Preprocessing preprocessing;
  const auto read = [&](const char* key, auto& member) { member = json.value(key, member); };
  read("classes", preprocessing.classes);
  read("positive_label", preprocessing.positive_label);
  read("target_means", preprocessing.target_means);
  read("target_deviations", preprocessing.target_deviations);
  read("labels", preprocessing.has_labels);
  read("mean_weight", preprocessing.mean_weight);
  for (const Modality* modality : modalities()) modality->load(json, preprocessing);
  if (json.contains("before_map"))
    preprocessing.before_map =
        std::make_shared<Preprocessing>(preprocessing_from_json(json.at("before_map")));
  return preprocessing;
}

Source prepared(const Source& source, const Preprocessing& wanted) {
  // Files without the training data's map, which may have been augmentation, get all the rest.
  const bool lacks_map = wanted.before_map && !is_handed_over(source) && !is_mapped(source);
  Source result =
      lacks_map ? prepared(source, *wanted.before_map) : source.reader().reinterpreted(wanted);
  for (const Modality* modality : modalities()) {
    if (modality->apply != nullptr) result = modality->apply(result, wanted);
  }
  return lacks_map && wanted.classes.empty() ? result : with_classes(result, wanted.classes);
}

}  // namespace covey::data
