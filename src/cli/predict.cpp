#include <algorithm>

#include "base/fail.h"
#include "base/file.h"
#include "base/output_file.h"
#include "base/wording.h"
#include "cli/model_data.h"
#include "cli/terminal.h"
#include "data/sample_keys.h"
#include "data/sample_reader.h"
#include "data/tables/coding.h"
#include "formats/csv.h"
#include "formats/npy.h"
#include "models/model_state.h"
#include "models/prediction_csv.h"

namespace covey::cli {
namespace {

using formats::csv_cell;

std::string to_csv(const Model& model, const NamedTensors& outputs, const data::Source& source) {
  const PredictionCsv csv(model, outputs);
  std::string text = csv_cell(data::id_name(source)) + csv.header() + '\n';
  for (std::int64_t row = 0; row < source.size(); ++row)
    text += csv_cell(data::id_of(source, row)) + csv.cells(row) + '\n';
  return text;
}

/// The last `targets` columns hold what were `f32` numbers.
std::string to_csv(const std::vector<data::Column>& columns, std::size_t targets) {
  std::vector<std::string> lines(1);
  for (const data::Column& column : columns) {
    const bool is_target = &column >= &columns[columns.size() - targets];
    std::vector<std::string> cells = {csv_cell(column.name)};
    if (const auto* numbers = std::get_if<std::vector<double>>(&column.values)) {
      for (const double number : *numbers)
        cells.push_back(is_target ? fmt::format("{}", static_cast<float>(number))
                                  : fmt::format("{}", number));
    } else {
      std::ranges::transform(std::get<1>(column.values), std::back_inserter(cells), csv_cell);
    }
    lines.resize(cells.size());
    for (std::size_t row = 0; row < cells.size(); ++row)
      lines[row] += cells[row] + (&column == &columns.back() ? "\n" : ",");
  }
  return join(lines, "");
}

std::string predictions(const Model& model, const data::Source& source, bool as_npy,
                        const PredictOptions& options) {
  const auto table = model.state().graph().preprocessing.find<data::TableCoding>();
  if (!as_npy && table && table->series && model.state().graph().target_kind)
    return to_csv(model.forecast(source, options),
                  std::max(table->targets.size(), model.quantiles().size()));
  const NamedTensors outputs = model.predict(source, options);
  return as_npy ? formats::encode_npy(outputs.begin()->second) : to_csv(model, outputs, source);
}

}  // namespace

int predict(const Arguments& arguments) {
  const std::filesystem::path out = arguments.out;
  const bool as_npy = out.extension() == ".npy";
  if (!out.empty() && !as_npy && out.extension() != ".csv" && !is_stream(out)) {
    fail<ArgumentError>("--out {}: the name must end in .csv or .npy", arguments.out);
  }
  if (std::error_code ignored; std::filesystem::equivalent(out, arguments.data, ignored)) {
    fail<ArgumentError>("--out {}: that is the data; choose another name", arguments.out);
  }
  const PredictOptions options = predict_options(arguments);
  const Model model = load_model(arguments);
  if (model.outputs().empty()) fail<ArgumentError>("{}: the model has no outputs", arguments.model);
  if (as_npy && model.outputs().size() > 1) {
    fail<ArgumentError>("--out {}: the model has several outputs, which need a .csv file",
                        arguments.out);
  }
  const data::Source source = open_for(model, arguments, false);
  const std::string bytes = predictions(model, source, as_npy, options);
  if (out.empty()) {
    print_result(bytes);
  } else {
    write_file(out, bytes);
    print_message(fmt::format(
        "Wrote {} to {}.\n",
        count_of(source.size(), data::end_time_of(source, 0) ? "forecast" : "row"), arguments.out));
  }
  return kDone;
}

}  // namespace covey::cli
