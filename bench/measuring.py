"""The time and the memory that a command takes."""

import subprocess
import sys
import time
from collections.abc import Sequence

# From a small process, since a child's peak memory starts at that of its parent.
MEASURE = """
import os, sys
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(usage.ru_maxrss)
sys.exit(status != 0)
"""


def measure(words: Sequence[str]) -> tuple[float, float]:
    """Returns its seconds, and its peak memory in bytes."""
    began = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-S", "-c", MEASURE, *words], capture_output=True, text=True, check=False
    )
    seconds = time.perf_counter() - began
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return seconds, 1024 * float(done.stdout.splitlines()[-1])
