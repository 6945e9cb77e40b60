#include "sweep/config/augment.h"

#include "data/images/options.h"
#include "sweep/config/section.h"

namespace covey::config {
namespace {

/// Reads one option into `value`, which holds its default.
struct OptionReader {
  Section& section;
  std::string_view key;
  Bounds bounds;

  void operator()(double& value) const { value = section.number(key, value, bounds); }
  void operator()(std::int64_t& value) const { value = section.integer(key, value, bounds); }

  void operator()(data::Interpolation& value) const {
    value = section.choice(key, data::kInterpolations, name_of(data::kInterpolations, value));
  }

  void operator()(data::Border& value) const {
    value = section.choice(key, data::kBorders, name_of(data::kBorders, value));
  }

  void operator()(Size2d& value) const {
    const Item* item = bounds.low > 0 ? section.required(key) : section.optional(key);
    if (item == nullptr) return;
    const std::vector sides = integers_of(*item);
    if (sides.empty() || sides.size() > 2)
      section.refuse(*item, key, "a number or [height, width]");
    value = {sides.front(), sides.back()};
  }

  void operator()(Padding& value) const {
    const Item& item = section.with_default(key, {std::int64_t{0}});
    const std::vector sides = integers_of(item);
    if (sides.size() == 4) {
      value = {sides[0], sides[1], sides[2], sides[3]};
    } else if (sides.size() == 1 || sides.size() == 2) {
      value = {sides.front(), sides.back()};
    } else {
      section.refuse(item, key, "a number, [height, width] or [top, bottom, left, right]");
    }
  }

  void operator()(data::Range& value) const {
    const Item& item = section.with_default(key, list_of({value.low, value.high}));
    const std::vector ends = numbers_of(item);
    const bool may_be_lone = bounds.low < 0;
    if (item.as<Array>() == nullptr ? !may_be_lone : ends.size() != 2)
      section.refuse(item, key, may_be_lone ? "a number or [low, high]" : "[low, high]");
    value = ends.size() == 1 ? data::Range(ends[0]) : data::Range(ends[0], ends[1]);
  }

  void operator()(std::vector<double>& value) const {
    value = numbers_of(section.with_default(key, list_of(value)));
  }

  Item list_of(const std::vector<double>& numbers) const {
    Array items;
    for (const double number : numbers) items.push_back({number, section.origin()});
    return {items};
  }

  static Array items_of(const Item& item) {
    return item.as<Array>() != nullptr ? *item.as<Array>() : Array{item};
  }

  std::vector<std::int64_t> integers_of(const Item& item) const {
    std::vector<std::int64_t> integers;
    for (const Item& each : items_of(item))
      integers.push_back(section.integer_of(each, key, bounds));
    return integers;
  }

  std::vector<double> numbers_of(const Item& item) const {
    std::vector<double> numbers;
    for (const Item& each : items_of(item)) numbers.push_back(section.number_of(each, key, bounds));
    return numbers;
  }
};

data::Transform read_transform(Item& item) {
  Section untyped = Section::typed(item, "in a transform");
  if (untyped.optional("type") == nullptr)
    fail<ArgumentError>("{}: a transform needs a type, such as \"random_flip\"", item.origin);
  const std::string type = untyped.text("type", std::nullopt);
  data::Transform transform = at_place(item.origin, [&] { return data::transform_of_type(type); });
  Section section(item, "in " + type);
  section.required("type");
  data::for_each_option(transform, [&](std::string_view key, auto& value, const Bounds& bounds) {
    OptionReader{section, key, bounds}(value);
  });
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
