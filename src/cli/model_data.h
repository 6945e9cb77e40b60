#pragma once

#include "cli/commands.h"
#include "covey/model.h"

namespace covey::cli {

bool holds_model_or_run(const std::filesystem::path& path);

/// MODEL, or with --ensemble the average of its best trials.
Model load_model(const Arguments& arguments);

/// As --workers and --device say.
PredictOptions predict_options(const Arguments& arguments);

/// DATA as `model` reads it. With data.on_error = "skip", without the samples whose inputs, or
/// `with_targets` any fields, are damaged; that is then said on standard error.
data::Source open_for(const Model& model, const Arguments& arguments, bool with_targets);

void print_notes(const data::Source& source);

}  // namespace covey::cli
