"""The `covey` command."""

import signal
import sys

import covey


def main() -> int:
    """Runs the command line, and returns its exit status."""
    # The command is C++, during which Python's own handling of these would never get to run.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return covey._run_command(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
