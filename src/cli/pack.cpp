#include "covey/pack.h"

#include "base/fail.h"
#include "base/wording.h"
#include "cli/model_data.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "config/data_settings.h"
#include "data/images/recipe.h"
#include "data/sample_reader.h"

namespace covey::cli {

int pack(const Arguments& arguments) {
  catch_signals();
  if (std::error_code ignored; std::filesystem::equivalent(arguments.out, arguments.data, ignored))
    fail<ArgumentError>("{}: that is the data; choose another name", arguments.out);
  const config::DataSettings settings =
      config::parse_data_settings(arguments.set, arguments.read_columns);
  const data::Source source = settings.augmented(data::open(arguments.data, settings.options));
  if (const auto recipe = data::preprocessing_of(source).find<data::ImageRecipe>();
      recipe && recipe->dtype != data::require_field(source, recipe->field).dtype) {
    fail<ArgumentError>(
        "--set: a model would not know that packed pixels are normalised; leave normalize, "
        "standardize and mean_file to the config that trains it");
  }
  print_notes(source);
  const auto stop_if_interrupted = [] {
    if (was_interrupted()) fail<StoppedError>("interrupted; nothing was written");
  };
  stop_if_interrupted();
  data::pack(source, arguments.out, {.threads = arguments.workers},
             {.on_waiting = stop_if_interrupted});
  print_message(fmt::format("Wrote {} to {}.\n", count_of(source.size(), "record"), arguments.out));
  return kDone;
}

}  // namespace covey::cli
