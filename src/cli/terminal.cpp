#include "cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "base/fail.h"
#include "base/wording.h"
#include "sweep/display.h"

namespace covey::cli {
namespace {

constexpr double kSecondsBetweenTables = 0.1;
constexpr double kSecondsBetweenPlainLines = 10;

bool can_redraw() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

bool wants_colour() {
  const char* refusal = std::getenv("NO_COLOR");
  return refusal == nullptr || *refusal == '\0';
}

/// It leaves the last column and a row free, so that the terminal neither wraps nor scrolls it.
std::string table_for_terminal(const Progress& progress) {
  constexpr int kMostRows = 30;
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0)
    size = {.ws_row = 24, .ws_col = 80};
  std::string table =
      printable(progress.table(size.ws_col - 1, std::min(size.ws_row - 1, kMostRows)));
  const std::size_t heading = table.find('\n');
  if (heading == std::string::npos || !wants_colour()) return table;
  return fmt::format("\x1b[1m{}\x1b[0m{}", table.substr(0, heading), table.substr(heading));
}

void draw(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

}  // namespace

void print_result(std::string_view exact) {
  const std::string text = isatty(STDOUT_FILENO) == 1 ? printable(exact) : std::string(exact);
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    const std::error_code code(errno, std::generic_category());
    throw WriteError("cannot write to standard output: " + code.message(), code);
  }
}

void print_message(std::string_view text) { draw(printable(text)); }

void print_warning(const std::string& warning) { print_message("covey: " + warning + "\n"); }

ProgressDisplay::ProgressDisplay(bool is_on) : is_on_(is_on), is_terminal_(can_redraw()) {}

ProgressDisplay::~ProgressDisplay() {
  if (!last_line_.empty()) say(last_line_);
}

std::string ProgressDisplay::erase() {
  const std::ptrdiff_t lines = std::exchange(lines_drawn_, 0);
  if (lines == 0) return "";
  return lines == 1 ? "\r\x1b[J" : fmt::format("\r\x1b[{}A\x1b[J", lines - 1);
}

void ProgressDisplay::say(const std::string& line) { draw(erase() + printable(line) + "\n"); }

void ProgressDisplay::show(const Progress& progress) {
  if (!is_on_) return;
  last_line_ = to_string(progress);
  const bool is_due =
      is_terminal_ ? lines_drawn_ <= 1 || progress.seconds > shown_at_ + kSecondsBetweenTables
                   : progress.seconds > shown_at_ + kSecondsBetweenPlainLines;
  if (!is_due) return;
  shown_at_ = progress.seconds;
  if (!is_terminal_) return say(std::exchange(last_line_, {}));
  const std::string table = table_for_terminal(progress);
  draw(erase() + table);
  lines_drawn_ = std::ranges::count(table, '\n') + 1;
}

void ProgressDisplay::show(const TrialResult& result) {
  if (is_on_ && (!is_terminal_ || result.status == Status::failed)) say(describe_latest(result));
}

void ProgressDisplay::show(const std::string& note) {
  if (is_on_) say(note);
}

}  // namespace covey::cli
