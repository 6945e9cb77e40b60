#pragma once

namespace covey::cli {

/// From now on Ctrl-C and SIGTERM end the process at once, until `was_interrupted` is first called.
/// A closed pipe or a limit on the size of files becomes an error to report.
void catch_signals();

/// Whether a signal has asked the work to stop. Once this has been called, only a second signal
/// ends the process at once.
bool was_interrupted();

}  // namespace covey::cli
