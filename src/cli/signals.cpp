#include "cli/signals.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdint>

#include "cli/commands.h"

namespace covey::cli {
namespace {

enum class Phase : std::uint8_t { preparing, working, interrupted };

/// The one piece of global state in Covey: a signal handler can reach no other kind.
std::atomic<Phase> phase = Phase::preparing;

void note_signal(int signal) {
  const Phase before = phase.exchange(Phase::interrupted);
  // A closing terminal and its shell each send a hangup, and the second is no request to hurry.
  if (before == Phase::preparing || (before == Phase::interrupted && signal != SIGHUP))
    _exit(kInterrupted);
}

}  // namespace

void catch_signals() {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, note_signal);
  // Under nohup it stays ignored.
  if (std::signal(SIGHUP, note_signal) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
}

bool was_interrupted() {
  Phase seen = Phase::preparing;
  phase.compare_exchange_strong(seen, Phase::working);
  return seen == Phase::interrupted;
}

}  // namespace covey::cli
