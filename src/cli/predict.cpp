#include <algorithm>
#include <cmath>

#include "base/dtype.h"
#include "base/fail.h"
#include "base/file.h"
#include "base/wording.h"
#include "cli/model_data.h"
#include "cli/terminal.h"
#include "data/sample_reader.h"
#include "data/tables/coding.h"
#include "formats/csv.h"
#include "formats/npy.h"
#include "models/model_state.h"

namespace covey::cli {
namespace {

using formats::csv_cell;

/// Whether the only output has the shape [rows, classes].
bool gives_classes(const Model& model, const NamedTensors& outputs) {
  const Shape& shape = outputs.begin()->second.shape();
  return outputs.size() == 1 && shape.rank() == 2 && shape[1] == std::ssize(model.classes());
}

/// Whether the only output has a number for each target column of the training table.
bool gives_columns(const Model& model, const NamedTensors& outputs) {
  const auto& table = model.state().graph().preparation.table;
  return table && outputs.size() == 1 && outputs.begin()->first == data::kTargetField &&
         outputs.begin()->second.shape().slice(1).size() == std::ssize(table->targets);
}

std::string csv_header(const Model& model, const NamedTensors& outputs,
                       const data::Source& source) {
  std::vector<std::string> names = {source.reader().id_name()};
  if (gives_classes(model, outputs)) {
    names.emplace_back("class");
    for (const std::string& name : model.classes()) names.push_back("probability_" + name);
  } else if (gives_columns(model, outputs)) {
    for (const auto& column : model.state().graph().preparation.table->targets)
      names.push_back(column.name);
  } else {
    for (const auto& [name, tensor] : outputs) {
      const std::int64_t width = tensor.shape().slice(1).size();
      for (std::int64_t i = 0; i < width; ++i)
        names.push_back(width == 1 ? name : fmt::format("{}_{}", name, i));
    }
  }
  std::ranges::transform(names, names.begin(), csv_cell);
  return join(names, ",") + "\n";
}

std::string to_csv(const Model& model, const NamedTensors& outputs, const data::Source& source) {
  std::string text = csv_header(model, outputs, source);
  for (std::int64_t row = 0; row < source.size(); ++row) {
    text += csv_cell(source.reader().id_of(row));
    for (const auto& [name, tensor] : outputs) {
      const Tensor cells = tensor.rows(row, 1);
      if (gives_classes(model, outputs)) {
        const auto scores = cells.values<float>();
        const auto best = std::ranges::max_element(scores);
        text += "," + (std::isnan(*best) ? "" : csv_cell(model.classes()[best - scores.begin()]));
      }
      with_element_type(cells.dtype(), [&]<class T>(T) {
        for (const T value : cells.values<T>()) text += fmt::format(",{}", +value);
      });
    }
    text += '\n';
  }
  return text;
}

}  // namespace

int predict(const Arguments& arguments) {
  const std::filesystem::path out = arguments.out;
  const bool as_npy = out.extension() == ".npy";
  if (!out.empty() && !as_npy && out.extension() != ".csv") {
    fail<ArgumentError>("--out {}: the name must end in .csv or .npy", arguments.out);
  }
  if (std::error_code ignored; std::filesystem::equivalent(out, arguments.data, ignored)) {
    fail<ArgumentError>("--out {}: that is the data; choose another name", arguments.out);
  }
  const Model model = load_model(arguments);
  if (model.outputs().empty()) fail<ArgumentError>("{}: the model has no outputs", arguments.model);
  if (as_npy && model.outputs().size() > 1) {
    fail<ArgumentError>("--out {}: the model has several outputs, which need a .csv file",
                        arguments.out);
  }
  const data::Source source = open_for(model, arguments, false);
  const NamedTensors outputs = model.predict(source, {.threads = arguments.workers});
  const std::string bytes =
      as_npy ? formats::encode_npy(outputs.begin()->second) : to_csv(model, outputs, source);
  if (out.empty()) {
    print_result(bytes);
  } else {
    write_file(out, bytes);
    print_message(fmt::format("Wrote {} to {}.\n", count_of(source.size(), "row"), arguments.out));
  }
  return kDone;
}

}  // namespace covey::cli
