#include "cli/model_data.h"

#include <algorithm>

#include "base/fail.h"
#include "base/file.h"
#include "base/wording.h"
#include "cli/terminal.h"
#include "compiler/precision.h"
#include "config/data_settings.h"
#include "covey/train.h"
#include "data/filters.h"
#include "data/open.h"
#include "data/options.h"
#include "data/sample_reader.h"
#include "data/tables/coding.h"
#include "models/model_files.h"
#include "models/route.h"
#include "sweep/folder/names.h"

namespace covey::cli {

bool holds_model_or_run(const std::filesystem::path& path) {
  return holds_model(path) || is_present(path / folder_names::kSummary);
}

Model load_model(const Arguments& arguments) {
  return arguments.ensemble > 0 ? load_ensemble(arguments.model, arguments.ensemble)
                                : load(arguments.model);
}

PredictOptions predict_options(const Arguments& arguments) {
  return {.batch_size = arguments.batch_size,
          .threads = arguments.workers,
          .device = arguments.open_device(),
          .precision = choose(kPrecisions, "precision", arguments.precision)};
}

data::Source open_for(const Model& model, const Arguments& arguments, bool with_targets) {
  const config::DataSettings settings =
      config::parse_data_settings(arguments.set, arguments.read_columns);
  std::vector<std::string> keys;
  for_each_option(settings.options, [&]<class Row>(const Row& row, const auto&) {
    if (Row::has(data::kForNewData)) keys.push_back(fmt::format("data.{}", row.name));
  });
  data::Preprocessing preprocessing = model.state().graph().preprocessing;
  if (data::take_text_from(settings.options.text, preprocessing)) keys.emplace_back("data.text");
  for (const std::string& assignment : arguments.set) {
    const std::size_t end = assignment.find_first_of(" =.", std::string_view("data.").size());
    if (std::ranges::count(keys, assignment.substr(0, end)) == 0) {
      fail<ArgumentError>("--set {}: a model prepares data as in its training, so only {} apply",
                          assignment, join(keys));
    }
  }
  data::Source source = [&] {
    try {
      return model.state().prepare(data::open_like(preprocessing, arguments.data, settings.options),
                                   !with_targets);
    } catch (DataError& error) {
      if (keys.back() == "data.text" && settings.options.text.empty())
        error.add_note("to name a table's column of text, add --set data.text=COLUMN");
      throw;
    }
  }();
  if (settings.options.on_error == data::OnError::skip) {
    source = data::without_damaged(source,
                                   data::names_of(with_targets ? source.fields() : model.inputs()),
                                   Pool({arguments.workers}));
  }
  print_notes(source);
  if (const std::string warning = describe_new_groups(model, source); !warning.empty())
    print_warning(warning);
  return source;
}

void print_notes(const data::Source& source) {
  const std::vector<std::string> notes = data::plain_notes(source);
  if (!notes.empty()) print_message(data::name_of(source) + ":\n");
  for (const std::string& note : notes) print_message("  " + note + "\n");
  std::ranges::for_each(data::named_warnings(source), print_warning);
}

}  // namespace covey::cli
