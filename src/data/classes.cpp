#include "data/classes.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "base/fail.h"
#include "base/wording.h"
#include "data/lineage.h"

namespace covey::data {
namespace {

std::optional<std::int32_t> as_number(const std::string& name) {
  std::int32_t number = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
  return error == std::errc() && end == name.data() + name.size() ? std::optional(number)
                                                                  : std::nullopt;
}

bool are_numbers(const std::vector<std::string>& names) {
  return std::ranges::all_of(names,
                             [](const std::string& name) { return as_number(name).has_value(); });
}

/// Gives "y" the labels that its classes have in other data. A class without a name is its number.
class RelabelledReader final : public DerivedReader {
 public:
  RelabelledReader(const Source& source, std::vector<std::string> classes)
      : DerivedReader(source),
        classes_(std::move(classes)),
        target_(&require_field(source, kTargetField) - source.fields().data()) {
    for (std::int32_t label = 0; label < std::ssize(classes_); ++label)
      labels_[classes_[label]] = label;
  }

  Sample fetch(const Visit& visit, const Wanted& wanted) const override {
    Sample sample = inner().reader().fetch(visit, wanted);
    if (!wanted[target_]) return sample;
    Tensor& label = sample[target_].tensor;
    label = Tensor::scalar(at_sample(*this, visit.index, [&] {
              return translate(static_cast<std::int32_t>(label.item()));
            })).reshape(label.shape());
    return sample;
  }

  Source reinterpreted(const Preprocessing& preprocessing) const override {
    return inner().reader().reinterpreted(preprocessing);
  }

 private:
  Source over(const Source& other) const override { return with_classes(other, classes_); }

  Schema make_schema() const override {
    Schema schema = inner().reader().schema();
    schema.preprocessing.classes = classes_;
    return schema;
  }

  std::int32_t translate(std::int32_t label) const {
    const std::vector<std::string>& own = inner().classes();
    const std::string name =
        label >= 0 && label < std::ssize(own) ? own[label] : std::to_string(label);
    if (const auto found = labels_.find(name); found != labels_.end()) return found->second;
    if (!classes_.empty()) {
      fail<DataError>("its class \"{}\" does not occur in the training data; {}", name,
                      suggest(name, classes_));
    }
    if (const std::optional<std::int32_t> number = as_number(name)) return *number;
    fail<DataError>("its class is named \"{}\", but those of the training data are only numbered",
                    name);
  }

  std::vector<std::string> classes_;
  std::map<std::string, std::int32_t> labels_;
  std::size_t target_;
};

}  // namespace

Source with_classes(const Source& source, const std::vector<std::string>& classes) {
  const Field* target = find_field(source, kTargetField);
  if (target == nullptr || target->dtype != DType::i32 || target->shape.size() != 1) return source;
  // Plain labels are positions among named classes, except in a file if the names are numbers too.
  const bool are_positions = is_handed_over(source) || !are_numbers(classes);
  if (source.classes() == classes || (source.classes().empty() && are_positions)) return source;
  return Source(std::make_shared<RelabelledReader>(source, classes));
}

void sort_classes(std::vector<std::string>& names) {
  std::ranges::sort(names);
  if (are_numbers(names)) std::ranges::stable_sort(names, {}, as_number);
}

void require_label_for_each(const std::vector<std::string>& labels, std::int64_t count,
                            std::string_view noun) {
  if (!labels.empty() && std::ssize(labels) != count)
    fail<ShapeError>("there are {}, but {}", count_of(count, noun),
                     count_of(std::ssize(labels), "label"));
}

Source with_positive_class(const Source& source, const std::string& name) {
  const std::vector<std::string> classes =
      source.classes().empty() ? std::vector<std::string>{"0", "1"} : source.classes();
  if (classes.size() != 2) {
    fail<ArgumentError>("{}: positive_class is for two classes, but there are {}", name_of(source),
                        classes.size());
  }
  // A table spells "TRUE" as "true", so letter case counts only where it tells the two apart.
  const auto is_alike = [&](const std::string& each) { return edit_distance(each, name) == 0; };
  const std::int64_t label =
      name == classes[1] ? 1 : std::ranges::find_if(classes, is_alike) - classes.begin();
  if (label == 2) {
    fail<ArgumentError>("{}: positive_class is \"{}\", but the classes are \"{}\" and \"{}\"",
                        name_of(source), name, classes[0], classes[1]);
  }
  return amended(source, [label](Schema& schema) { schema.preprocessing.positive_label = label; });
}

}  // namespace covey::data
