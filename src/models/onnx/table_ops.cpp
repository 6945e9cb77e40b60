// The ops of the domain ai.onnx.ml that scikit-learn's pipelines put around a network.

#include <array>
#include <cmath>

#include "graph/ops/internal_ops.h"
#include "models/onnx/site.h"

namespace covey::onnx {
namespace {

/// One number for each column, or one for all.
Value for_each_column(const Site& site, std::string_view attribute, float fallback) {
  const std::vector<float> numbers = site.get(attribute, std::vector{fallback});
  return site.build().scope.graph().constant({{std::ssize(numbers)}, numbers});
}

Outputs scaled_columns(const Site& site) {
  const Value x = cast(site.plain(0), DType::f32);
  const Value centred = x - for_each_column(site, "offset", 0);
  return {centred * for_each_column(site, "scale", 1)};
}

Outputs imputed(const Site& site) {
  const Value x = site.plain(0);
  if (site.find<std::vector<float>>("imputed_value_floats") == nullptr) refuse("imputing integers");
  const double missing = site.number("replaced_value_float", 0);
  const Value is_missing = std::isnan(missing) ? not_equal(x, x) : equal(x, missing);
  return {select(is_missing, for_each_column(site, "imputed_value_floats", 0), x)};
}

Outputs normalized_rows(const Site& site) {
  const Value x = cast(site.plain(0), DType::f32);
  const Axes last = {site.along(x, -1)};
  const std::string norm = site.get<std::string>("norm", "MAX");
  if (norm != "MAX" && norm != "L1" && norm != "L2") refuse("the norm " + norm);
  const Value size =
      norm == "MAX" ? max(x, last, true) : sum(norm == "L1" ? abs(x) : square(x), last, true);
  const Value divisor = select(equal(size, 0), 1, size);
  return {x / (norm == "L2" ? sqrt(divisor) : divisor)};
}

/// Picks along the last axis. From a list, such as that of the classes, it gives one row.
Outputs picked_columns(const Site& site) {
  const Value x = site.plain(0);
  const Value picked =
      gather(x, merge_axes(site.plain(1), 0, site.shape(1).rank()), site.along(x, -1));
  return {x.shape().rank() == 1 ? expand_dims(picked, 0) : picked};
}

/// The file's list of maps from classes to probabilities stays a matrix.
Outputs by_class(const Site& site) { return {site.laid(0)}; }

constexpr auto kTableOps = std::to_array<OpImport>({
    {"ai.onnx.ml.ArrayFeatureExtractor", picked_columns},
    {"ai.onnx.ml.Imputer", imputed},
    {"ai.onnx.ml.Normalizer", normalized_rows},
    {"ai.onnx.ml.Scaler", scaled_columns},
    {"ai.onnx.ml.ZipMap", by_class},
});

}  // namespace

std::span<const OpImport> table_ops() { return kTableOps; }

}  // namespace covey::onnx
