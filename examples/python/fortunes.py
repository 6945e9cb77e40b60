"""The quotations of Debian's package `fortunes`, which the examples on text share."""

from pathlib import Path

FOLDER = Path("/usr/share/games/fortunes")


def read_fortunes(topic: str) -> list[str]:
    if not FOLDER.is_dir():
        raise SystemExit("this example needs its texts: sudo apt-get install fortunes")
    entries = (FOLDER / topic).read_text(errors="replace").split("\n%\n")
    return [" ".join(entry.split()) for entry in entries if entry.strip("% \n")]
