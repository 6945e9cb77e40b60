#pragma once

#include <string>
#include <string_view>

#include "covey/results.h"

namespace covey::cli {

/// To standard output. Throws a `WriteError` if that cannot take it.
void print_result(std::string_view text);

/// To standard error.
void print_message(std::string_view text);

/// Shows a sweep on standard error. A terminal gets one line that is redrawn, below any failures.
/// Anything else gets a plain line for each epoch, and one on the whole every few seconds.
class ProgressDisplay {
 public:
  ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay();

  void show(const Progress& progress);
  void show(const TrialResult& result);

 private:
  bool is_terminal_;
  bool line_is_open_ = false;
  double last_plain_line_ = 0;
};

}  // namespace covey::cli
