#include "config/augment.h"

#include "config/option_reader.h"

namespace covey::config {
namespace {

data::Transform read_transform(Item& item) {
  Section untyped = Section::typed(item, "in a transform");
  if (untyped.optional("type") == nullptr)
    fail<ArgumentError>("{}: a transform needs a type, such as \"random_flip\"", item.origin);
  const std::string type = untyped.text("type", std::nullopt);
  data::Transform transform = at_place(item.origin, [&] { return data::transform_of_type(type); });
  Section section(item, "in " + type);
  section.required("type");
  std::visit([&](auto& kind) { read_options(section, kind); }, transform);
  section.finish();
  at_place(item.origin, [&] { data::check_options(transform); });
  return transform;
}

}  // namespace

std::vector<data::Transform> read_augment(Item& list) {
  if (list.as<Array>() == nullptr) {
    fail<ArgumentError>("{}: expected a list of transforms, such as [{{ type = \"random_flip\" }}]",
                        list.origin);
  }
  std::vector<data::Transform> transforms;
  for (Item& item : *list.as<Array>()) transforms.push_back(read_transform(item));
  return transforms;
}

}  // namespace covey::config
