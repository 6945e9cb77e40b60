#include "cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "base/fail.h"
#include "sweep/display.h"

namespace covey::cli {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";
constexpr double kSecondsBetweenPlainLines = 10;

bool can_redraw() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

/// The text after a bar that takes the room left over, all shorter than the line so that it never
/// wraps.
std::string with_bar(const Progress& progress, std::size_t width) {
  constexpr std::size_t kLongestBar = 30;
  constexpr std::size_t kLongestText = 90;
  const std::string text = to_string(progress);
  if (width < kLongestText + 10) return text.substr(0, width - 1);
  const auto length = static_cast<std::int64_t>(std::min(width - kLongestText, kLongestBar));
  std::string bar(length * progress.samples / std::max<std::int64_t>(progress.total_samples, 1),
                  '#');
  bar.resize(length, '.');
  return fmt::format("[{}] {}", bar, text).substr(0, width - 1);
}

}  // namespace

void print_result(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    const std::error_code code(errno, std::generic_category());
    throw WriteError("cannot write to standard output: " + code.message(), code);
  }
}

void print_message(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

ProgressDisplay::ProgressDisplay() : is_terminal_(can_redraw()) {}

ProgressDisplay::~ProgressDisplay() {
  if (line_is_open_) print_message("\n");
}

void ProgressDisplay::show(const Progress& progress) {
  if (is_terminal_) {
    print_message(fmt::format("{}{}", kClearLine, with_bar(progress, terminal_width())));
    line_is_open_ = true;
  } else if (progress.seconds > last_plain_line_ + kSecondsBetweenPlainLines ||
             progress.done + progress.failed == progress.trials) {
    print_message(to_string(progress) + "\n");
    last_plain_line_ = progress.seconds;
  }
}

void ProgressDisplay::show(const TrialResult& result) {
  if (is_terminal_ && result.status != Status::failed) return;
  print_message(fmt::format("{}{}\n", is_terminal_ ? kClearLine : "", describe_latest(result)));
  line_is_open_ = false;
}

}  // namespace covey::cli
