#include "data/modality.h"
#include "data/records/records.h"
#include "formats/json.h"

namespace covey::data {
namespace {

void save_features(const Preprocessing& preprocessing, formats::Json& json) {
  const auto [target, shape] = preprocessing.get<RecordFeatures>();
  if (!target.empty()) json["target_features"] = target;
  if (shape.rank() > 0) json["image_shape"] = formats::shape_to_json(shape);
}

void load_features(const formats::Json& json, Preprocessing& preprocessing) {
  if (json.contains("target_features"))
    json.at("target_features").get_to(preprocessing.edit<RecordFeatures>().target);
  if (json.contains("image_shape"))
    preprocessing.edit<RecordFeatures>().shape = formats::shape_from_json(json.at("image_shape"));
}

}  // namespace

const Modality kRecordModality{save_features, load_features};

}  // namespace covey::data
