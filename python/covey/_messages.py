"""Brings what the C++ side has to say to Python. Its text comes as bytes, as paths may be any."""

import warnings


def warn(message: bytes) -> None:
    """Blames the line that called into Covey."""
    warnings.warn(message.decode(errors="replace"), RuntimeWarning, stacklevel=2)


def add_place(error: BaseException, place: bytes) -> None:
    """Says in the traceback which sample a user's function failed on."""
    note = f"while reading {place.decode(errors='replace')}"
    # What add_note does, which Python 3.10 lacks.
    notes = vars(error).setdefault("__notes__", [])
    if note not in notes:
        notes.append(note)
