"""Times the whole command for 16 dense heads on one frozen ResNet-18, and for one."""

import statistics
import sys
import tempfile
from pathlib import Path

import covey
from photos import write_photos
from run import Run, run_covey

PHOTOS = 1000
CLASSES = 10
TARGET = 1.3


def main(command: str, repeats: int) -> None:
    covey.models.Pretrained("timm/resnet18.a1_in1k")  # Downloads it.
    changes = {"16 heads": [], "one head": ["seed=1", "train.learning_rate=1e-3"]}
    runs: dict[str, list[Run]] = {name: [] for name in changes}
    with tempfile.TemporaryDirectory() as folder:
        for number, path in enumerate(write_photos(Path(folder), (480, 360), PHOTOS)):
            place = Path(folder, "sorted", str(number % CLASSES), path.name)
            place.parent.mkdir(parents=True, exist_ok=True)
            path.rename(place)
        for _ in range(repeats):
            for name, more in changes.items():
                runs[name].append(run_covey(command, "heads", f"data.train={folder}/sorted", *more))
    print(f"heads on ResNet-18, {PHOTOS:,} photos, as medians of {repeats} runs in turn")
    seconds = {name: statistics.median(run.seconds for run in each) for name, each in runs.items()}
    for name, taken in seconds.items():
        print(f"  {name}   {taken:6.1f} s")
    ratio = seconds["16 heads"] / seconds["one head"]
    print(f"  {ratio:.2f}x the time of one; {TARGET}x is {'met' if ratio <= TARGET else 'MISSED'}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
