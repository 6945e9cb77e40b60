#include "data/inheritance.h"

#include <set>

#include "base/fail.h"
#include "base/wording.h"
#include "data/classes.h"
#include "data/modality.h"
#include "data/sample_reader.h"
#include "data/tables/cell_text.h"

namespace covey::data {

std::vector<std::string> lacking_in(const std::vector<std::string>& known,
                                    const std::vector<std::string>& names) {
  const std::set<std::string> all(known.begin(), known.end());
  std::vector<std::string> lacking;
  for (const std::string& name : names) {
    if (!all.contains(name)) lacking.push_back(in_quotes(name));
  }
  return lacking;
}

Source inheriting(const Source& train, Inheritance earlier) {
  if (!earlier.preprocessing) return train;
  std::vector<std::string> warnings;
  const std::vector<std::string>& classes = earlier.preprocessing->classes;
  const std::vector<std::string> added =
      classes.empty() ? classes : lacking_in(classes, train.classes());
  if (earlier.has_targets && !added.empty()) {
    warnings.push_back(fmt::format(
        "the earlier model lacks the classes {}, so its outputs will stand for other classes than "
        "they did",
        list_some(added)));
    earlier.has_targets = false;
  }
  Source result = train;
  for (const Modality* modality : modalities()) {
    if (modality->inherit != nullptr) result = modality->inherit(result, earlier, warnings);
  }
  if (earlier.has_targets && !classes.empty() && !result.classes().empty())
    result = with_classes(result, classes);
  return with_warnings(result, std::move(warnings));
}

}  // namespace covey::data
