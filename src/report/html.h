#pragma once

// The small pieces that the page's sections share.

#include <string>
#include <string_view>

#include "report/run.h"

namespace covey::reporting {

/// Makes users' text safe in an element or a quoted attribute. Control characters, which HTML
/// drops or hides, become their visible symbols.
std::string escape(std::string_view text);

/// As the terminal shows a score.
std::string score_text(double score);

/// A row's score, with its deviation if it has one.
std::string score_html(const Row& row, const std::string& metric);

/// A share as "12.5%", or a dash for NaN.
std::string percent_text(double share);

/// A threshold or a quantile as "0.25", or a dash for NaN.
std::string probability_text(double probability);

/// "0003", or for a run of trials "0003–0005".
std::string ids_text(const Row& row);

/// A setting with a long fraction rounded. It is not escaped.
std::string short_text(const SettingValue& value);

}  // namespace covey::reporting
