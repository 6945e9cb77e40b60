"""Shows a sweep's progress through Python's own streams, which a notebook has taken over."""

import math
import shutil
import sys

import covey


class Display:
    """One line that is redrawn in a terminal or a notebook, and elsewhere a line now and then."""

    def __init__(self, enabled: bool) -> None:
        in_notebook = type(sys.stdout).__module__.startswith(("ipykernel", "google.colab"))
        # A notebook paints standard error red.
        self._stream = sys.stdout if in_notebook else sys.stderr
        self._enabled = enabled and self._stream is not None
        in_terminal = self._enabled and self._stream.isatty()
        self._redraws = in_notebook or in_terminal
        self._width = shutil.get_terminal_size().columns - 1 if in_terminal else None
        self._interval = 0.2 if self._redraws else 10.0
        self._shown_at = -math.inf if self._redraws else 0.0
        self._drawn = 0
        self._pending = ""

    def show_progress(self, progress: covey.Progress) -> None:
        """Shows the line, unless one was shown a moment ago."""
        self._pending = str(progress)
        if progress.seconds >= self._shown_at + self._interval:
            self._shown_at = progress.seconds
            self._flush()

    def show_result(self, failed: covey.TrialResult) -> None:
        """Says why a trial failed, on a line that stays."""
        self._write(f"trial {failed.index} failed: {failed.error}", stays=True)

    def show_note(self, note: str) -> None:
        """Says something about the data, on a line that stays."""
        self._write(note, stays=True)

    def close(self) -> None:
        """Leaves the last line standing."""
        self._flush()
        if self._drawn > 0:
            print(file=self._stream, flush=True)

    def _flush(self) -> None:
        if self._pending:
            self._write(self._pending[: self._width], stays=not self._redraws)
        self._pending = ""

    def _write(self, line: str, stays: bool) -> None:
        if self._enabled:
            text = "\r" + line.ljust(self._drawn) if self._redraws else line
            print(text, end="\n" if stays else "", file=self._stream, flush=True)
            self._drawn = 0 if stays else len(line)
