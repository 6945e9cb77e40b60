#pragma once

#include <string>
#include <string_view>

#include "covey/progress.h"
#include "covey/results.h"

namespace covey::cli {

/// To standard output, with control codes spelt out if that is a terminal. Throws a `WriteError` if
/// that cannot take it.
void print_result(std::string_view exact);

/// To standard error, with control codes spelt out.
void print_message(std::string_view text);
void print_warning(const std::string& warning);

/// Shows a sweep on standard error. A terminal gets a table that is redrawn, below any failures.
/// Anything else gets a plain line for each epoch, and one on the whole every few seconds.
class ProgressDisplay {
 public:
  /// Unless it `is_on`, only `say` prints.
  explicit ProgressDisplay(bool is_on);
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay();

  void show(const Progress& progress);
  void show(const TrialResult& result);
  void show(const std::string& note);

  /// Prints a line that stays.
  void say(const std::string& line);

 private:
  /// What takes the table off the screen.
  std::string erase();

  bool is_on_;
  bool is_terminal_;
  std::ptrdiff_t lines_drawn_ = 0;
  double shown_at_ = 0;
  /// The line on the whole that is yet to be printed for good.
  std::string last_line_;
};

}  // namespace covey::cli
