"""The real texts that the benchmarks of MiniLM share: Debian's fortunes, with their topics."""

import random
from pathlib import Path

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
LONGEST = 256


def quotations(count: int) -> list[tuple[str, str]]:
    pairs = [
        (" ".join(entry.split()), path.stem)
        for path in sorted(Path("/usr/share/games/fortunes").glob("*.dat"))
        if path.stem
        in (
            "computers",
            "cookie",
            "definitions",
            "people",
            "politics",
            "science",
            "songs-poems",
            "work",
        )
        for entry in path.with_suffix("").read_text(errors="replace").split("\n%\n")
        if entry.strip("% \n")
    ]
    return random.Random(0).sample(pairs, count)
