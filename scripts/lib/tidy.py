"""Runs clang-tidy on each unit of a finished build, unless the very same has passed before.

usage: tidy.py BUILD CACHE
"""

import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TIDY = [
    "clang-tidy-19",
    "--quiet",
    "--extra-arg=-Wno-unknown-warning-option",
    "--extra-arg=-Wno-deprecated-declarations",
    "--extra-arg=-fno-caret-diagnostics",
]


def portable(text: str) -> bytes:
    """Lets checkouts share the cache."""
    return text.replace(str(ROOT), "").encode()


@cache
def digest_of(path: Path) -> bytes:
    return hashlib.sha256(portable(f"{path}\n{path.read_text('latin-1')}")).digest()


def files_read_for(build: Path, unit: dict[str, str]) -> list[Path]:
    """As the compiler told Ninja."""
    words = unit["command"].split()
    target = words[words.index("-o") + 1]
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps", target], text=True)
    heading, *paths = listing.strip().splitlines()
    if not heading.endswith("(VALID)"):
        raise SystemExit(f"build first: {heading}")
    return sorted({(build / path.strip()).resolve() for path in paths})


def passes(build: Path, unit: dict[str, str], passed: Path, settings: bytes) -> bool:
    key = hashlib.sha256(settings + portable(unit["command"]))
    for path in files_read_for(build, unit):
        key.update(digest_of(path))
    mark = passed / key.hexdigest()
    if not mark.exists() and subprocess.call([*TIDY, "-p", build, unit["file"]]) != 0:
        return False
    mark.touch()
    return True


def main() -> None:
    build, passed = map(Path, sys.argv[1:])
    passed.mkdir(parents=True, exist_ok=True)
    settings = subprocess.check_output([*TIDY, "--version"]).splitlines()[0]
    settings += digest_of(ROOT / ".clang-tidy") + digest_of(Path(__file__).resolve())
    units = json.loads((build / "compile_commands.json").read_text())
    ours = [unit for unit in units if "/nanobind/" not in unit["file"]]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda unit: passes(build, unit, passed, settings), ours))
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
