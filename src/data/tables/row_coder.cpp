#include "data/tables/row_coder.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/fail.h"
#include "base/wording.h"
#include "data/tables/cell_text.h"

namespace covey::data {
namespace {

float scaled(double number, const ColumnCoding& coding) {
  if (std::isnan(number)) number = coding.mean;
  double result = number;
  if (coding.kind != ColumnKind::boolean)
    result = coding.deviation > 0 ? (number - coding.mean) / coding.deviation : 0;
  if (std::abs(result) > std::numeric_limits<float>::max()) {
    fail<DataError>("{} in column {} is too far from the training rows' mean of {} for f32", number,
                    in_quotes(coding.name), coding.mean);
  }
  return static_cast<float>(result);
}

}  // namespace

RowCoder::RowCoder(const std::vector<BoundColumn>& columns) {
  for (const BoundColumn& column : columns) {
    Entry entry{column};
    std::int32_t place = 0;
    for (const std::string& category : column.coding.categories) entry.places[category] = place++;
    (column.is_target ? targets_ : features_).push_back(std::move(entry));
  }
}

std::vector<Field> RowCoder::fields(bool has_text) const {
  std::int64_t width = 0;
  for (const Entry& feature : features_) width += feature.column.coding.width();
  std::vector<Field> fields;
  if (width > 0 || !has_text)
    fields.push_back({std::string(has_text ? kFeaturesField : kInputField), DType::f32, {width}});
  if (has_text) fields.push_back({std::string(kInputField), DType::i32, {kAny}});
  if (targets_.empty()) return fields;
  if (targets_[0].column.coding.kind == ColumnKind::category) {
    fields.push_back({std::string(kTargetField), DType::i32, {}});
  } else {
    fields.push_back({std::string(kTargetField), DType::f32, {std::ssize(targets_)}});
  }
  return fields;
}

void RowCoder::write_features(const std::vector<std::string>& cells, float* x) const {
  for (const auto& [column, places] : features_) {
    const std::int64_t width = column.coding.width();
    if (column.coding.kind == ColumnKind::category) {
      const auto found = places.find(category_in(cells, column));
      std::fill_n(x, width, 0.0F);
      x[found == places.end() ? width - 1 : found->second] = 1;
    } else {
      *x = scaled(number_in(cells, column), column.coding);
    }
    x += width;
  }
}

void RowCoder::write_targets(const std::vector<std::string>& cells, std::byte* y) const {
  for (const auto& [column, places] : targets_) {
    if (column.coding.kind == ColumnKind::number) {
      *reinterpret_cast<float*>(y) = static_cast<float>(number_in(cells, column));
      y += sizeof(float);
      continue;
    }
    const std::string name = category_in(cells, column);
    const auto found = places.find(name);
    if (found == places.end()) {
      fail<DataError>("the class {} in column {} is in no training row; {}", in_quotes(name),
                      in_quotes(column.coding.name), suggest(name, column.coding.categories));
    }
    *reinterpret_cast<std::int32_t*>(y) = found->second;
  }
}

}  // namespace covey::data
