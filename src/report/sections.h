#pragma once

// What fills the slots of page/page.html. All but the charts can be read without JavaScript.

#include <string>

#include "report/curves.h"
#include "report/diagnostics.h"
#include "report/run.h"

namespace covey::reporting {

/// The winner, its scores and settings, and the trials' counts by status.
std::string overview_html(const Run& run);

std::string ranking_html(const Run& run);

/// Says which curves the page lacks, and why.
std::string curve_notes_html(const Curves& curves);

/// Each is empty if the run has nothing of the kind.
std::string confusion_html(const Run& run);
std::string failures_html(const Run& run);
std::string groups_html(const Run& run);

/// Each is empty if the diagnostics have nothing of the kind. The targets' has the quantiles too.
std::string classes_html(const Diagnostics& diagnostics);
std::string targets_html(const Diagnostics& diagnostics);
std::string importance_html(const Diagnostics& diagnostics);

/// Which settings mattered most. Empty if the run has too few to tell. `name`, if given, is the
/// run's.
std::string influence_html(const Run& run, const std::string& name = "");

/// The JSON that page/main.js draws from. It has no "<", so nothing in it can end its element.
std::string chart_data(const Run& run, const Curves& curves, const Diagnostics& diagnostics);

}  // namespace covey::reporting
