#pragma once

// Several runs side by side: what is read of them, and what fills the slots of
// page/comparison.html.

#include <string>
#include <vector>

#include "report/curves.h"
#include "report/report.h"

namespace covey::reporting {

struct ComparedRun {
  /// Its folder, as it was given.
  std::string name;
  Run run;
  /// The row of its best setting, and what that is. Both are empty without a winner.
  Row best = {};
  TrialFacts facts = {};
};

struct Comparison {
  std::vector<ComparedRun> runs;
  /// For the charts: a row for each run's best setting, and the curves of their trials.
  Run winners;
  Curves curves;
};

Comparison read_comparison(const std::vector<std::filesystem::path>& folders,
                           const FactsOf& facts_of);

std::string winners_html(const Comparison& comparison);
std::string differences_html(const Comparison& comparison);
std::string influences_html(const Comparison& comparison);

}  // namespace covey::reporting
