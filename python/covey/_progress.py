"""Shows a sweep's progress through Python's own streams, which a notebook has taken over."""

import math
import os
import shutil
import sys
import warnings

import covey

_MOST_ROWS = 30


class Display:
    """A table in a terminal and a line in a notebook, both redrawn; else a line now and then."""

    def __init__(self, enabled: bool) -> None:
        in_notebook = type(sys.stdout).__module__.startswith(("ipykernel", "google.colab"))
        # A notebook paints standard error red.
        self._stream = sys.stdout if in_notebook else sys.stderr
        self._enabled = enabled and self._stream is not None
        self._in_terminal = (
            self._enabled and self._stream.isatty() and os.environ.get("TERM") != "dumb"
        )
        self._redraws = in_notebook or self._in_terminal
        self._interval = 0.2 if self._redraws else 10.0
        self._shown_at = -math.inf if self._redraws else 0.0
        self._drawn = ""
        self._last_line = ""

    def show_progress(self, progress: covey.Progress) -> None:
        """Shows it, unless some was shown a moment ago."""
        self._last_line = str(progress)
        if progress.seconds < self._shown_at + self._interval:
            return
        self._shown_at = progress.seconds
        if self._in_terminal:
            columns, rows = shutil.get_terminal_size()
            table = progress.table(max(columns - 1, 1), max(min(rows - 1, _MOST_ROWS), 1))
            self._write(table, stays=False)
        elif self._redraws:
            self._write(self._last_line, stays=False)
        else:
            self.close()

    def show_result(self, failed: covey.TrialResult) -> None:
        """Says why a trial failed, on a line that stays."""
        self._write(f"trial {failed.index} failed: {failed.error}", stays=True)

    def show_note(self, note: str) -> None:
        """Says something about the data, on a line that stays."""
        self._write(note, stays=True)

    def show_warning(self, warning: str) -> None:
        """Warns even if the display is off."""
        self._drawn = ""
        warnings.warn(warning, RuntimeWarning, stacklevel=2)

    def close(self) -> None:
        """Leaves the line on the whole standing."""
        if self._last_line:
            self._write(self._last_line, stays=True)
        self._last_line = ""

    def close_interrupted(self, has_folder: bool) -> None:
        """Also says how to go on."""
        if self._last_line and has_folder:
            self._last_line += "\nEvery trial is saved; to go on, call again with resume=True."
        self.close()

    def _write(self, text: str, stays: bool) -> None:
        if not self._enabled:
            return
        shown = text
        if self._in_terminal:
            shown = "\r" + "\x1b[A" * self._drawn.count("\n") + "\x1b[J" + text
        elif self._redraws:
            shown = "\r" + text.ljust(len(self._drawn))
        print(shown, end="\n" if stays else "", file=self._stream, flush=True)
        self._drawn = "" if stays else text
