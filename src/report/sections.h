#pragma once

// What fills the slots of page/page.html. All but the charts can be read without JavaScript.

#include <string>

#include "report/curves.h"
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

/// The JSON that page/main.js draws from. It has no "<", so nothing in it can end its element.
std::string chart_data(const Run& run, const Curves& curves);

}  // namespace covey::reporting
